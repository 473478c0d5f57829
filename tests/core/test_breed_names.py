import pytest

from core.breed_names import guess_name, match_name
from core.breeds import LANGUAGES, breeds, by_popularity, similar_breeds
from core.crosses import MIX, crosses


@pytest.mark.parametrize(
    ("name", "meant", "near"),
    [
        ("pugs", "pug", False),
        ("yorky", "yorkshire-terrier", False),
        ("немецкой овчарки", "german-shepherd", False),
        ("cavapoos", "cavapoo", False),
        ("malamoot", "alaskan-malamute", True),
        ("germ shep", "german-shepherd", True),
        *((word, MIX, False) for word in ("mutt", "mestizo", "Mischling", "дворняжка", "покруч")),
    ],
)
def test_a_name_is_found_and_a_near_one_is_marked(name, meant, near):
    match = guess_name(name, "en")
    assert (match.candidates[0].id, match.near, match.is_ambiguous) == (meant, near, False)


@pytest.mark.parametrize("name", ["corgi", "лайка", "шпиц", "terriers", "doodle"])
def test_a_shared_name_is_ambiguous(name):
    assert match_name(name).is_ambiguous


@pytest.mark.parametrize("name", ["cat", "a dog", "", "qqqzzz"])
def test_what_is_no_name_finds_nothing(name):
    assert guess_name(name, "en") is None


def test_every_name_means_its_own_breed_or_cross():
    assert len(crosses()) > 30
    assert not crosses().keys() & breeds().keys()
    for one in *breeds().values(), *crosses().values():
        for code in LANGUAGES:
            for name in one.name_in(code), *one.aliases_in(code):
                assert match_name(name).candidates == (one,), name


def test_the_commonest_breeds_have_complete_pages():
    commonest = [breed for breed in by_popularity() if breed.popularity_rank <= 100]
    assert len(commonest) >= 100
    for breed in commonest:
        facts = breed.height_cm, breed.weight_kg, breed.life_years, breed.care
        assert all(facts), breed.id
        assert similar_breeds(breed) or breed.group == "dachshund", breed.id


@pytest.mark.parametrize("code", LANGUAGES)
def test_every_look_alike_has_a_line_of_its_own(code):
    lines = [breed.lookalike_line_in(code) for breed in breeds().values() if breed.lookalike]
    assert all(lines)
    assert len(set(lines)) == len(lines)

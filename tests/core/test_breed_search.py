import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.breed_search import search_breeds
from core.breeds import LANGUAGES, breeds


def ids(query, language="en"):
    return [breed.id for breed in search_breeds(query, language)]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("lab", "labrador-retriever"),
        ("frenchie", "french-bulldog"),
        ("GSD", "german-shepherd"),
        ("sausage dog", "dachshund"),
        ("gold", "golden-retriever"),
        ("germ shep", "german-shepherd"),
        ("shepherd german", "german-shepherd"),
        ("germanshep", "german-shepherd"),
        ("rott weiler", "rottweiler"),
        ("a husky puppy", "siberian-husky"),
        ("german shepard", "german-shepherd"),
        ("golden retreiver", "golden-retriever"),
        ("golden retrei", "golden-retriever"),
        ("chiuaua", "chihuahua"),
        ("weimereiner", "weimaraner"),
        ("pugs", "pug"),
        ("bulldog", "bulldog"),
        ("pastor aleman", "german-shepherd"),
        ("schaeferhund", "german-shepherd"),
        ("dackel", "dachshund"),
        ("вівчарка", "german-shepherd"),
        ("йоркширський тер'єр", "yorkshire-terrier"),
        ("лабродор", "labrador-retriever"),
        ("немецкая авчарка", "german-shepherd"),
    ],
)
def test_what_people_type(query, first):
    assert ids(query)[0] == first


@pytest.mark.parametrize(
    "query",
    ["asdf", "qwerty", "hello", "pizza", "test", "12345", "🐶", "...", "привет", "the", "x" * 4096],
)
def test_nonsense_finds_nothing(query):
    assert ids(query) == []


def test_popular_breeds_come_first_among_equals():
    assert ids("corgi") == ["pembroke-welsh-corgi", "cardigan-welsh-corgi"]
    assert ids("retriever")[:2] == ids(" ")[:3:2] == ["labrador-retriever", "golden-retriever"]
    assert len(ids("")) == len(breeds())


def test_a_word_is_found_inside_a_compound():
    assert "bloodhound" in ids("hound")


def test_a_correct_word_brings_no_near_misses():
    assert ids("boxer") == ["boxer"]


def test_the_users_language_comes_first():
    assert ids("ca", "es")[0] == "poodle"  # Caniche
    assert ids("ca", "en")[0] == "cavalier-king-charles-spaniel"


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_name_finds_its_breed_even_unfinished(language):
    for breed in breeds().values():
        name = breed.name_in(language)
        assert ids(name, language)[0] == breed.id
        assert breed.id in ids(name[:-1], language), name


@given(st.sampled_from([breed for breed in breeds().values() if len(breed.id) > 7]), st.data())
def test_two_swapped_letters_are_forgiven(breed, data):
    name = breed.id.replace("-", "")
    at = data.draw(st.integers(0, len(name) - 2))
    assert breed.id in ids(name[:at] + name[at + 1] + name[at] + name[at + 2 :])[:3]


@given(st.text(max_size=256))
def test_any_text_gives_each_breed_at_most_once(query):
    found = ids(query)
    assert len(found) == len(set(found))

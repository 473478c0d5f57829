from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup

from bot.wording import answers
from bot.wording.breeds import family_type, mid_sentence, with_article
from bot.wording.facts import about
from bot.wording.language import get_language
from core.breeds import LANGUAGES, Span, breeds
from core.verdict import WHOLE_PHOTO, Doubt, Guess, Kind, NotADog, Subject
from sandbox.formatting import formatted
from tests.harness import dog, human, subject, verdict

EN = get_language("en")


def shown(markup):
    return formatted({"text": str(markup), "parse_mode": "HTML"}, "text").plain


def with_guesses(*guesses, kind=Kind.DOG, sure=False):
    guesses = [Guess(id=name, name=name, probability=share) for name, share in guesses]
    return Subject(kind=kind, box=WHOLE_PHOTO, sure=sure, breeds=guesses)


def test_a_sure_answer_gives_the_breed_and_its_probability():
    text = shown(answers.answer(EN, dog("akita", 0.936)))
    assert text.splitlines()[0] == "🐶 That's an Akita! I'm 94% sure."
    assert "mix" not in text


@pytest.mark.parametrize(
    "phrase",
    [
        *(
            "a Beagle",
            "an Akita",
            "an English Setter",
            "an Irish Setter",
            "an Old English Sheepdog",
        ),
        *("a Eurasier", "a Utonagan", "a Ukrainian Shepherd", "an Umbrian Hound", "a Havanese"),
        *("a Xoloitzcuintli", "a Yorkshire Terrier", "an Épagneul", "an Honest Mutt"),
    ],
)
def test_the_article_follows_the_sound(phrase):
    assert shown(with_article(EN, phrase.split(" ", 1)[1])) == phrase


@pytest.mark.parametrize(("third", "named"), [(0.15, True), (0.04, False)])
def test_an_unsure_answer_names_two_or_three_and_never_claims_ancestry(third, named):
    unsure = with_guesses(("One", 0.4), ("Two", 0.3), ("Three", third), ("Four", 0.03))
    text = shown(answers.answer(EN, verdict(unsure)))
    assert "One (40%)" in text
    assert "Two (30%)" in text
    assert ("Three" in text) == named
    assert "Four" not in text
    assert "mix" not in text
    assert "not a dog's ancestry" in text


@pytest.mark.parametrize("code", LANGUAGES)
def test_a_look_alike_says_nothing_else_about_the_person(code):
    """Whatever the breed, the reply differs only in the breed's name and its line on the dog."""
    language = get_language(code)
    replies = {
        answers.answer(language, human(breed.id))
        .replace(with_article(language, breed.name_in(code)), "_")
        .replace(Markup.escape(breed.lookalike_line_in(code)), "_")
        for breed in breeds().values()
        if breed.lookalike
    }
    assert len(replies) == 1
    assert "%" not in replies.pop()


def test_a_look_alike_is_told_to_the_person_and_shared_without_a_you():
    assert shown(answers.answer(EN, human())).startswith("🙂 You look like a Beagle!")
    assert (
        shown(answers.answer(EN, human(), own_photo=False)) == "🙂 Someone who looks like a Beagle"
    )


@pytest.mark.parametrize(
    ("seen", "words"),
    [
        (NotADog.CAT, "a cat"),
        (NotADog.WOLF_OR_FOX, "a wolf or a fox"),
        (NotADog.TOY, "a toy"),
        (None, "neither a dog nor a person"),
    ],
)
def test_what_is_not_a_dog_is_named(seen, words):
    assert words in shown(answers.answer(EN, verdict(not_a_dog=seen)))


def test_several_subjects_are_numbered_from_left_to_right():
    scene = verdict(
        subject(Kind.DOG, "pug", box=(0.7, 0, 1, 1)),
        subject(Kind.DOG, "beagle", 0.4, sure=False, box=(0.3, 0, 0.6, 1)),
        subject(Kind.HUMAN, "akita", box=(0, 0, 0.3, 1)),
    )
    text = shown(answers.answer(EN, scene))
    assert text.splitlines()[1:4] == [
        "1. 🙂 Someone who looks like an Akita",
        "2. 🐶 Beagle (40%) or Basset Hound (30%)",
        "3. 🐶 Pug (94%)",
    ]
    assert "mix" not in text


@pytest.mark.parametrize(
    ("share", "figure"), [(1.0, "99%"), (0.9951, "99%"), (0.5, "50%"), (0.006, "1%"), (0, "<1%")]
)
def test_a_percentage_never_rounds_to_certainty(share, figure):
    assert EN.percent(share) == figure


@given(
    st.text(st.characters(categories=["L", "N", "P", "S"]), max_size=50),
    st.sampled_from(LANGUAGES),
    st.booleans(),
)
def test_a_model_folders_breed_name_stays_text(name, code, sure):
    name = f"<b>{name}&{{0}}"
    one = with_guesses((name, 0.9), ("other", 0.001), sure=sure)
    language = get_language(code)
    assert name in shown(answers.answer(language, verdict(one)))
    assert name in shown(answers.top_five(language, one))
    assert name in shown(answers.album(language, [(1, verdict(one, one))]))


@pytest.mark.parametrize("code", LANGUAGES)
@pytest.mark.parametrize("ranked", [False, True])
@pytest.mark.parametrize("doubt", [None, *Doubt])
def test_the_fullest_album_fits_one_message(code, ranked, doubt):
    one = with_guesses(*[(letter * 300, 0.2) for letter in "abcde"])
    crowd = verdict(*[one.model_copy(update={"doubt": doubt})] * 6)
    text = answers.album(get_language(code), [(n, crowd) for n in range(1, 11)], ranked=ranked)
    assert "\n10. " in text
    assert len(shown(text).encode("utf-16-le")) <= 2 * 4096


def test_limits_count_what_is_shown_in_utf16():
    text = Markup("<b>🐶</b>\n\n &amp;")
    assert answers.fits(text, 6)
    assert not answers.fits(text, 5)


@pytest.mark.parametrize("code", LANGUAGES)
def test_every_breed_can_be_described(code):
    for breed in breeds().values():
        text = shown(about(get_language(code), breed))
        assert text.startswith(f"{breed.name_in(code)}\n{breed.character_in(code)}")
        assert breed.group_in(code) in text
        assert "None" not in text


def test_facts_are_given_in_the_languages_units_and_left_out_where_unknown():
    figures = {"height_cm": Span(33, 38), "weight_kg": Span(9.5, 9.5), "life_years": Span(10, 14)}
    known = replace(breeds()["beagle"], **figures, origins=("GB",))
    assert "Size: 33–38 cm, 9.5 kg" in shown(about(EN, known))
    assert "Origin: United Kingdom" in shown(about(EN, known))
    assert "33–38 см, 9,5 кг" in shown(about(get_language("ru"), known))
    assert "10–14 років" in shown(about(get_language("uk"), known))
    unknown = shown(about(EN, replace(known, **dict.fromkeys(figures), size="small")))
    assert "Size: small" in unknown
    assert "Life span" not in unknown


def in_doubt(doubt, first="staffordshire-bull-terrier", second="american-staffordshire-terrier"):
    return with_guesses((first, 0.45), (second, 0.3)).model_copy(update={"doubt": doubt})


def every_form(language, one):
    """What is said of the dog alone, in a list, in /top5, and in an album plain and ranked."""
    items = [(1, verdict(one)), (2, dog())]
    return [
        shown(text)
        for text in (
            answers.answer(language, verdict(one)),
            answers.answer(language, verdict(one, subject(Kind.DOG, "pug"))),
            answers.top_five(language, one),
            answers.album(language, items),
            answers.album(language, items, ranked=True),
        )
    ]


def test_each_kind_of_doubt_has_its_own_words():
    assert every_form(EN, in_doubt(Doubt.RELATIVES))[0].startswith(
        "🐶 A pit-bull type: Staffordshire Bull Terrier (45%) or American Staffordshire"
    )
    assert every_form(EN, in_doubt(Doubt.MIX, "labrador-retriever", "border-collie"))[0] == (
        "🐶 Probably a mix, with a look of Labrador Retriever and Border Collie."
    )
    assert "can't see this dog well" in every_form(EN, in_doubt(Doubt.POOR_PHOTO))[0]


@pytest.mark.parametrize("code", LANGUAGES)
@pytest.mark.parametrize("doubt", [None, *Doubt])
def test_every_form_gives_its_doubt_and_no_other(code, doubt):
    language, one = get_language(code), in_doubt(doubt)
    words = {
        Doubt.RELATIVES: shown(family_type(language, breeds()[one.breeds[0].id])),
        Doubt.MIX: language.label("Probably a mix"),
        Doubt.UNFAMILIAR: language.label("Unknown breed"),
        Doubt.POOR_PHOTO: language.label(
            "📷 Try a closer, brighter photo, with the dog facing the camera."
        ),
    }
    for text in every_form(language, one):
        assert [kind for kind in Doubt if words[kind] in text] == ([doubt] if doubt else []), text
        names = [breeds()[guess.id].name_in(code) for guess in one.breeds]
        if doubt is not Doubt.UNFAMILIAR:  # whose answer names no breed
            assert all(name in text or mid_sentence(language, name) in text for name in names)


def test_a_doubt_that_cannot_be_worded_is_neutral():
    unknown_family = in_doubt(Doubt.RELATIVES, "Rex", "Fido")
    one_breed = with_guesses(("Rex", 0.4)).model_copy(update={"doubt": Doubt.MIX})
    for one in unknown_family, one_breed:
        assert every_form(EN, one) == every_form(EN, one.model_copy(update={"doubt": None}))


@pytest.mark.parametrize(("code", "words"), [("ru", "Это мопс!"), ("uk", "Це мопс!")])
def test_a_breed_is_a_common_noun_in_russian_and_ukrainian(code, words):
    assert words in shown(answers.answer(get_language(code), dog("pug")))


def test_a_cross_that_the_model_names_is_named():
    puggle = in_doubt(Doubt.MIX, "beagle", "boxer").model_copy(update={"cross": "puggle"})
    assert every_form(EN, puggle)[0] == "🐶 Probably a mix, and perhaps a Puggle."
    assert answers.subject_label(EN, puggle) == "Puggle?"

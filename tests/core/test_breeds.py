import csv
import hashlib
import re
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.breeds import LANGUAGES, Span, breeds, match_breed, plain_words

# The Udacity folders whose names are not ours, by their number.
UDACITY_NAMES = {
    21: "Belgian_sheepdog",
    24: "Bichon_frise",
    38: "Brussels_griffon",
    49: "Chinese_crested",
    50: "Chinese_shar-pei",
    53: "Cocker_spaniel",
    54: "Collie",
    59: "Doberman_pinscher",
    64: "English_toy_spaniel",
    71: "German_shepherd_dog",
    100: "Lowchen",
    103: "Mastiff",
    121: "Plott",
    127: "Silky_terrier",
}

# Files that the list lacks, with the folder in their public addresses: the start of the name's MD5.
SEEN_IN_ADDRESSES = {"pomeranian": "ca", "belgian-malinois": "44", "labradoodle": "85"}

STANFORD_NAMES = """
Chihuahua Japanese_spaniel Maltese_dog Pekinese Shih-Tzu Blenheim_spaniel papillon toy_terrier
Rhodesian_ridgeback Afghan_hound basset beagle bloodhound bluetick black-and-tan_coonhound
Walker_hound English_foxhound redbone borzoi Irish_wolfhound Italian_greyhound whippet
Ibizan_hound Norwegian_elkhound otterhound Saluki Scottish_deerhound Weimaraner
Staffordshire_bullterrier American_Staffordshire_terrier Bedlington_terrier Border_terrier
Kerry_blue_terrier Irish_terrier Norfolk_terrier Norwich_terrier Yorkshire_terrier
wire-haired_fox_terrier Lakeland_terrier Sealyham_terrier Airedale cairn Australian_terrier
Dandie_Dinmont Boston_bull miniature_schnauzer giant_schnauzer standard_schnauzer Scotch_terrier
Tibetan_terrier silky_terrier soft-coated_wheaten_terrier West_Highland_white_terrier Lhasa
flat-coated_retriever curly-coated_retriever golden_retriever Labrador_retriever
Chesapeake_Bay_retriever German_short-haired_pointer vizsla English_setter Irish_setter
Gordon_setter Brittany_spaniel clumber English_springer Welsh_springer_spaniel cocker_spaniel
Sussex_spaniel Irish_water_spaniel kuvasz schipperke groenendael malinois briard kelpie komondor
Old_English_sheepdog Shetland_sheepdog collie Border_collie Bouvier_des_Flandres Rottweiler
German_shepherd Doberman miniature_pinscher Greater_Swiss_Mountain_dog Bernese_mountain_dog
Appenzeller EntleBucher boxer bull_mastiff Tibetan_mastiff French_bulldog Great_Dane Saint_Bernard
Eskimo_dog malamute Siberian_husky affenpinscher basenji pug Leonberg Newfoundland Great_Pyrenees
Samoyed Pomeranian chow keeshond Brabancon_griffon Pembroke Cardigan toy_poodle miniature_poodle
standard_poodle Mexican_hairless dingo dhole African_hunting_dog
"""


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_catalogue_agrees_with_the_photo_set(shared):
    assert [
        (breed.id, breed.name, str(breed.udacity_number or ""), "1" if breed.lookalike else "")
        for breed in breeds().values()
    ] == [tuple(row.values()) for row in rows(shared / "photos" / "breeds.csv")]


def test_ranks_agree_with_the_kennel_club(shared):
    figures = rows(shared / "reference" / "breed-figures.csv")
    ranked = [row for row in figures if row["us_popularity_rank"]]
    for row in ranked:
        breed = match_breed(row["name"].partition("(")[0])
        assert breed.us_popularity_rank == int(row["us_popularity_rank"]), row["name"]
    named = {match_breed(row["name"].partition("(")[0]) for row in ranked}
    assert named == {breed for breed in breeds().values() if breed.us_popularity_rank}


def test_each_photo_is_listed_under_a_name_of_its_breed(shared):
    listed = {
        (match_breed(row["name"]), unquote(row["commons_image"].rpartition("/")[2]))
        for row in rows(shared / "reference" / "wikipedia-breeds.csv")
    }
    listed = {(breed, file.replace(" ", "_")) for breed, file in listed}
    for breed in breeds().values():
        if breed.photo_page:
            file = re.fullmatch(
                r"https://commons\.wikimedia\.org/wiki/File:([\w.%~-]+)", breed.photo_page, re.ASCII
            )[1]
            if breed.id in SEEN_IN_ADDRESSES:
                assert hashlib.md5(file.encode()).hexdigest()[:2] == SEEN_IN_ADDRESSES[breed.id]
            else:
                assert (breed, unquote(file)) in listed


def test_all_udacity_folders_match():
    numbered = {breed.udacity_number: breed for breed in breeds().values() if breed.udacity_number}
    assert sorted(numbered) == list(range(1, 134))
    for number, breed in numbered.items():
        folder = UDACITY_NAMES.get(number, breed.name.capitalize().replace(" ", "_"))
        assert match_breed(folder) is breed


def test_all_stanford_folders_match_but_the_wild_dogs():
    matches = {name: match_breed(name) for name in STANFORD_NAMES.split()}
    assert len(matches) == 120
    wild = [name for name, breed in matches.items() if breed is None]
    assert wild == ["dingo", "dhole", "African_hunting_dog"]
    assert len(set(matches.values()) - {None}) == 115  # its three poodles are one breed


def test_no_name_belongs_to_two_breeds():
    for breed in breeds().values():
        for language in LANGUAGES:
            for name in (breed.id, breed.name_in(language), *breed.aliases_in(language)):
                assert match_breed(name) is breed, name


@given(st.sampled_from(list(breeds().values())), st.sampled_from(["_", "-", "", " . "]))
def test_case_and_separators_do_not_matter(breed, separator):
    assert match_breed(breed.name.upper().replace(" ", separator)) is breed


@pytest.mark.parametrize("name", ["", "--", "beagl", "corgi", "terrier", "Goldendoodle", "cat"])
def test_matching_never_guesses(name):
    assert match_breed(name) is None


def test_plain_words():
    assert plain_words("Braque d’Auvergne / PRAŽSKÝ_Krysařík") == [
        *("braque", "dauvergne", "prazsky", "krysarik")
    ]
    assert plain_words("тер'єр") == plain_words("Терʼєр") == plain_words("терєр")


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_breed_is_described(language):
    lines = {breed.character_in(language) for breed in breeds().values()}
    assert len(lines) == 425
    for breed in breeds().values():
        texts = [
            breed.name_in(language),
            breed.origin_in(language),
            breed.group_in(language),
            breed.character_in(language),
        ]
        assert all(texts)
        assert breed.height_cm or breed.weight_kg or breed.size_in(language)
        assert re.fullmatch(r".{20,120}\.", breed.character_in(language))
        assert language == "en" or breed.character_in(language) != breed.character_in("en")
        foreign = {"uk": "[a-zыэъё]", "ru": "[a-zіїєґ]"}.get(language, "[а-я]")
        assert not re.search(r"\b(вас|вам|вами|ваш\w*)\b", breed.character_in(language))
        assert not re.search(foreign, " ".join(texts).lower()), breed.id


def test_figures_are_plausible():
    for breed in breeds().values():
        for span, least, most in [
            (breed.height_cm, 12, 90),
            (breed.weight_kg, 1, 110),
            (breed.life_years, 5, 19),
        ]:
            assert span is None or least <= span.low <= span.high <= most, breed.id
        if breed.height_cm and breed.weight_kg:
            # Weight goes with the cube of height, so a misread unit or bound stands out.
            for height, weight in zip(breed.height_cm, breed.weight_kg, strict=True):
                assert 55 < weight / (height / 100) ** 3 < 2400, breed.id


def test_one_breed_in_full():
    breed = breeds()["shih-tzu"]
    assert (breed.height_cm, breed.weight_kg) == (Span(23, 27), Span(4.1, 7))
    assert (breed.name_in("uk"), breed.origin_in("es")) == ("Ши-тцу", "Tíbet")
    assert breeds()["papillon"].origin_in("de") == "Belgien, Frankreich"


def test_english_stands_in():
    assert breeds()["beagle"].name_in("de") == "Beagle"
    pug = breeds()["pug"]
    assert (pug.name_in("../fr"), pug.origin_in("fr")) == ("Pug", "China")

"""Folders as each release wrote them, cut down to four breeds. Never write them again."""

from pathlib import Path

import pytest

from inference.loading import load_recognizer

RELEASED = Path(__file__).with_name("released")
BASENJI, PERSON = "photos/train/breeds/basenji/001.webp", "formats/hopper.webp"
# What the release that wrote each one answered: a breed, its probability and a look-alike.
ANSWERS = {
    "format-1-default": ("whippet", 0.871, "shiba-inu"),
    "format-1-densenet": ("whippet", 0.882, "great-dane"),
    "format-2-default": ("beagle", 0.867, "shiba-inu"),
    "format-2-densenet": ("beagle", 0.663, "greyhound"),
    "format-3-densenet": ("beagle", 0.663, "greyhound"),
}


def recognizer_of(folder, on_cpu):
    return load_recognizer(on_cpu.model_copy(update={"model": str(RELEASED / folder)}), warm=False)


@pytest.mark.parametrize("folder", ANSWERS)
def test_a_released_folder_answers_as_it_did(folder, on_cpu, shared):
    breed, probability, lookalike = ANSWERS[folder]
    files = [(shared / name).read_bytes() for name in (BASENJI, PERSON)]
    dog, person = recognizer_of(folder, on_cpu).identify(files, top=3)
    assert dog.breeds[0].id == breed
    assert dog.breeds[0].probability == pytest.approx(probability, abs=0.1)  # 8-bit paths differ
    assert person.kind == "human"
    assert lookalike in [guess.id for guess in person.breeds]


def test_a_released_network_borrows_the_heads_that_it_lacks(on_cpu, shared):
    files = [(shared / name).read_bytes() for name in (BASENJI, PERSON)]
    dog, person = recognizer_of("format-1-scratch", on_cpu).identify(files)
    assert {guess.id for guess in dog.breeds} == {"beagle", "boxer", "shelter-mutt"}
    assert (person.kind, len(person.breeds)) == ("human", 5)

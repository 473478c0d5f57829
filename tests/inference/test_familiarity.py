import numpy as np
import pytest

from core.verdict import WHOLE_PHOTO, Doubt, Guess, Kind, Subject
from inference.cascade.familiarity import Familiarity
from inference.model_files.folder import Label
from tests.inference.test_released_folders import ANSWERS, BASENJI, recognizer_of

SHIPPED = ["beagle", "boxer", "pug", "pembroke-welsh-corgi", "basenji"]
LABELS = [
    Label(id="beagle", name="Beagle"),
    Label(id="pug", name="Pug"),
    Label(id="corgi", name="Corgi"),
    Label(id="village-dog", name="Village Dog", resembles=("basenji",)),
    Label(id="shelter-mutt", name="Shelter Mutt"),
]


@pytest.mark.parametrize(
    ("answer", "seen_as", "sure", "doubt"),
    [
        ("beagle", "beagle", True, None),
        ("beagle", "boxer", False, Doubt.UNFAMILIAR),
        ("beagle", "pug", False, None),
        ("corgi", "pembroke-welsh-corgi", True, None),
        ("village-dog", "basenji", True, None),
        ("village-dog", "boxer", False, Doubt.UNFAMILIAR),
        ("shelter-mutt", "boxer", False, None),
    ],
)
def test_an_answer_is_sure_only_where_the_shipped_model_agrees(answer, seen_as, sure, doubt):
    guess = Guess(id=answer, name=answer, probability=0.99)
    dog = Subject(kind=Kind.DOG, box=WHOLE_PHOTO, sure=True, breeds=[guess])
    familiarity = Familiarity(LABELS, [Label(id=each, name=each) for each in SHIPPED])

    checked = familiarity.checked(dog, np.isin(SHIPPED, seen_as).astype(np.float32))

    assert (checked.sure, checked.doubt, checked.breeds) == (sure, doubt, dog.breeds)


@pytest.mark.parametrize("folder", ANSWERS)
def test_a_released_folder_is_not_sure_of_a_breed_that_it_lacks(folder, on_cpu, shared):
    (dog,) = recognizer_of(folder, on_cpu).identify([(shared / BASENJI).read_bytes()])
    assert (dog.sure, dog.subjects[0].doubt) == (False, Doubt.UNFAMILIAR)

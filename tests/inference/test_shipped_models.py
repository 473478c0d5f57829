"""Holds the shipped heads to their figures, on a fixed sample of the test split."""

import io

import pytest

from training.data.photo_sets import familiar_breeds
from training.evaluation.predictions import predict, with_resized
from training.evaluation.summary import set_metrics
from training.heads.views import collage

# Some two standard errors short of the model card's figures, for a sample of this size.
FLOORS = [
    ("default", "common", 80, {"top1": 0.9, "top5": 0.97, "called_dog": 0.98}),
    ("default", "seed133", 60, {"top1": 0.8, "top5": 0.95}),
    ("default", "rare", 40, {"top1": 0.43, "top5": 0.79}),
    ("default", "scenes", 33, {"called_dog": 0.75}),
    ("default", "people", 80, {"called_human": 0.97, "lookalikes_used": 36}),
    ("default", "others", 60, {"called_other": 0.9}),
    ("default", "same-person", 160, {"lookalike_steadiness": 0.5}),
    ("default", "same-dog", 16, {"same_dog_agreement": 0.66}),
    ("default", "pets", 121, {"top1": 0.76, "sure": 0.4, "sure_and_right": 0.95}),
    ("default", "outings", 96, {"called_dog": 0.97, "several_found": 0.7}),
    ("large", "pets", 121, {"top1": 0.83, "sure_and_right": 0.95}),
    ("densenet", "pets", 121, {"top1": 0.68, "sure_and_right": 0.95}),
    ("densenet", "common", 150, {"top1": 0.89, "called_dog": 0.98, "sure_and_right": 0.96}),
    ("densenet", "seed133", 150, {"top1": 0.75, "top5": 0.94}),
    ("densenet", "others", 100, {"called_other": 0.92}),
]


def figures(recognizer, photos, degradation=None, familiar=()):
    answers, _ = predict(recognizer, photos, degradation)
    found = set_metrics(answers, udacity_only=photos[0].set == "seed133", familiar=familiar)
    return {name: figure.value for name, figure in found.items()}


@pytest.mark.parametrize(("model", "photo_set", "count", "floors"), FLOORS)
def test_figures_hold(request, test_photos, model, photo_set, count, floors):
    found = figures(request.getfixturevalue(model), test_photos(photo_set, count))
    assert {name: found[name] for name, floor in floors.items() if found[name] < floor} == {}


@pytest.mark.parametrize("model", ["default", "densenet"])
def test_look_alikes_do_not_follow_ethnicity(request, test_photos, model):
    faces = [photo for photo in test_photos("people", 1000) if photo.source == "fairface"]
    found = figures(request.getfixturevalue(model), faces)
    assert found["lookalike_bias"] <= 1.2
    assert found["commonest_lookalike"] <= 0.06
    assert found["lookalikes_used"] >= 40


@pytest.mark.parametrize(("model", "count"), [("default", 150), ("densenet", 371)])
def test_a_shelters_dogs_get_breeds_that_people_own(request, test_photos, shared, model, count):
    familiar = familiar_breeds([shared / "everyday"])
    found = figures(request.getfixturevalue(model), test_photos("shelter", count), None, familiar)
    assert found["obscure"] <= 0.1


@pytest.mark.parametrize("framing", ["sideways", "panorama", "laptop", "tablet"])
def test_framing_costs_little(default, test_photos, framing):
    assert figures(default, test_photos("common", 150), framing)["top1"] >= 0.9


def test_dogs_side_by_side_are_both_answered(default, test_photos):
    dogs = sorted(test_photos("common", 120), key=lambda photo: photo.digest)
    files = [io.BytesIO() for _ in dogs[::2]]
    for file, *pair in zip(files, dogs[::2], dogs[1::2], strict=True):
        collage(pair).draw().save(file, "JPEG", quality=87)
    verdicts = default.identify([file.getvalue() for file in files])
    found = [sum(subject.kind == "dog" for subject in each.subjects) > 1 for each in verdicts]
    assert sum(found) >= 0.93 * len(found)


@pytest.mark.parametrize(("model", "floor"), [("default", 0.58), ("densenet", 0.75)])
def test_a_face_mostly_keeps_its_look_alike_at_another_size(request, test_photos, model, floor):
    recognizer = request.getfixturevalue(model)
    answers = with_resized(recognizer, predict(recognizer, test_photos("people", 100))[0])
    assert set_metrics(answers)["lookalike_kept"].value >= floor

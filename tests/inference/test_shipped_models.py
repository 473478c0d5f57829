"""Holds the shipped heads to their figures, on a fixed sample of the test split."""

import pytest

from training.evaluation.predictions import predict
from training.evaluation.summary import set_metrics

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
    ("densenet", "common", 150, {"top1": 0.89, "called_dog": 0.98, "sure_and_right": 0.96}),
    ("densenet", "seed133", 150, {"top1": 0.75, "top5": 0.94}),
    ("densenet", "others", 100, {"called_other": 0.92}),
]


def figures(recognizer, photos):
    answers, _ = predict(recognizer, photos)
    found = set_metrics(answers, udacity_only=photos[0].set == "seed133")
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

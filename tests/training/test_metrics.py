import math
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import ImageFault
from core.verdict import WHOLE_PHOTO, Guess, Kind, Subject, Verdict
from training.data.conventions import traits_of
from training.data.photo_sets import Photo
from training.evaluation import metrics
from training.evaluation.predictions import Prediction
from training.evaluation.summary import evaluate, tables


def answer(truth, said, *, kind=Kind.DOG, really=Kind.DOG, sure=False, set="breeds", **photo):  # noqa: A002
    guesses = tuple(Guess(id=breed, name=breed, probability=p) for breed, p in said.items())
    subject = Subject(kind=kind, box=WHOLE_PHOTO, sure=sure, breeds=guesses)
    verdict = Verdict(model="m", subjects=() if kind is Kind.OTHER else (subject,))
    photo["traits"] = traits_of(set, photo.get("group", ""), photo.get("source", ""))
    return Prediction.of(Photo(Path("a.jpg"), "test", set, really, tuple(truth), **photo), verdict)


def face(breeds, **photo):
    return answer("", dict.fromkeys(breeds, 0.1), kind=Kind.HUMAN, really=Kind.HUMAN, **photo)


def values(measured):
    return {name: figure.value for name, figure in measured.items()}


def test_breed_figures_match_a_worked_example():
    answers = [
        answer("a", {"a": 0.95, "b": 0.05}, sure=True),
        answer("a", {"b": 0.95, "a": 0.05}, sure=True),
        answer("b", {"b": 0.55, "a": 0.45}),
        answer("b", {"b": 0.9, "a": 0.1}, kind=Kind.HUMAN),
    ]
    assert values(metrics.breed_metrics(answers)) == pytest.approx(
        {
            "top1": 2 / 4,
            "top5": 3 / 4,
            "loss": -math.log(0.95 * 0.05 * 0.55) / 3,
            "precision": (1 + 1 / 2) / 2,
            "recall": 1 / 2,
            "f1": (2 / 3 + 1 / 2) / 2,
            "calibration_error": (2 * 0.45 + 0.45) / 3,
            "sure": 2 / 4,
            "sure_and_right": 1 / 2,
        }
    )
    assert metrics.confusions(answers) == [metrics.Confusion(breed="a", mistaken_for="b", count=1)]


def test_any_breed_of_a_coarse_label_is_right():
    measured = values(metrics.breed_metrics([answer("ab", {"b": 0.5, "a": 0.3, "c": 0.2})]))
    assert (measured["top1"], measured["f1"]) == (1, 1)
    assert measured["loss"] == pytest.approx(-math.log(0.8))


def test_seed133_alone_ranks_the_udacity_breeds_and_never_for_calibration():
    said = {"aidi": 0.6, "beagle": 0.3, "boxer": 0.1}
    sets = evaluate("m", [answer(["beagle"], said, set=s) for s in ("seed133", "common")]).sets

    assert [sets[name]["top1"].value for name in ("seed133", "common", "all")] == [1, 0, 0]
    assert sets["seed133"]["loss"].value == pytest.approx(-math.log(0.75))
    assert sets["seed133"]["calibration_error"].value == pytest.approx(0.6)


def test_a_refused_file_is_wrong_and_of_no_kind():
    refused = Prediction.of(answer("a", {}).photo, ImageFault.DAMAGED)
    assert metrics.breed_metrics([refused])["top5"].value == 0
    assert set(values(metrics.kind_metrics([refused])).values()) == {0}


def test_the_interval_is_wilsons():
    assert str(metrics.rate([True] * 98 + [False] * 2)) == "98.0% (93.0 to 99.4)"


def test_bias_is_chi_square_over_degrees_of_freedom_on_fairface_alone():
    def bias(pairs):
        faces = [face(breed, group=group, source="fairface") for group, breed in pairs * 10]
        return metrics.lookalike_metrics([*faces, face("z", group="scene")])["lookalike_bias"].value

    assert bias(["xa", "xb", "ya", "yb"]) == 0
    assert bias(["xa", "yb", "zc"]) == pytest.approx(60 / 4)


def test_steadiness_and_agreement():
    people = [face(b, set="same-person", group="p") for b in ("abcdef", "bcdefa")]
    dogs = [
        answer("", {breed: 1}, set="same-dog", group=dog) for dog, breed in ("1a", "1a", "2a", "2b")
    ]
    unseen = [answer("", {}, kind=Kind.OTHER, set="same-dog", group="3")] * 2

    assert values(metrics.steadiness_metrics(people + dogs + unseen)) == {
        "lookalike_steadiness": 1 / 2,
        "same_dog_agreement": 1 / 3,
    }


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a", "b", "g", "ab"]), st.permutations("abcdef"), st.sampled_from(Kind)
        ),
        min_size=1,
        max_size=8,
    )
)
def test_figures_agree_with_each_other(cases):
    answers = [
        answer(truth, dict.fromkeys(order, 1 / 6), kind=kind) for truth, order, kind in cases
    ]
    evaluation = evaluate("m", answers)
    measured = values(evaluation.sets["breeds"])

    assert measured["top1"] <= measured["top5"] <= measured["called_dog"]
    assert measured["recall"] == pytest.approx(measured["top1"])
    confused = sum(pair.count for pair in evaluation.confusions) / len(answers)
    assert confused + measured["top1"] == pytest.approx(measured["called_dog"])
    assert all(len(row) == len(table.columns) for table in tables(evaluation) for row in table.rows)


def test_everyday_figures_match_a_worked_example():
    one, pair = ((0, 0, 1, 1),), ((0, 0, 0.5, 1), (0.5, 0, 0.8, 1))
    with_a_speck = (*one, (0, 0, 0.1, 0.1))

    def outing(boxes, dogs, said="a"):
        return replace(answer("", {said: 0.5}, set="outings", dog_boxes=boxes), dogs=dogs)

    outings = [outing(pair, 2), outing(pair, 1), outing(with_a_speck, 1), outing(one, 2, "z")]
    found = values(metrics.everyday_metrics(outings, familiar={"a"}))
    assert (found["several_found"], found["counted_twice"], found["obscure"]) == (0.5, 1, 0.25)
    assert "obscure" not in metrics.everyday_metrics(outings)

    said = [({"a": 0.99}, True), ({"c": 0.99}, True), ({"c": 0.5}, False)]
    crosses = [answer("ab", guesses, sure=sure, set="crosses") for guesses, sure in said]
    assert values(metrics.everyday_metrics(crosses))["sure_and_no_parent"] == 1 / 3

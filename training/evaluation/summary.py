"""All of a model's figures on one photo set, and the tables that show them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from core.verdict import Kind
from training.data.conventions import POOLED_SETS, UDACITY_SET
from training.data.photo_sets import udacity_breeds
from training.evaluation import metrics
from training.evaluation.metrics import Bin, Confusion, Metrics, grouped
from training.evaluation.predictions import Prediction
from training.evaluation.terms import TERMS

ALL = "all"
CONFUSIONS_SHOWN = 10


class PhotoAnswer(BaseModel, frozen=True):
    path: str
    set: str
    group: str
    true_kind: Kind
    true_breeds: tuple[str, ...]
    kind: Kind | None
    sure: bool
    breeds: dict[str, float]
    """The first five, best first."""


class Evaluation(BaseModel, frozen=True):
    format: Literal[1] = 1
    model: str
    verdict: tuple[str, ...]
    notes: tuple[str, ...]
    sets: dict[str, Metrics]
    kinds: dict[str, Metrics]
    """By what the photos really show."""
    groups: dict[str, Metrics]
    """By ethnic group."""
    checks: dict[str, Metrics]
    """The classic pipeline's two detectors, each on its own."""
    models: dict[str, Metrics]
    """Each model that was measured on these photos, where there are several."""
    probably_mislabelled: list[str]
    calibration: list[Bin]
    confusions: list[Confusion]
    answers: list[PhotoAnswer]


def evaluate(
    model: str,
    answers: Sequence[Prediction],
    *,
    udacity_only: bool = False,
    familiar: Collection[str] = (),
    checks: Mapping[str, Metrics] | None = None,
    notes: Sequence[str] = (),
    verdict: Sequence[str] = (),
    suspects: Sequence[Prediction] = (),
    compared: Mapping[str, Sequence[Prediction]] | None = None,
) -> Evaluation:
    sets = grouped(answers, lambda answer: answer.photo.set)
    if len(sets) > 1:
        for first, second in POOLED_SETS:
            if first in sets and second in sets:
                sets[f"{first}+{second}"] = sets[first] + sets[second]
        sets.setdefault(ALL, list(answers))
    if udacity_only or UDACITY_SET in sets:
        where = "Every set" if udacity_only else UDACITY_SET
        notes = [*notes, f"{where} ranks only the 133 Udacity breeds, as published results do."]
    only_133 = udacity_only or is_udacity_set(answers)
    faces = grouped(filter(metrics.ethnic_group, answers), metrics.ethnic_group)
    return Evaluation(
        model=model,
        verdict=tuple(verdict),
        notes=tuple(notes),
        sets={
            name: set_metrics(
                members, udacity_only=udacity_only or name == UDACITY_SET, familiar=familiar
            )
            for name, members in sets.items()
        },
        kinds={
            kind: metrics.kind_metrics(members)
            for kind, members in grouped(answers, lambda answer: answer.photo.kind).items()
        },
        groups={name: set_metrics(members) for name, members in faces.items()},
        checks=dict(checks or {}),
        models={
            name: metrics.breed_metrics(theirs, udacity_breeds() if only_133 else None)
            for name, theirs in (compared if compared and len(compared) > 1 else {}).items()
        },
        probably_mislabelled=[_photo_answer(answer).path for answer in suspects],
        calibration=metrics.calibration(answers),
        confusions=metrics.confusions(answers),
        answers=[_photo_answer(answer) for answer in answers],
    )


def is_udacity_set(answers: Sequence[Prediction]) -> bool:
    return {answer.photo.set for answer in answers if answer.photo.breeds} == {UDACITY_SET}


def set_metrics(
    answers: Sequence[Prediction], *, udacity_only: bool = False, familiar: Collection[str] = ()
) -> Metrics:
    return (
        metrics.breed_metrics(answers, udacity_breeds() if udacity_only else None)
        | metrics.kind_metrics(answers)
        | metrics.everyday_metrics(answers, familiar)
        | metrics.lookalike_metrics(answers)
        | metrics.steadiness_metrics(answers)
    )


def _photo_answer(answer: Prediction) -> PhotoAnswer:
    photo = answer.photo
    return PhotoAnswer(
        path=str(photo.path).encode(errors="backslashreplace").decode(),
        set=photo.set,
        group=photo.group,
        true_kind=photo.kind,
        true_breeds=photo.breeds,
        kind=answer.kind,
        sure=answer.sure,
        breeds=dict(zip(answer.breeds[:5], answer.probabilities.tolist(), strict=False)),
    )


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    figures: list[str]
    """The keys of its columns' figures."""


def tables(evaluation: Evaluation) -> list[Table]:
    """The terminal and the report show the same ones. Those with nothing measured are left out."""
    sets, called = evaluation.sets, ["called_dog", "called_human", "called_other"]
    spread = ["lookalikes_used", "commonest_lookalike"]
    # These rows would only repeat or blur a figure that belongs to one kind of photo.
    single = {name: row for name, row in sets.items() if name != ALL and "+" not in name} or sets
    by_set = {name: row for name, row in sets.items() if name != ALL} if len(sets) > 1 else {}
    doubts = ["doubt_relatives", "doubt_mix", "doubt_poor_photo"]
    doubts = [key for key in (*doubts, "doubt_unfamiliar") if _occurs(key, sets)]
    only_dogs = set(evaluation.kinds) == {Kind.DOG}
    all_found = only_dogs and not any(_occurs(key, evaluation.kinds) for key in called[1:])
    compared = ["top1", "top5", "f1", "sure", "sure_and_right"]
    candidates = [
        _table("Side by side", "Model", evaluation.models, compared),
        _table("Breeds", "Set", sets, ["top1", "top5", "loss"]),
        _table("Weighted by photos per breed", "Set", sets, ["precision", "recall", "f1"]),
        _table("Doubt", "Set", sets, ["calibration_error", "sure", "sure_and_right"]),
        _table("Why in doubt", "Set", single, doubts),
        _table("Dogs with no label", "Set", single, ["obscure"]),
        _table("Crosses", "Set", single, ["sure_and_no_parent"]),
        _table("Named crosses", "Set", single, ["cross_named", "cross_right"]),
        _table("Several dogs", "Set", single, ["several_found"]),
        _table("One dog", "Set", single, ["counted_twice"]),
        _table("Detectors", "Really", {} if all_found else evaluation.kinds, called),
        _table("Detectors, by set", "Set", {} if all_found else by_set, called),
        _table(
            "The classic checks alone", "Really", evaluation.checks, ["dog_check", "face_check"]
        ),
        _table("Look-alikes", "Set", single, [*spread, "lookalike_bias", "lookalike_kept"]),
        _table("Faces, by group", "Group", evaluation.groups, ["called_human", *spread]),
        _table("One dog, several photos", "Set", single, ["same_dog_agreement"], "Dogs"),
        _table("One person, several photos", "Set", single, ["lookalike_steadiness"], "People"),
    ]
    return [table for table in candidates if table.rows]


def _occurs(key: str, rows: Mapping[str, Metrics]) -> bool:
    return any(key in row and row[key].value for row in rows.values())


def _table(
    title: str, by: str, rows: Mapping[str, Metrics], keys: list[str], counted: str = "Photos"
) -> Table:
    keys = keys[:1] + [key for key in keys[1:] if any(key in row for row in rows.values())]
    return Table(
        title,
        [by, counted, *(TERMS[key].heading for key in keys)],
        [
            [name, f"{row[keys[0]].count:,}", *(str(row.get(key, "-")) for key in keys)]
            for name, row in rows.items()
            if keys and keys[0] in row
        ],
        keys,
    )

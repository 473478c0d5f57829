"""Which pictures each head learns from. The choice is fixed by content, so the cache holds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from core.breeds import breeds
from core.verdict import Kind
from inference.arrays import Floats
from inference.cascade.heads import DOG_ROW, HUMAN_ROW, OTHER_ROWS
from training.data.photo_sets import Photo
from training.heads.features import View
from training.heads.views import (
    backdrop,
    collage,
    distant,
    placed,
    plain,
    rough,
    side_by_side,
    turned,
)

PHOTOS_IN_PROTOTYPE = 10


def shuffled(photos: Iterable[Photo]) -> list[Photo]:
    return sorted(photos, key=lambda photo: photo.digest)


def by_breed(photos: Iterable[Photo]) -> dict[str, list[Photo]]:
    """The photos of each breed. A coarse label, such as any corgi, counts for its first."""
    groups = defaultdict(list)
    for photo in shuffled(photos):
        if photo.breeds:
            groups[photo.breeds[0]].append(photo)
    return dict(groups)


def faces(photos: Iterable[Photo]) -> list[Photo]:
    return [p for p in shuffled(photos) if p.kind is Kind.HUMAN and not p.traits.is_scene]


def prototypes(photos: Iterable[Photo]) -> dict[str, list[Photo]]:
    """Photos of each breed that a person may be told they look like."""
    groups = by_breed(photo for photo in photos if len(photo.breeds) == 1)
    return {
        breed.id: groups.get(breed.id, [])[:PHOTOS_IN_PROTOTYPE]
        for breed in breeds().values()
        if breed.lookalike
    }


def _composed_scenes(photos: Sequence[Photo]) -> tuple[list[View], list[View]]:
    """Dogs placed in scenes, and rows of subjects. The photo set has almost none of either."""
    dogs = iter(cycle(_dogs(photos)))
    people = iter(cycle(faces(photos)))
    places = shuffled(p for p in photos if p.traits.is_scene and p.kind is not Kind.DOG)
    views = [placed(next(dogs), place) for place in places * 2]
    views += [placed(next(dogs), next(people)) for _ in range(150)]
    rows = []
    for row in (dogs, dogs), (dogs, dogs, dogs), (dogs, people), (people, dogs), (people, people):
        rows += [side_by_side([next(source) for source in row]) for _ in range(100)]
    rows += [side_by_side([next(people) for _ in range(3)]) for _ in range(50)]
    return views, rows + [collage([next(dogs), next(dogs)]) for _ in range(300)]


@dataclass(frozen=True)
class TrainingSet:
    views: list[View]
    labels: NDArray[np.int_]
    weights: Floats


def _training_set(examples: Sequence[tuple[View, int, float]]) -> TrainingSet:
    views, labels, weights = zip(*examples, strict=True)
    return TrainingSet(list(views), np.array(labels), np.array(weights, np.float32))


def _dogs(photos: Iterable[Photo]) -> list[Photo]:
    return shuffled(photo for photo in photos if photo.breeds)


def everyday_dogs(photos: Iterable[Photo]) -> list[Photo]:
    """The unposed dogs whose breed is not known."""
    return shuffled(
        p for p in photos if p.kind is Kind.DOG and p.traits.is_everyday and not p.breeds
    )


def _hard_cases(photos: Iterable[Photo]) -> list[Photo]:
    """The photos that are neither a dog's portrait nor a face."""
    return [p for p in shuffled(photos) if p.traits.is_scene or p.kind is Kind.OTHER]


def _kind_training_set(
    examples: Iterable[tuple[Photo, View]], backgrounds: Iterable[Photo]
) -> TrainingSet:
    """Labels examples by kind. Wild canids get a row of their own, being nearer to dogs."""

    def example(photo: Photo, view: View) -> tuple[View, int, float]:
        if photo.kind is Kind.OTHER:
            wild = photo.traits.is_wild_canid
            return view, OTHER_ROWS.start + wild, 3 if wild else 1
        return (
            view,
            DOG_ROW if photo.kind is Kind.DOG else HUMAN_ROW,
            2 if photo.traits.is_scene else 1,
        )

    empty = [(backdrop(photo), OTHER_ROWS.start, 1) for photo in backgrounds]
    return _training_set([*(example(*pair) for pair in examples), *empty])


def kinds(photos: Sequence[Photo]) -> TrainingSet:
    dogs, people, hard = _dogs(photos), faces(photos), _hard_cases(photos)
    return _kind_training_set(
        [
            *((p, plain(p)) for p in dogs[:4000] + people[:900] + hard),
            *((p, rough(p)) for p in dogs[4000:5000] + people[:500] + hard),
            *((p, rough(p, 1)) for p in hard),
            *((p, distant(p)) for p in dogs[:600] + [p for p in hard if p.kind is Kind.OTHER]),
        ],
        backgrounds=dogs[:400],
    )


def fewer_kinds(photos: Sequence[Photo]) -> TrainingSet:
    """As `kinds`, for a backbone that is slow and needs fewer examples."""
    dogs = [photo for group in by_breed(photos).values() for photo in group[:8]]
    hard = _hard_cases(photos)
    clutter = [p for p in hard if p.kind is Kind.OTHER and p.traits.is_scene]
    return _kind_training_set(
        [
            *((p, plain(p)) for p in dogs + faces(photos)[:200] + hard),
            *((p, distant(p)) for p in _dogs(photos)[:100] + clutter),
        ],
        backgrounds=_dogs(photos)[:50],
    )


def orientations(photos: Sequence[Photo]) -> TrainingSet:
    """Photos labelled by how many quarter turns anticlockwise they were given."""
    chosen = _dogs(photos)[:700] + everyday_dogs(photos)[:900]
    chosen += faces(photos)[:150] + _hard_cases(photos)[:250]
    return _training_set(
        [(turned(plain(p), turns), turns, 1) for p in chosen for turns in range(4)]
    )


class SceneClass(IntEnum):
    """The scene head's rows. One row for all scenes finds half as many of the groups."""

    PLACE = 0
    ROW = 1
    CROWD = 2
    DOG = 3
    FACE = 4
    THING = 5


def scenes(photos: Sequence[Photo], crowded: Collection[Photo]) -> TrainingSet:
    """Examples for the scene head. `crowded` are the dog photos that show several subjects."""
    singles = [photo for photo in _dogs(photos) if photo not in crowded][:4000]
    placed_dogs, rows = _composed_scenes(photos)
    return _training_set(
        [
            *((plain(p), SceneClass.DOG, 1) for p in singles),
            *((plain(p), SceneClass.FACE, 1) for p in faces(photos)[:900]),
            *(
                (view, SceneClass.PLACE, 4) if p.traits.is_scene else (view, SceneClass.THING, 0.3)
                for p in _hard_cases(photos)
                for view in (plain(p), rough(p), rough(p, 1))
            ),
            *(
                (view, SceneClass.CROWD, 0.4)
                for p in shuffled(crowded)
                for view in (plain(p), rough(p))
            ),
            *((view, SceneClass.PLACE, 1) for view in placed_dogs),
            *((view, SceneClass.ROW, 2) for view in rows),
        ]
    )

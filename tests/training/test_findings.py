import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from core.verdict import Kind
from training.data.photo_sets import Photo, read_photo_set
from training.evaluation.cross_validation import folds_of
from training.evaluation.findings import Measured, by_breed, suspects, verdict
from training.evaluation.predictions import Prediction
from training.evaluation.selection import select
from training.record import mark

from .pictures import write, write_breeds


def measured(*guesses, label="beagle", name="mine", labels=425):
    photo = Photo(Path("a.jpg"), "test", "breeds", Kind.DOG, (label,))
    answers = [
        Prediction(photo, Kind.DOG, True, (guess, "pug" if guess == label else label), shares)
        for guess in guesses
        for shares in [np.array([0.99, 0.01])]
    ]
    return Measured(name, answers, None, labels)


def scoring(right, total, **options):
    return measured(*["beagle"] * right, *["boxer"] * (total - right), **options)


@pytest.mark.parametrize(
    ("theirs", "conclusion"),
    [(70, "is better"), (88, "may be chance"), (90, "level"), (99, "is worse")],
)
def test_the_verdict_claims_only_a_difference_that_is_no_chance(theirs, conclusion):
    first, beside, sure = verdict(scoring(90, 100), scoring(theirs, 100, name="shipped default"))
    assert first == "It names the right breed first for 90 of 100 photos (90%)."
    assert f"The shipped default model gets {theirs} " in beside
    assert conclusion in beside
    assert sure == "It is sure of 100, and wrong about 10 of those."


def test_a_perfect_score_on_a_few_photos_of_a_few_labels_is_qualified():
    first, *_, last = verdict(scoring(16, 16, labels=8), None)
    assert "too few photos to tell" in first
    assert "from 81% to 100%" in first
    assert "knows only 8 labels" in last


def test_a_breeds_row_counts_its_answers():
    (row,) = by_breed(scoring(3, 5), scoring(4, 5))
    assert (row.photos, row.right, row.shipped_right, row.sure_and_wrong) == (5, 3, 4, 2)
    assert (row.mistaken_for, row.has_few_photos) == ("boxer", True)


def test_a_weak_models_mistake_makes_no_label_suspect():
    weak, shipped = measured("boxer", "boxer", "beagle"), measured("beagle", "boxer", "boxer")
    assert suspects(weak, shipped) == [shipped.answers[1]]


@pytest.mark.parametrize("has_splits", [True, False])
def test_a_copy_of_a_training_photo_is_left_out_of_the_score(tmp_path, settings, has_splits):
    folders = ("train/beagle", "test/beagle") if has_splits else ("beagle", "beagle")
    trained = write(tmp_path / "data" / folders[0], 3)
    (fresh,) = write(tmp_path / "data" / folders[1], 1, stem="fresh")
    Image.open(trained[0]).resize((144, 108)).save(fresh.with_name("resaved.webp"), quality=90)
    photos = read_photo_set(tmp_path / "data", settings, for_training=False)
    seen = set() if has_splits else {mark(p) for p in photos.photos if p.path in trained}

    chosen = select(photos, seen, None, None)

    assert [photo.path for photo in chosen.photos] == [fresh]
    assert chosen.notes[-1] == "Photos left out as copies of a training or validation photo: 1."


def test_folds_hold_each_picture_once_and_spread_each_label(tmp_path, settings):
    data = write_breeds(tmp_path / "data", 5)
    shutil.copy(data / "beagle/photo_0000.jpg", data / "beagle/copy.jpg")
    write(data / "pug", 1)

    folds = folds_of(read_photo_set(data, settings).photos)

    assert [[photo.breeds[0] for photo in fold] for fold in folds] == [
        ["beagle", "boxer", "shelter-mutt"]
    ] * 5
    assert len({photo.digest for fold in folds for photo in fold}) == 15

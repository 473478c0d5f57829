from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from core.errors import SetupError
from inference.classic.architectures import BreedNetwork
from inference.model_files.folder import read_model
from training.classic import train as classic
from training.classic.augmentation import Augmentation
from training.classic.loop import cross_entropy
from training.classic.recipes import FINETUNE, RECIPES, SCRATCH, SCRATCH_AUGMENTED, TRANSFER
from training.data.photo_sets import read_photo_set
from training.record import read_record

from .pictures import write_breeds


@pytest.fixture
def photos(tmp_path, settings):
    return read_photo_set(write_breeds(tmp_path / "data", 5), settings)


@pytest.fixture
def train(photos, tmp_path, settings):
    def run(recipe, epochs, out="model", photos=photos, seed=0, **options):
        recipe = replace(recipe, epochs=epochs, batch_size=3)
        classic.train(recipe, photos, tmp_path / out, settings, seed=seed, **options)
        return read_model(tmp_path / out)

    return run


def served_loss(model, photos, settings):
    scores = BreedNetwork(model, settings).log_probabilities([p.open(255) for p in photos])
    ids = [label.id for label in model.manifest.breeds]
    return -np.mean([row[ids.index(p.breeds[0])] for row, p in zip(scores, photos, strict=True)])


def interrupt_at(text):
    def say(line):
        if text in line:
            raise KeyboardInterrupt

    return say


@pytest.mark.parametrize("recipe", [SCRATCH, SCRATCH_AUGMENTED], ids=lambda recipe: recipe.name)
def test_a_resumed_run_ends_exactly_like_an_unbroken_one(recipe, train, photos, tmp_path, settings):
    unbroken = train(recipe, 6, "unbroken")
    with pytest.raises(KeyboardInterrupt):
        train(recipe, 6, say=interrupt_at("epoch 2 "))
    said = []
    resumed = train(recipe, 6, say=said.append)

    assert said[0] == f"Resuming {recipe.name} after epoch 2."
    assert len(said) == 1 + 4
    assert resumed.id == unbroken.id
    assert read_record(tmp_path / "model") == read_record(tmp_path / "unbroken")
    assert len(list((tmp_path / "model").iterdir())) == 3
    assert served_loss(resumed, photos.select("test"), settings) < np.log(3) * 0.8


def test_a_run_with_another_seed_starts_afresh(train):
    with pytest.raises(KeyboardInterrupt):
        train(SCRATCH_AUGMENTED, 2, say=interrupt_at("epoch 1 "))
    other = train(SCRATCH_AUGMENTED, 1, seed=1)

    assert other.id == train(SCRATCH_AUGMENTED, 1, "clean", seed=1).id
    assert other.id != train(SCRATCH_AUGMENTED, 1).id


def test_the_best_epoch_is_kept_and_not_the_last(train, photos, tmp_path, settings):
    valid = photos.select("valid")
    mislabelled = [replace(p, breeds=valid[i - 1].breeds) for i, p in enumerate(valid)]
    model = train(SCRATCH_AUGMENTED, 4, photos=photos.keeping(photos.select("train") + mislabelled))

    losses = [epoch.valid_loss for epoch in read_record(tmp_path / "model").epochs]
    assert min(losses) < losses[-1]
    assert served_loss(model, mislabelled, settings) == pytest.approx(min(losses), rel=1e-3)


def test_finetune_follows_transfer_and_stores_only_what_it_trained(
    train, photos, tmp_path, settings
):
    recipe = replace(FINETUNE, after=replace(TRANSFER, epochs=1))
    with pytest.raises(KeyboardInterrupt):
        train(recipe, 1, say=interrupt_at("finetune, epoch 1"))
    said = []
    model = train(recipe, 1, say=said.append)

    first, second = read_record(tmp_path / "model").epochs
    assert said == ["Resuming finetune after epoch 1."]
    assert (first.recipe, second.recipe) == ("transfer", "finetune")
    assert second.valid_loss < first.valid_loss
    assert served_loss(model, photos.select("valid"), settings) == pytest.approx(
        second.valid_loss, rel=1e-3
    )
    assert {name.split(".")[0] for name in model.part("network")} == {"block", "norm", "classifier"}

    changed = dict.fromkeys(model.manifest.backbones, "0" * 64)
    model = replace(model, manifest=model.manifest.model_copy(update={"backbones": changed}))
    with pytest.raises(SetupError, match="that this model was trained with"):
        BreedNetwork(model, settings)


def test_a_damaged_checkpoint_says_what_to_do(train, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(SCRATCH_AUGMENTED, 2, say=interrupt_at("epoch 1 "))
    next(tmp_path.glob("model/*/checkpoint.safetensors")).write_text("half")
    with pytest.raises(SetupError, match="Delete it"):
        train(SCRATCH_AUGMENTED, 2)


def test_the_loss_is_cross_entropy_and_sums_a_coarse_label():
    scores = torch.tensor([[0.5, 0.3, 0.2]] * 2).log() + 7
    right = torch.tensor([[False, True, False], [True, True, False]])
    assert (-cross_entropy(scores, right)).exp().tolist() == pytest.approx([0.3, 0.8], rel=1e-5)


def test_a_view_with_no_changes_is_the_centre_square():
    pixels = np.random.default_rng(0).integers(256, size=(20, 30, 3), dtype=np.uint8)
    view = Augmentation().view(pixels, 20, np.random.default_rng(0))
    assert np.array_equal(view, pixels[:, 5:25])


@given(st.sampled_from(list(RECIPES.values())), st.integers(1, 400), st.integers(1, 400))
def test_views_of_any_shape_hold_only_the_photos_colours(recipe, height, width):
    pixels = np.full((height, width, 3), 77, np.uint8)
    view = recipe.augmentation.view(pixels, 32, np.random.default_rng(height))
    assert np.array_equal(view, np.full((32, 32, 3), 77))

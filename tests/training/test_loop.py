from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from core.errors import SetupError
from inference.classic.architectures import BreedNetwork, build_classifier
from inference.model_files.folder import read_model
from inference.runtimes.modules import build
from training.classic import loaders
from training.classic import train as classic
from training.classic.backbones import BACKBONES
from training.classic.loop import cross_entropy, schedule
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

    assert said[1] == f"Resuming {recipe.name} after epoch 2."
    assert len(said) == 2 + 4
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
    assert said[1:] == ["Resuming finetune after epoch 1."]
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


def test_the_learning_rate_warms_up_and_ends_at_zero():
    assert schedule(0.003) == pytest.approx(0.1, abs=0.01)
    assert schedule(0.03) > 0.99
    assert (schedule(0.5), schedule(1)) == pytest.approx((0.5, 0))


@given(st.sampled_from(list(RECIPES.values())), st.integers(1, 400), st.integers(1, 400))
def test_views_of_any_shape_fit_the_network(recipe, height, width):
    view = recipe.augmentation(Image.new("RGB", (width, height)))
    assert (view.mode, view.size) == ("RGB", (recipe.network.preprocessing.crop,) * 2)


@pytest.mark.parametrize("name", BACKBONES)
@torch.inference_mode()
def test_a_backbone_that_is_split_for_finetuning_computes_the_same(name, settings):
    pixels = torch.randint(256, (1, 64, 64, 3), dtype=torch.uint8)
    split = build_classifier(FINETUNE.on(BACKBONES[name]).network, 3, settings)
    *block, classifier = split.trained.eval()

    features = torch.nn.Sequential(split.frozen, *block)(pixels)

    assert torch.allclose(features, build(BACKBONES[name], settings)(pixels), atol=1e-5)
    assert classifier(features).shape == (1, 3)
    assert list(block[0].parameters())


def test_another_backbone_is_finetuned_and_served(train, photos, tmp_path, settings):
    model = train(replace(FINETUNE.on(BACKBONES["resnet18"]), augments=True), 1)

    record = read_record(tmp_path / "model")
    assert list(model.manifest.backbones) == ["timm/resnet18.a1_in1k"]
    assert record.run.parameters == 11_176_512 + 513 * 3
    assert served_loss(model, photos.select("valid"), settings) == pytest.approx(
        min(epoch.valid_loss for epoch in record.epochs), rel=1e-3
    )


def test_workers_load_batches_that_follow_from_the_seed(photos, monkeypatch):
    monkeypatch.setattr(loaders, "worker_count", lambda _: 1)
    recipe = SCRATCH_AUGMENTED
    dogs = loaders.DogPhotos(
        photos.labelled("train"), photos.labels, recipe.network.preprocessing, recipe.augmentation
    )
    batches = loaders.Batches(dogs, torch.clone, torch.device("cpu"), 3, shuffle=True)

    def epoch(seed):
        torch.manual_seed(seed)
        return torch.cat([pixels for pixels, _ in batches])

    assert torch.equal(epoch(0), epoch(0))

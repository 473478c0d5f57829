"""Model folders that users already have must open, and answer as they did."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from core.errors import SetupError
from core.settings import Settings
from inference.classic.architectures import BreedNetwork, build_classifier, centre_crop
from inference.model_files.folder import read_model
from training.classic.recipes import SCRATCH, TRANSFER
from training.record import read_record

# Trained on generated pictures by the first release. Never write it again.
FORMAT_1 = Path(__file__).with_name("released") / "format-1-scratch"
CPU = Settings(_env_file=None, device="cpu")
FOUR_BLOCKS = [(16, 3), (32, 16), (64, 32), (128, 64)]


def test_a_format_1_folder_answers_as_it_did():
    linear, radial = Image.linear_gradient("L"), Image.radial_gradient("L")
    image = Image.merge("RGB", [linear, radial, linear.rotate(90)]).resize((320, 256))
    model = read_model(FORMAT_1)

    probabilities = np.exp(BreedNetwork(model, CPU).log_probabilities([image])[0])

    assert [label.id for label in model.manifest.breeds] == ["beagle", "boxer", "shelter-mutt"]
    assert probabilities == pytest.approx([0.1904, 0.2669, 0.5427], abs=2e-3)
    assert len(read_record(FORMAT_1).epochs) == 3


@pytest.mark.parametrize(
    ("architecture", "convolutions", "hidden"),
    [
        ("three-convolutions", [(32, 3), (64, 32), (128, 64)], {"hidden.1.weight": (500, 6272)}),
        ("four-blocks", FOUR_BLOCKS, {"hidden.1.weight": (500, 6272)}),
        ("four-blocks-pooled", FOUR_BLOCKS, {"hidden.0.weight": (500, 128)}),
    ],
)
def test_the_scratch_networks_keep_their_stored_names_and_shapes(
    architecture, convolutions, hidden
):
    network = SCRATCH.network.model_copy(update={"architecture": architecture})
    tensors = build_classifier(network, 133, CPU).tensors()

    assert {name: array.shape for name, array in tensors.items() if array.ndim > 1} == {
        **{f"blocks.{i}.0.weight": (*shape, 3, 3) for i, shape in enumerate(convolutions)},
        **hidden,
        "classifier.weight": (133, 500),
    }


def test_a_manifest_edited_to_other_breeds_is_refused():
    model = read_model(FORMAT_1)
    edited = model.manifest.model_copy(update={"breeds": model.manifest.breeds[:2]})
    with pytest.raises(SetupError, match="do not fit"):
        BreedNetwork(replace(model, manifest=edited), CPU)


def test_the_centre_crop_is_torchvisions():
    from torchvision.transforms import functional

    image = Image.radial_gradient("L").convert("RGB").resize((700, 510))
    stock = functional.center_crop(functional.resize(image, 255), 224)

    ours = centre_crop(image, TRANSFER.network.preprocessing)

    assert np.abs(ours.astype(int) - np.asarray(stock)).max() <= 2

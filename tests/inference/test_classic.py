import io

import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import load_file

from core.breeds import breeds
from core.errors import ImageFault
from core.settings import Settings
from core.verdict import WHOLE_PHOTO, Kind
from inference.classic import pipeline as classic
from inference.loading import load_recognizer
from inference.model_files.checkpoints import fetch
from training.data.photo_sets import udacity_breeds


@pytest.fixture(scope="module", params=["vgg16", "resnet50"])
def recognizer(request):
    return load_recognizer(
        Settings(_env_file=None, model="classic", classic_dog_check=request.param)
    )


def test_a_dog_gets_one_of_the_133_breeds(recognizer, shared):
    photo = (shared / "formats" / "pug.heic").read_bytes()
    bernese = (shared / "photos/test/common/bernese-mountain-dog/001.webp").read_bytes()

    other, verdict = recognizer.identify([photo, bernese], top=1000)

    assert other.kind is verdict.kind is Kind.DOG
    assert verdict.breeds[0].id == "bernese-mountain-dog"
    assert {guess.id for guess in verdict.breeds} == udacity_breeds()
    assert sum(guess.probability for guess in verdict.breeds) == pytest.approx(1, abs=1e-4)


def test_a_face_gets_a_box_and_only_lookalike_breeds(recognizer, shared):
    (verdict,) = recognizer.identify([(shared / "photos/test/people/001.webp").read_bytes()], 1000)

    assert verdict.kind is Kind.HUMAN
    assert verdict.subjects[0].box != WHOLE_PHOTO
    assert {guess.id for guess in verdict.breeds} == {
        b.id for b in breeds().values() if b.lookalike
    }


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (320, 240)])
def test_a_blank_picture_is_neither_and_a_bad_file_spoils_nothing(recognizer, size):
    Image.new("RGB", size, "skyblue").save(file := io.BytesIO(), "PNG")

    fault, verdict = recognizer.identify([b"woof", file.getvalue()])

    assert fault is ImageFault.NOT_AN_IMAGE
    assert verdict.kind is Kind.OTHER


@torch.inference_mode()
def test_vgg_in_torchvisions_layout_is_timms_vgg():
    settings = Settings(_env_file=None)
    with torch.device("meta"):
        original = timm.create_model("vgg16").eval()
    original.load_state_dict(load_file(fetch(classic.VGG16, settings)), assign=True)
    images = torch.randn(1, 3, 224, 224, generator=torch.Generator().manual_seed(0))

    assert torch.allclose(classic._vgg16(settings).eval()(images), original(images), atol=1e-3)

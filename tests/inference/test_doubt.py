import numpy as np
import pytest
from PIL import Image, ImageFilter

from core.verdict import WHOLE_PHOTO, Doubt
from inference.cascade.classifier import ClassifiedCrop, Scores
from inference.cascade.doubt import DoubtReader
from inference.model_files.folder import Label

IDS = "staffordshire-bull-terrier", "american-pit-bull-terrier", "beagle", "mutt", "street-dog"
read = DoubtReader([Label(id=id_, name=id_) for id_ in IDS])


def dog(*probabilities, grey=180, side=224, turned_away=False, cross=None):
    scores = Scores({}, {}, np.array(probabilities), 0, 0, turned_away, cross, 1)
    return ClassifiedCrop(Image.new("RGB", (side, side), (grey,) * 3), scores, None, None)


@pytest.mark.parametrize(
    ("probabilities", "doubt"),
    [
        ((0.45, 0.4, 0.15, 0, 0), Doubt.RELATIVES),
        ((0.3, 0.25, 0.2, 0.15, 0.1), Doubt.MIX),
        ((0.45, 0.15, 0.4, 0, 0), Doubt.MIX),
        ((0, 0, 0.1, 0.5, 0.4), Doubt.MIX),  # having no family does not make two breeds kin
        ((0.2, 0, 0.8, 0, 0), None),
    ],
)
def test_a_plain_view_is_judged_by_its_guesses(probabilities, doubt):
    assert read(dog(*probabilities), WHOLE_PHOTO) is doubt


@pytest.mark.parametrize(
    ("looks", "box"),
    [
        ({"grey": 40}, WHOLE_PHOTO),
        ({"side": 50}, WHOLE_PHOTO),
        ({"turned_away": True}, WHOLE_PHOTO),
        ({}, (0.1, 0.1, 0.2, 0.3)),
    ],
)
def test_a_dog_that_is_hard_to_see_is_not_called_a_mix(looks, box):
    assert read(dog(0.3, 0.25, 0.2, 0.15, 0.1, **looks), box) is Doubt.POOR_PHOTO


def test_a_black_dog_in_daylight_is_no_poor_photo():
    black = dog(0.45, 0.4, 0.15, 0, 0)
    black.image.paste(0, (20, 20, 204, 204))
    assert read(black, WHOLE_PHOTO) is Doubt.RELATIVES


def test_a_blurred_dog_is_not_called_a_mix_but_a_soft_background_is_no_fault():
    mutt = dog(0.3, 0.25, 0.2, 0.15, 0.1)
    squares = np.random.default_rng(0).integers(0, 256, (14, 14), np.uint8)
    sharp = Image.fromarray(squares.repeat(16, 0).repeat(16, 1))
    mutt.image.paste(sharp.filter(ImageFilter.GaussianBlur(3)))
    assert read(mutt, WHOLE_PHOTO) is Doubt.POOR_PHOTO
    mutt.image.paste(sharp.crop((80, 80, 144, 144)), (80, 80))
    assert read(mutt, WHOLE_PHOTO) is Doubt.MIX


def test_a_named_cross_is_a_mix():
    assert read(dog(0, 0, 0.9, 0.1, 0, cross="puggle"), WHOLE_PHOTO) is Doubt.MIX

"""The photos that speed is measured on: test photos, which no head was trained on."""

import io
import math
import random
from functools import cache
from pathlib import Path

import pillow_heif
from PIL import Image, ImageOps

from core.breeds import breeds
from core.settings import load_settings
from training.data.photo_sets import Photo, read_photo_set

PHOTOS = Path(__file__).resolve().parents[2] / "shared" / "photos"
EVERYDAY = PHOTOS.with_name("everyday")
MIX = {"pets": 0.25, "shelter": 0.25, "outings": 0.1, "common": 0.1, "people": 0.2, "others": 0.1}


def _jpeg(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=87)
    return file.getvalue()


@cache
def _test_set(name: str) -> list[Photo]:
    return [photo for photo in _test_photos() if photo.set == name]


@cache
def _test_photos() -> list[Photo]:
    return read_photo_set([PHOTOS, EVERYDAY], load_settings(), for_training=False).select("test")


def mix(count: int, seed: int = 0) -> list[bytes]:
    """JPEGs of 800 px, as Telegram hands them over."""
    draw = random.Random(seed)
    chosen = [
        photo
        for name, share in MIX.items()
        for photo in draw.sample(_test_set(name), math.ceil(share * count))
    ]
    draw.shuffle(chosen)
    return [_jpeg(ImageOps.contain(photo.open(800), (800, 800))) for photo in chosen[:count]]


def write_breed_photos(folder: Path) -> None:
    """Fills a folder for DOGBOT_BREED_PHOTOS. One photo stands in for every breed's."""
    photo = _jpeg(ImageOps.fit(_test_set("pets")[0].open(500), (500, 375)))
    for breed in breeds():
        (folder / f"{breed}.jpg").write_bytes(photo)


@cache
def large_files() -> dict[str, bytes]:
    """The slow corners, by name."""
    dogs = [photo.open(800) for photo in random.Random(0).sample(_test_set("common"), 6)]
    six = Image.new("RGB", (1280, 853))
    for place, dog in enumerate(dogs):
        six.paste(ImageOps.fit(dog, (427, 427)), (place % 3 * 427, place // 3 * 427))
    # An enlarged photo has no fine detail, and would decode too quickly without some grain.
    size = 4032, 3024
    phone = Image.blend(
        ImageOps.fit(dogs[0], size), Image.effect_noise(size, 40).convert("RGB"), 0.1
    )
    heic = io.BytesIO()
    pillow_heif.from_pillow(phone).save(heic, thumbnails=[320], enc_params={"preset": "ultrafast"})
    return {
        "A 12-megapixel JPEG": _jpeg(phone),
        "A 12-megapixel HEIC with a preview": heic.getvalue(),
        "A scene of six dogs": _jpeg(six),
    }

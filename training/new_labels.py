"""What a model folder says of a label outside the catalogue: its photo, and what it resembles."""

import hashlib

import numpy as np
from PIL import Image, ImageOps

from core.breeds import breeds
from core.images import to_jpeg
from inference.model_files.folder import Label
from training.data.photo_sets import Photo, PhotoSet
from training.heads.shipped import ShippedModel

COVER_SIDE = 800
LEAST_RESEMBLANCE = 0.03


def described(
    photos: PhotoSet, shipped: ShippedModel
) -> tuple[tuple[Label, ...], dict[str, bytes]]:
    """The photo set's labels as a manifest lists them, and the files that they name."""
    labels, files = [], {}
    for label in photos.labels:
        if label.id in breeds():
            labels.append(label)
            continue
        own = [photo for photo in photos.labelled("train", "valid") if label.id in photo.breeds]
        shares = zip(shipped.folder.manifest.breeds, shipped.resemblance(own), strict=True)
        resembles = tuple(breed.id for breed, share in shares if share >= LEAST_RESEMBLANCE)
        name = ""
        if cover := photos.covers.get(label.id):
            content = _jpeg(cover)
            name = f"label-{hashlib.sha256(content).hexdigest()[:12]}.jpg"
            files[name] = content
        labels.append(label.model_copy(update={"resembles": resembles, "photo": name}))
    return tuple(labels), files


def _jpeg(photo: Photo) -> bytes:
    image = photo.open(COVER_SIDE)
    if max(image.size) > COVER_SIDE:
        image = ImageOps.contain(image, (COVER_SIDE, COVER_SIDE))
    # A fresh image, so that the photo's metadata, such as where it was taken, stays behind.
    return to_jpeg(Image.fromarray(np.asarray(image)))

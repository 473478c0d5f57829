"""Frames a face with OpenCV. It misses dark faces more often, so it never decides who is there."""

import threading
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from core.verdict import Box
from inference.cascade.boxes import crop

SEARCH_SIDE = 256
SMALLEST_FACE = 24
# A portrait is this many faces wide, which takes in the hair.
PORTRAIT_WIDTH = 1.6
# A close-up is kept whole, so that it makes no difference whether its face was found.
CLOSE_UP = 0.85

# A face is measured again in a window of this many pixels, a portrait wide, at these sizes.
WINDOW_SIDE, WINDOW_FACE_SIDES, WINDOW_SCALE_STEP = 96, (42, 86), 1.04

_local = threading.local()  # a cascade cannot be shared between threads


def face_cascade() -> cv2.CascadeClassifier:
    if not hasattr(_local, "cascade"):
        cv2.setNumThreads(0)  # each photo has a thread of its own already
        folder = Path(cv2.__file__).with_name("data")
        _local.cascade = cv2.CascadeClassifier(str(folder / "haarcascade_frontalface_alt2.xml"))
    cascade: cv2.CascadeClassifier = _local.cascade
    return cascade


def find_face(image: Image.Image) -> Box | None:
    """The box of the largest face, if any is found."""
    small = image.convert("L")
    small.thumbnail((SEARCH_SIDE, SEARCH_SIDE))
    # A close look at large faces first, because searching for small ones costs ten times more.
    for smallest in max(SMALLEST_FACE, min(small.size) // 3), SMALLEST_FACE:
        faces = face_cascade().detectMultiScale(np.asarray(small), 1.2, 3, minSize=(smallest,) * 2)
        if len(faces):
            left, top, width, height = map(int, max(faces, key=lambda face: face[2]))
            across, down = small.size
            return left / across, top / down, (left + width) / across, (top + height) / down
    return None


def refine_face(image: Image.Image, face: Box) -> Box:
    """The mean of a fine search's many hits, which moves far less when a photo is saved again."""
    width = (face[2] - face[0]) * image.width * PORTRAIT_WIDTH
    left = (face[0] + face[2]) * image.width / 2 - width / 2
    top = (face[1] + face[3]) * image.height / 2 - width / 2
    around = image.crop((left, top, left + width, top + width)).convert("L")
    window = np.asarray(around.resize((WINDOW_SIDE,) * 2, Image.Resampling.BILINEAR))
    least, most = ((side, side) for side in WINDOW_FACE_SIDES)
    hits = face_cascade().detectMultiScale(
        window, WINDOW_SCALE_STEP, 0, minSize=least, maxSize=most
    )
    if not len(hits):
        return face
    x, y, side, _ = (np.mean(hits, 0) * around.width / WINDOW_SIDE).tolist()
    x, y = x + round(left), y + round(top)
    return x / image.width, y / image.height, (x + side) / image.width, (y + side) / image.height


def portrait(image: Image.Image, face: Box | None) -> Image.Image:
    """The head or, with no face found, the top of a standing figure."""
    if face is None:
        return image.crop((0, 0, image.width, image.width)) if image.height > image.width else image
    framed = crop(image, face, PORTRAIT_WIDTH)
    return image if min(framed.size) >= CLOSE_UP * max(image.size) else framed


def crop_face(image: Image.Image) -> Image.Image:
    face = find_face(image)
    if face and (face[2] - face[0]) * image.width * PORTRAIT_WIDTH >= max(image.size):
        return portrait(image, face)  # it fills the picture, so finer bounds would add nothing
    return portrait(image, face and refine_face(image, face))

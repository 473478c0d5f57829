"""How closely a device's fast path agrees with plain torch on the CPU."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from core.settings import Settings
from inference.arrays import Floats, unit
from inference.cascade.boxes import overlap
from inference.cascade.detector import read_detections
from inference.model_files.backbones import Backbone, DetectorClasses
from inference.runtimes import choose_engine, load_runtime

# For the median photo. Eight bits round far more coarsely than a GPU's sixteen.
MIN_CPU_COSINE, MIN_GPU_COSINE = 0.96, 0.99
MIN_BOX_OVERLAP = 0.85
_CLEAR_DOG_CONFIDENCE = 0.9


def run_both_paths(
    backbone: Backbone, images: Sequence[Image.Image], settings: Settings
) -> tuple[Floats, Floats]:
    """The backbone's outputs on the path that `settings` choose, and in plain torch."""
    pictures = [backbone.pixels(image) for image in images]
    plain = settings.model_copy(update={"device": "cpu", "precision": "full"})
    return load_runtime(backbone, settings)(pictures), load_runtime(backbone, plain)(pictures)


def cosines(fast: Floats, plain: Floats) -> Floats:
    similarities: Floats = (unit(fast) * unit(plain)).sum(1)
    return similarities


def box_overlaps(fast: Floats, plain: Floats, classes: DetectorClasses) -> list[float]:
    """For each photo where plain torch sees a clear dog, how well the fast path boxes it."""
    overlaps = []
    for pair in zip(fast, plain, strict=True):
        ours, theirs = (read_detections(queries, classes) for queries in pair)
        if theirs.animals and (dog := theirs.animals[0]).confidence > _CLEAR_DOG_CONFIDENCE:
            overlaps.append(max((overlap(a.box, dog.box) for a in ours.animals), default=0))
    return overlaps


def compare(
    backbone: Backbone, images: Sequence[Image.Image], settings: Settings
) -> tuple[bool, str]:
    """Whether the two paths agree on these photos, and the figures in words."""
    outputs = run_both_paths(backbone, images, settings)
    if backbone.classes:
        if not (overlaps := box_overlaps(*outputs, backbone.classes)):
            return False, "no photo has a clear dog to compare boxes on"
        typical = float(np.median(overlaps))
        return typical > MIN_BOX_OVERLAP, f"median overlap of boxes {typical:.2f}"
    similarities = cosines(*outputs)
    least, median = float(similarities.min()), float(np.median(similarities))
    threshold = MIN_GPU_COSINE if choose_engine(settings).is_cuda else MIN_CPU_COSINE
    return median > threshold, f"median cosine {median:.4f}, least {least:.4f}"

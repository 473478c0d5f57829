"""The rates of the classic pipeline's two detectors, each alone, as they were published."""

from collections import defaultdict
from collections.abc import Sequence

from core.images import decode
from inference.classic.pipeline import DECODED_SIDE, ClassicRecognizer
from training.data.photo_sets import Photo, sample
from training.evaluation.degradations import file_of
from training.evaluation.metrics import Metrics, measured, rate
from training.progress import track

PHOTOS_OF_EACH_KIND = 100


def measure_checks(
    classic: ClassicRecognizer, photos: Sequence[Photo], degradation: str | None
) -> dict[str, Metrics]:
    """The pipeline looks for a face only where it saw no dog, so its answers cannot give these."""
    dogs: dict[str, list[bool]] = defaultdict(list)
    faces: dict[str, list[bool]] = defaultdict(list)
    for photo in track(sample(photos, PHOTOS_OF_EACH_KIND, lambda p: p.kind), "Each check alone"):
        image = decode(file_of(photo, degradation), DECODED_SIDE)
        dogs[photo.kind].append(classic.sees_dog(image))
        faces[photo.kind].append(classic.find_face(image) is not None)
    return {
        kind: measured(dog_check=rate(dogs[kind]), face_check=rate(faces[kind])) for kind in dogs
    }

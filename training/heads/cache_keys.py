"""Everything besides a picture or a text that decides a backbone's outputs for it."""

import ast
import hashlib
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from core.settings import Settings
from inference.model_files.backbones import Backbone
from inference.model_files.checkpoints import checksum, weights_checksum
from inference.runtimes import Engine, choose_engine
lazy from inference.runtimes.compiled import float_precision

_ROOT = Path(__file__).parents[2]
# What decodes a photo, makes a view of it, and runs the network.
_SOURCES = (
    "core/images/*.py",
    "inference/cascade/boxes.py",
    "inference/cascade/decoded_photo.py",
    "inference/cascade/faces.py",
    "inference/model_files/backbones.py",
    "inference/runtimes/*.py",
    "training/heads/texts.py",
    "training/heads/views.py",
)
_LIBRARIES = (
    *("opencv-python-headless", "openvino", "pillow", "pillow-heif"),
    *("timm", "torch", "transformers"),
)


def network_key(backbone: Backbone, settings: Settings) -> str:
    engine = choose_engine(settings)
    return " ".join(
        [
            backbone.model_dump_json(),
            weights_checksum(backbone, settings),
            *(checksum(backbone.folder / name, settings) for name in backbone.files),
            engine.name,
            float_precision() if engine is Engine.CPU_COMPILED else "",
            platform.machine(),
            _code(),
        ]
    )


@cache
def _code() -> str:
    """Parsed, so that a new comment or layout keeps hours of cached work."""
    paths = sorted(path for pattern in _SOURCES for path in _ROOT.glob(pattern))
    trees = [ast.dump(ast.parse(path.read_bytes())) for path in paths]
    versions = [each.version for name in _LIBRARIES for each in metadata.distributions(name=name)]
    return hashlib.sha256(repr((trees, versions)).encode()).hexdigest()

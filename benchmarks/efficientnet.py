"""The second baseline: full decoding, then EfficientNet-B0 in ONNX Runtime, a photo at a time."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

lazy import timm
lazy import torch

from core.machine import core_count

# ONNX Runtime has no build for Python 3.15, so uv gives it an environment of its own.
_RUN = (sys.executable, "-m", "uv", "run", "--quiet", "--no-project", "--python=3.14")
_PACKAGES = ("--with=onnxruntime", "--with=pillow")


def efficientnet_rate(photos: Sequence[bytes]) -> float:
    """Photos a second."""
    network = timm.create_model("efficientnet_b0.ra_in1k", pretrained=True).eval()
    script = Path(__file__).with_name("efficientnet_loop.py")
    with tempfile.TemporaryDirectory() as folder:
        for number, photo in enumerate(photos):
            Path(folder, f"{number:05}.jpg").write_bytes(photo)
        example = torch.zeros(1, 3, 224, 224)
        torch.onnx.export(network, (example,), Path(folder, "model.onnx"), verbose=False)
        command = [*_RUN, *_PACKAGES, "python", "-P", str(script), folder, str(core_count())]
        return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

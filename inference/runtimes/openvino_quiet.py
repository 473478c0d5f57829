"""OpenVINO, imported without its telemetry."""

import sys

# OpenVINO falls back on a stub that does nothing when it cannot import this package.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

__all__ = ["openvino"]

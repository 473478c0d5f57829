"""Imports OpenVINO without its telemetry."""

import sys
from importlib import import_module
from types import ModuleType


def import_openvino() -> ModuleType:
    # OpenVINO falls back on a stub that does nothing when it cannot import this package.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    return import_module("openvino")

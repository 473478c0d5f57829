"""Imports OpenVINO without its telemetry, and holds the process's one `Core`."""

import sys
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from openvino import Core


def import_openvino() -> ModuleType:
    # OpenVINO falls back on a stub that does nothing when it cannot import this package.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    return import_module("openvino")


@cache
def core() -> Core:
    """Each `Core` swaps in a stack for signal handlers, and swaps the last one back as it ends.

    If several end out of order, a freed stack is left in place, and the next signal is a segfault.
    """
    return import_openvino().Core()

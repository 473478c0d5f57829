"""Converts one backbone to an OpenVINO graph: `GRAPH BACKBONE_FOLDER [RANGES]`.

Standard input has the backbone and then the settings, as a line of JSON each. If it fails, its
last line on standard output names the cause.
"""

import sys
import textwrap
from pathlib import Path

# Lazy, so that a broken install is reported like any other cause.
lazy import torch
lazy from safetensors.torch import load_file

from core.settings import Settings
from inference.model_files.backbones import Backbone
lazy from inference.runtimes.int8 import quantise
lazy from inference.runtimes.modules import build
lazy from inference.runtimes.openvino_quiet import import_openvino


def convert(
    backbone: Backbone, settings: Settings, target: Path, ranges: Path | None = None
) -> None:

    module = build(backbone, settings)
    if ranges:
        quantise(module, load_file(ranges))
    example = torch.zeros(1, backbone.side, backbone.side, 3, dtype=torch.uint8)
    openvino = import_openvino()
    program = torch.export.export(module, (example,))
    graph = openvino.convert_model(program, input=[list(example.shape)])
    openvino.save_model(graph, target, compress_to_fp16=False)


def root_cause(error: BaseException) -> str:
    """The first error of a chain, on one line. The libraries wrap it in general advice."""
    while earlier := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        if str(earlier).startswith("lazy import of"):  # Python gives that as the cause
            break
        error = earlier
    return textwrap.shorten(f"{type(error).__name__}: {error}", 400)


if __name__ == "__main__":
    graph, folder, *ranges = map(Path, sys.argv[1:])
    try:
        described = Backbone.model_validate_json(sys.stdin.buffer.readline())
        settings = Settings.model_validate_json(sys.stdin.buffer.readline())
        convert(described.model_copy(update={"folder": folder}), settings, graph, *ranges)
    except Exception as error:
        print(f"\n{root_cause(error)}")
        raise

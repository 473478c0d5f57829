"""Converts one backbone to an OpenVINO graph: `ID GRAPH [RANGES]`, settings on standard input."""

import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file

from core.settings import Settings
from inference.backbones import BY_ID, Backbone
from inference.runtimes.int8 import quantise
from inference.runtimes.modules import build
from inference.runtimes.openvino_quiet import openvino


def convert(
    backbone: Backbone, settings: Settings, target: Path, ranges: Path | None = None
) -> None:
    module = build(backbone, settings)
    if ranges:
        quantise(module, load_file(ranges))
    example = torch.zeros(1, backbone.side, backbone.side, 3, dtype=torch.uint8)
    program = torch.export.export(module, (example,))
    graph = openvino.convert_model(program, input=[list(example.shape)])

    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, target.name)
        openvino.save_model(graph, draft, compress_to_fp16=False)
        draft.with_suffix(".bin").replace(target.with_suffix(".bin"))
        draft.replace(target)  # last, because it marks the graph as complete


if __name__ == "__main__":
    id_, *paths = sys.argv[1:]
    convert(BY_ID[id_], Settings.model_validate_json(sys.stdin.buffer.read()), *map(Path, paths))

"""A backbone's OpenVINO graph without its weights, so that a first start needs no torch.

Each weight is an input of the graph, named for where it comes from. export.py writes a template,
and the package has one for each backbone in the catalogue.
"""

import hashlib
import zipfile
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from core.settings import Settings
from inference.model_files.backbones import Backbone
from inference.model_files.catalogue import SHIPPED
from inference.model_files.checkpoints import Checkpoint, checksum
from inference.runtimes.int8 import int8_tensors, layer_key
from inference.runtimes.openvino_quiet import core, import_openvino

if TYPE_CHECKING:
    from openvino import Model

SHIPPED_TEMPLATES = SHIPPED / "graphs"
STRUCTURE, CONSTANTS = "graph.xml", "graph.bin"


class Source(NamedTuple):
    """A tensor of the checkpoint or, with a `buffer`, one that is worked out for an 8-bit layer."""

    weight: str
    bias: str = ""
    buffer: str = ""

    def __str__(self) -> str:
        return " ".join(self)

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*text.split(" "))


def ranges_of(backbone: Backbone, *, int8: bool) -> dict[str, NDArray[np.float32]]:
    name = backbone.int8_ranges_file
    return load_file(backbone.folder / name) if int8 and name else {}


def template_name(backbone: Backbone, settings: Settings, *, int8: bool) -> str:
    """It covers everything that decides the graph's shape."""
    fields = backbone.model_dump_json(include={"family", "architecture", "side", "mean", "std"})
    files = [name for name in backbone.files if int8 or name != backbone.int8_ranges_file]
    parts = [fields, backbone.download.revision if backbone.download else ""]
    parts += [checksum(backbone.folder / name, settings) for name in files]
    return f"{backbone.id}-{hashlib.sha256(' '.join(parts).encode()).hexdigest()[:12]}.zip"


def fill(
    template: Path, checkpoint: Checkpoint, ranges: Mapping[str, NDArray[np.float32]]
) -> Model:
    """The whole graph, whose one input is the pixels."""
    openvino = import_openvino()
    with zipfile.ZipFile(template) as archive:
        graph = core().read_model(archive.read(STRUCTURE), archive.read(CONSTANTS))

    @lru_cache(1)  # a layer's inputs follow each other
    def layer(weight_name: str, bias_name: str) -> dict[str, NDArray[np.generic]]:
        weight = checkpoint[weight_name]
        bias = checkpoint[bias_name] if bias_name else None
        return int8_tensors(weight, bias, ranges[layer_key(weight)])

    pixels, *weights = graph.get_parameters()
    for parameter in weights:
        weight, bias, buffer = Source.parse(parameter.get_friendly_name())
        array = layer(weight, bias)[buffer] if buffer else checkpoint[weight]
        constant = openvino.op.Constant(array.astype(parameter.get_element_type().to_dtype()))
        parameter.output(0).replace(constant.output(0))
    return openvino.Model(graph.get_results(), [pixels])

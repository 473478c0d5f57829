"""Writes a backbone's template from its torch module. As a program, it writes the package's."""

import hashlib
import shutil
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from core.settings import Settings, load_settings
from inference.model_files.backbones import Backbone
from inference.model_files.catalogue import BY_ID
from inference.model_files.checkpoints import Checkpoint
from inference.runtimes.int8_layers import quantise
from inference.runtimes.modules import build
from inference.runtimes.openvino_quiet import import_openvino
from inference.runtimes.template import (
    CONSTANTS,
    SHIPPED_TEMPLATES,
    STRUCTURE,
    Source,
    ranges_of,
    template_name,
)


class _WeightsAsInputs(nn.Module):
    def __init__(self, module: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.module = module
        self.names = names

    def forward(self, pixels: Tensor, weights: list[Tensor]) -> Tensor:
        given = dict(zip(self.names, weights, strict=True))
        outputs: Tensor = torch.func.functional_call(self.module, given, (pixels,))
        return outputs


def _digest(array: NDArray[np.generic]) -> tuple[tuple[int, ...], bytes]:
    return array.shape, hashlib.sha256(array.tobytes()).digest()


def _checkpoint_names(module: nn.Module, checkpoint: Checkpoint) -> dict[str, str]:
    """Each tensor's name in the checkpoint, found by content, since libraries rename them."""
    by_content = {_digest(checkpoint[name]): name for name in checkpoint.names}
    found = {
        path: by_content.get(_digest(tensor.numpy(force=True)))
        for path, tensor in module.state_dict().items()
    }
    return {path: name for path, name in found.items() if name}


def export(backbone: Backbone, settings: Settings, target: Path, *, int8: bool) -> None:
    module = build(backbone, settings)
    names = _checkpoint_names(module, Checkpoint(backbone, settings))
    sources = {path: Source(name) for path, name in names.items()}
    if ranges := ranges_of(backbone, int8=int8):
        for path in quantise(module, ranges):
            weight, bias = names[f"{path}.weight"], names.get(f"{path}.bias", "")
            for buffer, _ in module.get_submodule(path).named_buffers():
                sources[f"{path}.{buffer}"] = Source(weight, bias, buffer)
    # What is left out, such as the normalisation, stays in the graph as a constant.
    tensors = {path: tensor for path, tensor in module.state_dict().items() if path in sources}
    pixels = torch.zeros(1, backbone.side, backbone.side, 3, dtype=torch.uint8)
    program = torch.export.export(
        _WeightsAsInputs(module, list(tensors)), (pixels, list(tensors.values()))
    )

    openvino = import_openvino()
    shapes = [list(tensor.shape) for tensor in (pixels, *tensors.values())]
    graph = openvino.convert_model(program, input=shapes)
    for parameter, path in zip(graph.get_parameters()[1:], tensors, strict=True):
        parameter.set_friendly_name(str(sources[path]))
        if not parameter.output(0).get_target_inputs():
            graph.remove_parameter(parameter)
    with tempfile.TemporaryDirectory() as folder:
        openvino.save_model(graph, Path(folder, STRUCTURE), compress_to_fp16=False)
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in STRUCTURE, CONSTANTS:
                archive.write(Path(folder, name), name)


def main() -> None:
    settings = load_settings()
    shutil.rmtree(SHIPPED_TEMPLATES, ignore_errors=True)
    SHIPPED_TEMPLATES.mkdir()
    for backbone in BY_ID.values():
        for int8 in True, False:
            target = SHIPPED_TEMPLATES / template_name(backbone, settings, int8=int8)
            if not target.exists():
                export(backbone, settings, target, int8=int8)
                print(f"Wrote {target.name}", flush=True)


if __name__ == "__main__":
    main()

"""Rewrites a torch module's layers as 8-bit ones. int8.py works out their tensors."""

from collections.abc import Iterator, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from inference.arrays import Floats
from inference.runtimes.int8 import int8_tensors, layer_key

Layer = nn.Conv2d | nn.Linear


def layers(module: nn.Module) -> Iterator[tuple[str, str, Layer]]:
    """Each layer with its path and its key."""
    for path, layer in module.named_modules():
        if isinstance(layer, Layer):
            yield path, layer_key(layer.weight.numpy(force=True)), layer


class Int8Layer(nn.Module):
    gain: Tensor
    offset: Tensor
    weight: Tensor
    weight_step: Tensor
    bias: Tensor
    outliers: Tensor
    outlier_weight: Tensor

    def __init__(self, layer: Layer, statistics: Floats) -> None:
        super().__init__()
        self.geometry = (layer.stride, layer.padding) if isinstance(layer, nn.Conv2d) else None
        bias = None if layer.bias is None else layer.bias.numpy(force=True)
        for name, array in int8_tensors(layer.weight.numpy(force=True), bias, statistics).items():
            self.register_buffer(name, torch.from_numpy(array))

    def forward(self, inputs: Tensor) -> Tensor:
        levels = inputs * self.gain if self.geometry else inputs * self.gain + self.offset
        levels = torch.fake_quantize_per_tensor_affine(levels, 1.0, 0, 0, 255)
        weight = self.weight.float() * self.weight_step
        if self.geometry:
            stride, padding = self.geometry
            return functional.conv2d(levels, weight, self.bias, stride, padding)
        # OpenVINO's 8-bit convolutions are twice as quick as its matrix products on AVX2.
        column = levels.reshape(1, -1, 1, weight.shape[1]).permute(0, 3, 1, 2)
        outputs = functional.conv2d(column, weight[..., None, None], self.bias)
        outputs = outputs.permute(0, 2, 3, 1).reshape(*inputs.shape[:-1], -1)
        if self.outliers.numel():
            return outputs + functional.linear(
                inputs.index_select(-1, self.outliers), self.outlier_weight
            )
        return outputs


def quantise(module: nn.Module, ranges: Mapping[str, Floats]) -> list[str]:
    """Returns the paths of the layers that it rewrote: those with an entry in `ranges`."""
    rewritten = [(path, key, layer) for path, key, layer in layers(module) if key in ranges]
    for path, key, layer in rewritten:
        module.set_submodule(path, Int8Layer(layer, ranges[key]))
    # SigLIP's tanh form of GELU is a tenth of its time, and differs by less than 8 bits can hold.
    for path, activation in list(module.named_modules()):
        if type(activation).__name__ == "GELUTanh":
            module.set_submodule(path, nn.GELU())
    return [path for path, _, _ in rewritten]

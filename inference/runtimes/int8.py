"""Rewrites a module's layers as 8-bit ones, from activation ranges that ship with the package.

Stock quantisation gives each activation tensor one range, which ruins these backbones: their
channels differ in size a hundredfold. Here each channel has its own step and offset, which are
folded into the weights and the bias, so the runtime still sees plain 8-bit products.
"""

import hashlib
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

Layer = nn.Conv2d | nn.Linear

# Without VNNI, x86 adds pairs of products in 16 bits: 2 * 255 * 64 is the most that fits.
WEIGHT_LIMIT = 64
# The share of the channels' spread in size that the activations' steps take; weights get the rest.
SMOOTHING = 0.6
# A channel this many times as wide as nine in ten stays in fp32. SigLIP has a few.
OUTLIER_RATIO = 12


def layers(module: nn.Module) -> Iterator[tuple[str, str, Layer]]:
    """Each layer's path and key. Keys come from the weights, because libraries rename layers."""
    for path, layer in module.named_modules():
        if isinstance(layer, Layer):
            start = layer.weight.flatten()[:256].numpy(force=True)
            yield path, hashlib.sha256(start.tobytes()).hexdigest()[:12], layer


class Int8Layer(nn.Module):
    gain: Tensor
    offset: Tensor
    weight: Tensor
    weight_step: Tensor
    bias: Tensor
    outliers: Tensor
    outlier_weight: Tensor

    def __init__(self, layer: Layer, statistics: Tensor) -> None:
        """`statistics` holds the low end, the high end and the mean of each input channel."""
        super().__init__()
        low, high, mean = statistics.float()
        self.geometry = (layer.stride, layer.padding) if isinstance(layer, nn.Conv2d) else None
        spatial = (1, 1) if self.geometry else ()
        if self.geometry:  # padding is zero, so zero must stay zero
            low = torch.zeros_like(low)

        span = (high - low).clamp(min=1e-4 * float((high - low).max()))
        is_outlier = (span > OUTLIER_RATIO * span.quantile(0.9)) & (self.geometry is None)
        self.register_buffer("outliers", is_outlier.nonzero()[:, 0])
        self.register_buffer("outlier_weight", layer.weight[:, self.outliers])
        regular = layer.weight * ~is_outlier.view(-1, *spatial)
        span = span.where(~is_outlier, span.median())
        step = span**SMOOTHING * span.max() ** (1 - SMOOTHING) / 255
        if not self.geometry:  # spare levels go to both ends
            low = low - (255 * step - span) / 2
        scaled = regular * step.view(-1, *spatial)
        weight_step = scaled.flatten(1).abs().amax(1).clamp(min=1e-12) / WEIGHT_LIMIT
        weight_step = weight_step.view(-1, 1, *spatial)
        weight = (scaled / weight_step).round()

        def response(weights: Tensor, inputs: Tensor) -> Tensor:
            return (weights * inputs.view(-1, *spatial)).flatten(1).sum(1)

        # The mean input gets exactly its old output, which cancels most of the rounding error.
        bias = response(regular, mean) - response(weight * weight_step, (mean - low) / step)
        self.register_buffer("gain", (1 / step).view(-1, *spatial))
        self.register_buffer("offset", (-low / step).view(-1, *spatial))
        self.register_buffer("weight", weight.to(torch.int8))
        self.register_buffer("weight_step", weight_step)
        self.register_buffer("bias", bias if layer.bias is None else bias + layer.bias)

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


def quantise(module: nn.Module, ranges: Mapping[str, Tensor]) -> None:
    """Layers with no entry in `ranges` stay as they are."""
    for path, key, layer in list(layers(module)):
        if key in ranges:
            module.set_submodule(path, Int8Layer(layer, ranges[key]))
    # SigLIP's tanh form of GELU is a tenth of its time, and differs by less than 8 bits can hold.
    for path, activation in list(module.named_modules()):
        if type(activation).__name__ == "GELUTanh":
            module.set_submodule(path, nn.GELU())

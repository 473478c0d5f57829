"""A layer's 8-bit tensors, from its weights and the activation ranges that come with the model.

Stock quantisation gives each activation tensor one range, which ruins these backbones: their
channels differ in size a hundredfold. Here each channel has its own step and offset, which are
folded into the weights and the bias, so the runtime still sees plain 8-bit products.
"""

import hashlib

import numpy as np
from numpy.typing import NDArray

from inference.arrays import Floats

# Without VNNI, x86 adds pairs of products in 16 bits: 2 * 255 * 64 is the most that fits.
WEIGHT_LIMIT = 64
# The share of the channels' spread in size that the activations' steps take; weights get the rest.
SMOOTHING = 0.6
# A channel this many times as wide as nine in ten stays in fp32. SigLIP has a few.
OUTLIER_RATIO = 12


def layer_key(weight: Floats) -> str:
    """A layer's key in the ranges. It comes from the weights, because libraries rename layers."""
    return hashlib.sha256(weight.ravel()[:256].tobytes()).hexdigest()[:12]


def int8_tensors(
    weight: Floats, bias: Floats | None, statistics: Floats
) -> dict[str, NDArray[np.generic]]:
    """The buffers of an `Int8Layer`. `statistics` has each input's low end, high end and mean."""
    low, high, mean = statistics.astype(np.float32)
    is_convolution = weight.ndim > 2
    by_input = (-1, 1, 1) if is_convolution else (-1,)
    if is_convolution:  # padding is zero, so zero must stay zero
        low = np.zeros_like(low)

    span = (high - low).clip(1e-4 * (high - low).max())
    is_outlier = (span > OUTLIER_RATIO * np.quantile(span, 0.9)) & (not is_convolution)
    regular = weight * ~is_outlier.reshape(by_input)
    span = np.where(is_outlier, np.quantile(span, 0.5, method="lower"), span)
    step = span**SMOOTHING * span.max() ** (1 - SMOOTHING) / 255
    if not is_convolution:  # spare levels go to both ends
        low = low - (255 * step - span) / 2
    scaled = regular * step.reshape(by_input)
    of_one_output = tuple(range(1, weight.ndim))
    weight_step = np.abs(scaled).max(of_one_output, keepdims=True).clip(1e-12) / WEIGHT_LIMIT
    levels = (scaled / weight_step).round()

    def response(weights: Floats, inputs: Floats) -> Floats:
        outputs: Floats = (weights * inputs.reshape(by_input)).sum(of_one_output)
        return outputs

    # The mean input gets exactly its old output, which cancels most of the rounding error.
    correction = response(regular, mean) - response(levels * weight_step, (mean - low) / step)
    return {
        "gain": (1 / step).reshape(by_input),
        "offset": (-low / step).reshape(by_input),
        "weight": levels.astype(np.int8),
        "weight_step": weight_step,
        "bias": correction if bias is None else correction + bias,
        "outliers": np.flatnonzero(is_outlier),
        "outlier_weight": np.ascontiguousarray(weight[:, is_outlier]),
    }

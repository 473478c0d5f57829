"""A network's layers with their shapes and sizes, as a student would look them up."""

from collections.abc import Iterator

import torch
from torch import nn

from inference.classic.architectures import Classifier
from training.record import Layer


@torch.no_grad()
def layers_of(classifier: Classifier, side: int) -> tuple[Layer, ...]:
    device = next(classifier.trained.parameters()).device
    values = torch.zeros(1, side, side, 3, dtype=torch.uint8, device=device)
    layers = []
    for is_trained, part in (False, classifier.frozen), (True, classifier.trained):
        for module in _rows(part.eval()):
            values = module(values)
            layers.append(
                Layer(
                    name=_name(module),
                    output=tuple(values.shape[1:]),
                    parameters=sum(each.numel() for each in module.parameters()),
                    is_trained=is_trained,
                )
            )
    return tuple(layers)


def _rows(module: nn.Module) -> Iterator[nn.Module]:
    if type(module) is nn.Sequential:
        for child in module:
            yield from _rows(child)
    else:
        yield module


def _name(module: nn.Module) -> str:
    match module:
        case nn.Conv2d(kernel_size=(height, width), stride=(stride, _)):
            return f"Conv2d {height}x{width}, stride {stride}"
        case nn.Dropout(p=share):
            return f"Dropout {share}"
        case _:
            return type(module).__name__

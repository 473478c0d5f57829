"""Measures the activation ranges that the 8-bit path is built from. Users have no photos for it."""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from PIL import Image
from safetensors.torch import save
from torch import Tensor, nn

from core.settings import Settings, load_settings
from core.verdict import Kind
from inference.model_files.backbones import Backbone
from inference.model_files.catalogue import BY_ID
from inference.runtimes.int8_layers import Int8Layer, Layer, layers
from inference.runtimes.modules import build
from training.data.photo_sets import read_photo_set
from training.heads.training_sets import shuffled

# How many photos each of the shipped ranges was measured on.
PHOTOS = {
    "densenet-224": 200,
    "siglip-224": 128,
    "siglip-128": 64,
    "siglip-large-256": 48,
    "detr-512": 24,
}
USUAL_PHOTOS = 128
# A layer whose output 8 bits would change by more than this share stays in fp32.
TOLERATED_ERROR = 0.09
# Layers that see only a few vectors cost nothing in fp32.
MIN_VECTORS = 49
CHECKED_PHOTOS = 4


def _run(module: nn.Module, hooks: dict[Layer, partial[None]], batch: Tensor) -> None:
    handles = [layer.register_forward_hook(hook) for layer, hook in hooks.items()]
    for pixels in batch:
        module(pixels[None])
    for handle in handles:
        handle.remove()


def _vectors(layer: Layer, tensor: Tensor) -> Tensor:
    return (tensor.movedim(1, -1) if isinstance(layer, nn.Conv2d) else tensor).flatten(0, -2)


def measure(backbone: Backbone, images: Sequence[Image.Image], settings: Settings) -> None:
    module = build(backbone, settings)
    by_key = {key: layer for _, key, layer in layers(module)}
    batch = torch.stack([torch.tensor(backbone.pixels(image)) for image in images])
    seen: dict[str, list[Tensor]] = {}
    errors: dict[str, list[float]] = {}

    def observe(key: str, layer: Layer, inputs: tuple[Tensor], _: Tensor) -> None:
        x = _vectors(layer, inputs[0])
        if len(x) >= MIN_VECTORS:
            seen.setdefault(key, []).append(torch.stack([x.amin(0), x.amax(0), x.mean(0)]))

    def compare(key: str, layer: Layer, inputs: tuple[Tensor], output: Tensor) -> None:
        exact = _vectors(layer, output)
        rounded = _vectors(layer, Int8Layer(layer, ranges[key].numpy())(inputs[0]))
        error = (rounded - exact).norm(dim=1) / (exact - exact.mean(0)).norm(dim=1)
        errors.setdefault(key, []).append(float(error.median()))

    _run(module, {layer: partial(observe, key) for key, layer in by_key.items()}, batch)
    ranges = {}
    for key, rows in seen.items():
        low, high, mean = torch.stack(rows).unbind(1)
        if isinstance(by_key[key], nn.Linear) or low.min() >= 0:  # convolutions take no offset
            ranges[key] = torch.stack([low.amin(0), high.amax(0), mean.mean(0)]).half()

    _run(module, {by_key[key]: partial(compare, key) for key in ranges}, batch[:CHECKED_PHOTOS])
    kept = {
        key: ranges[key]
        for key, found in errors.items()
        if sum(found) / len(found) <= TOLERATED_ERROR
    }
    assert backbone.int8_ranges_file
    (backbone.folder / backbone.int8_ranges_file).write_bytes(save(kept))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the photo set, with people, others and scenes")
    parser.add_argument(
        "--only", nargs="+", choices=BY_ID, default=list(PHOTOS), help="the catalogue's backbones"
    )
    args, settings = parser.parse_args(), load_settings()
    photos = shuffled(read_photo_set(args.data, settings).select("train"))
    dogs, people, others = ([p for p in photos if p.kind is kind] for kind in Kind)
    scenes = [photo for photo in photos if photo.traits.is_scene]
    for backbone in map(BY_ID.__getitem__, args.only):
        if backbone.int8_ranges_file is None:
            parser.error(f"give {backbone.id} an int8_ranges_file in the catalogue")
        count = PHOTOS.get(backbone.id, USUAL_PHOTOS)
        main_part = scenes if backbone.outputs == "detections" else dogs
        chosen = main_part[: count // 2] + people[: count // 4] + others[: count // 4]
        measure(backbone, [photo.open(backbone.side) for photo in chosen], settings)


if __name__ == "__main__":
    main()

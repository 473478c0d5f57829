"""How fast the models are through `dogbot identify` and the worker, beside the classic pipeline."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
lazy import torch
lazy from torch.nn.attention import SDPBackend, sdpa_kernel
lazy from torch.utils.flop_counter import FlopCounterMode

from benchmarks.efficientnet import efficientnet_rate
from benchmarks.photos import large_files
from benchmarks.worker import worker_rate
from core.machine import core_count
from core.settings import load_settings
from dogbot.identify import MANY_FILES
from inference.loading import load_recognizer
from inference.model_files.backbones import Backbone
from inference.model_files.catalogue import BY_ID
from inference.runtimes import load_runtime
lazy from inference.runtimes.modules import build

Row = tuple[str, str]

OURS = ("default", "densenet")
# The slow pipelines get this share of the photos.
SLOW_SHARE = 5


def _identify(
    photos: Sequence[bytes], count: int, form: str = "--json", **settings: str
) -> list[float]:
    """The seconds from the start of `dogbot identify` to each of its lines."""
    variables = {f"DOGBOT_{name.upper()}": value for name, value in settings.items()}
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            Path(folder, f"{number:05}.jpg").write_bytes(photos[number % len(photos)])
        start = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-u", "-m", "dogbot", "identify", form, folder],
            env=os.environ | variables,
            stdout=subprocess.PIPE,
        ) as process:
            times = [time.perf_counter() - start for _ in process.stdout or ()]
    if process.returncode or len(times) != count + (form == "--csv"):
        raise RuntimeError(f"identify failed with {settings}")
    return times


def _identify_rate(photos: Sequence[bytes], **settings: str) -> float:
    """Leaves out start-up, by taking away a short run that loads every backbone too."""
    few = min(MANY_FILES, len(photos) // 2)
    short, whole = (_identify(photos, count, **settings)[-1] for count in (few, len(photos)))
    return (len(photos) - few) / (whole - short)


def throughput(photos: Sequence[bytes]) -> Iterator[Row]:
    few = photos[: max(2, len(photos) // SLOW_SHARE)]
    for model in OURS:  # compiles what is not cached
        _identify(photos, 1, model=model)
    classic = _identify_rate(few, model="classic")
    yield "Photos per second, classic pipeline", f"{classic:.2f}"
    efficientnet = efficientnet_rate(photos)
    yield "Photos per second, EfficientNet baseline", f"{efficientnet:.1f}"
    for model in OURS:
        rates = {
            "identify": _identify_rate(photos, model=model),
            "the worker": asyncio.run(worker_rate(photos, model=model)),
        }
        for way, rate in rates.items():
            ratios = f"{rate / classic:.1f}x classic, {rate / efficientnet:.2f}x EfficientNet"
            yield f"Photos per second, {model}, through {way}", f"{rate:.1f}: {ratios}"
    _identify(photos, MANY_FILES, model="large")
    rate = _identify_rate(photos, model="large")  # a few would hold too few doubtful dogs
    yield "Photos per second, large, through identify", f"{rate:.1f}: {rate / classic:.1f}x"
    fast, stock = (_identify_rate(few, model="default", precision=p) for p in ("auto", "full"))
    yield (
        "default against itself in eager fp32",
        f"{fast:.1f} against {stock:.1f}: {fast / stock:.1f}x",
    )


def starts(photos: Sequence[bytes]) -> Iterator[Row]:
    def first_answer(model: str) -> float:
        return median(_identify(photos, 1, model=model)[0] for _ in range(3))

    classic = first_answer("classic")
    for model in OURS:
        ours = first_answer(model)
        yield (
            f"Warm start to first answer, {model}",
            f"{ours:.1f} s against {classic:.1f} s: {classic / ours:.1f}x",
        )


def many_files(photos: Sequence[bytes], counts: Sequence[int]) -> Iterator[Row]:
    """With the model that DOGBOT_MODEL chooses."""
    for count in counts:
        yield (
            f"identify --csv on {count:,} files, start included",
            f"{_identify(photos, count, '--csv')[-1]:.1f} s",
        )


def _milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def corners(photos: Sequence[bytes]) -> Iterator[Row]:
    for model in OURS:
        identify = load_recognizer(load_settings().model_copy(update={"model": model})).identify
        alone = [_milliseconds(partial(identify, [photo])) for photo in photos[:200]]
        middle, slow = np.percentile(alone, [50, 99])
        yield f"A lone photo, {model}", f"median {middle:.0f} ms, p99 {slow:.0f} ms"
        for name, file in large_files().items():
            taken = median(_milliseconds(partial(identify, [file])) for _ in range(3))
            yield f"{name}, {model}", f"{taken:.0f} ms"


def _giga_multiply_adds(backbone: Backbone) -> float:
    module = build(backbone, load_settings())
    # The counter cannot see into the processor's fused attention.
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        module(torch.zeros(1, backbone.side, backbone.side, 3))
    return float(counter.get_total_flops()) / 2e9


def arithmetic() -> Iterator[Row]:
    """Against the best rate of a large fp32 matrix product, which is close to the peak."""
    matrix = np.ones((3072, 3072), np.float32)
    peak = 3072**3 / 1e6 / min(_milliseconds(lambda: matrix @ matrix) for _ in range(5))
    yield "Processor's fp32 peak", f"{peak:.0f} billion multiply-adds a second"
    for backbone in BY_ID.values():
        work = _giga_multiply_adds(backbone)
        pictures = [np.zeros((backbone.side, backbone.side, 3), np.uint8)] * 4 * core_count()
        run = partial(load_runtime(backbone, load_settings()), pictures)
        each = min(_milliseconds(run) for _ in range(3)) / len(pictures)
        yield (
            backbone.id,
            f"{work:.2f} billion in {each:.1f} ms: {1000 * work / each / peak:.0%} of that",
        )

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock, patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from core.errors import SetupError
from inference import loading, runtimes
from inference.cascade.boxes import overlap
from inference.cascade.detector import read_detections
from inference.model_files.catalogue import (
    DENSENET,
    DENSENET_SMALL,
    DETR,
    MOBILENET,
    SIGLIP,
    SIGLIP_SMALL,
)
from inference.runtimes import (
    Engine,
    choose_engine,
    compiled,
    cuda_graphs,
    graph_cache,
    load_runtime,
)
from inference.runtimes.agreement import cosines, run_both_paths
from inference.runtimes.dynamic_batching import DynamicBatcher
from inference.runtimes.eager import TorchRuntime
from inference.runtimes.int8 import WEIGHT_LIMIT
from inference.runtimes.int8_layers import Int8Layer
from inference.runtimes.modules import build

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]


def both_ways(backbone, photos, on_cpu, device):
    images = [photo.open(backbone.side) for photo in photos]
    return run_both_paths(backbone, images, on_cpu.model_copy(update={"device": device}))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("backbone", "photo_set"),
    [
        (DENSENET, "common"),
        (DENSENET_SMALL, "common"),
        (MOBILENET, "common"),
        (SIGLIP, "rare"),
        (SIGLIP_SMALL, "same-person"),
    ],
)
def test_fast_features_agree_with_plain_torch(backbone, photo_set, device, on_cpu, test_photos):
    agreement = cosines(*both_ways(backbone, test_photos(photo_set, 8), on_cpu, device))
    assert agreement.min() > 0.96
    assert np.median(agreement) > (0.98 if backbone is SIGLIP_SMALL else 0.99)


@pytest.mark.parametrize("device", DEVICES)
def test_the_fast_detector_agrees_with_plain_torch(device, on_cpu, test_photos):
    fast, plain = both_ways(DETR, test_photos("common", 3), on_cpu, device)
    scenes = [
        (read_detections(a, DETR.classes).animals, read_detections(b, DETR.classes).animals)
        for a, b in zip(fast, plain, strict=True)
    ]
    clear = [(ours, theirs[0]) for ours, theirs in scenes if theirs and theirs[0].confidence > 0.9]
    assert clear
    assert all(overlap(ours[0].box, dog.box) > 0.85 for ours, dog in clear)


def test_the_path_for_arm_agrees_with_plain_torch(on_cpu, test_photos, tmp_path, monkeypatch):
    monkeypatch.setattr(graph_cache.platform, "machine", lambda: "aarch64")
    settings = on_cpu.model_copy(update={"cache_dir": tmp_path})
    assert cosines(*both_ways(DENSENET, test_photos("common", 2), settings, "cpu")).min() > 0.9999


@pytest.mark.parametrize(("backbone", "photo_set"), [(MOBILENET, "common"), (SIGLIP, "rare")])
def test_the_path_without_bf16_agrees_with_plain_torch(
    backbone, photo_set, on_cpu, test_photos, monkeypatch
):
    monkeypatch.setattr(compiled, "float_precision", lambda: "f32")
    agreement = cosines(*both_ways(backbone, test_photos(photo_set, 4), on_cpu, "cpu"))
    assert np.median(agreement) > (0.9999 if backbone is MOBILENET else 0.98)


@pytest.mark.parametrize("backbone", [DENSENET, MOBILENET, SIGLIP_SMALL])
def test_half_precision_agrees_with_full_even_with_no_gpu(backbone, on_cpu, test_photos):
    pictures = [backbone.pixels(test_photos("common", 1)[0].open(224))]
    half, full = (
        TorchRuntime(build(backbone, on_cpu), "cpu", half)(pictures) for half in (True, False)
    )
    assert cosines(half, full)[0] > 0.999
    assert not np.array_equal(half, full)


def test_a_picture_gets_the_same_features_alone_and_in_a_batch(on_cpu):
    pictures = list(np.random.default_rng(0).integers(0, 256, (3, 224, 224, 3), np.uint8))
    runtime = load_runtime(DENSENET, on_cpu)
    np.testing.assert_array_equal(runtime(pictures), [runtime([p])[0] for p in pictures])


class SmallMemory(nn.Module):
    def __init__(self, capacity):
        super().__init__()
        self.capacity = capacity

    def forward(self, pixels):
        if len(pixels) > self.capacity:
            raise torch.OutOfMemoryError
        return pixels.flatten(1)


def test_running_out_of_memory_makes_batches_smaller():
    pictures = [np.full((1, 1, 1), number, np.uint8) for number in range(7)]
    runtime = TorchRuntime(SmallMemory(capacity=1), "cpu", half=False)
    assert runtime(pictures).ravel().tolist() == list(range(7))
    assert runtime.batch_size == 1
    with pytest.raises(torch.OutOfMemoryError):
        TorchRuntime(SmallMemory(capacity=0), "cpu", half=False)(pictures)


def numbered(count):
    return [np.full((1, 1, 1), number, np.uint8) for number in range(count)]


@given(counts=st.lists(st.integers(1, 150), max_size=5))
def test_with_graphs_batches_have_a_few_sizes_and_give_the_same_outputs(counts):
    captured = []

    def capture(forward, pixels):
        captured.append(len(pixels))
        outputs = forward(pixels)
        return lambda: outputs.copy_(forward(pixels))  # as a graph overwrites its outputs

    runtime = TorchRuntime(SmallMemory(capacity=64), "cpu", half=False, graphs=True)
    runtime.batch_size = 64
    with patch.object(cuda_graphs, "capture", capture):
        for count in counts:
            assert runtime(numbered(count)).ravel().tolist() == list(range(count))
        runtime.warm_up(numbered(1)[0])
    assert sorted(captured) == [1, 2, 4, 8, 16, 32, 64]


class WaitsForTheDevice(nn.Module):
    def forward(self, pixels):
        return pixels.flatten(1) * bool(pixels.sum() >= 0)


@pytest.mark.parametrize("device", DEVICES)
def test_a_network_that_cannot_be_captured_runs_without_graphs(device, monkeypatch, caplog):
    if device == "cpu":
        monkeypatch.setattr(cuda_graphs, "capture", Mock(side_effect=RuntimeError("it waits")))
    runtime = TorchRuntime(WaitsForTheDevice(), device, half=False, graphs=True)
    for count in 3, 1:
        assert runtime(numbered(count)).ravel().tolist() == list(range(count))
    assert caplog.text.count("without CUDA graphs") == 1


def test_calls_that_arrive_during_a_batch_share_the_next_and_get_their_own_rows():
    sizes, may_go = [], threading.Event()

    def runtime(pictures):
        sizes.append(len(pictures))
        may_go.wait(60)
        return np.stack(pictures).reshape(-1, 1)

    batcher, pictures = DynamicBatcher(runtime), numbered(7)
    with ThreadPoolExecutor(3) as threads:
        calls = [threads.submit(batcher, pictures[:1])]
        while not sizes:
            time.sleep(0.001)
        calls += [threads.submit(batcher, part) for part in (pictures[1:3], pictures[3:])]
        while len(batcher._waiting) < 2:
            time.sleep(0.001)
        may_go.set()
    assert [call.result().ravel().tolist() for call in calls] == [[0], [1, 2], [3, 4, 5, 6]]
    assert sizes == [1, 6]


def test_a_gpu_that_goes_unused_for_want_of_torch_is_pointed_out(on_cpu, monkeypatch, caplog):
    monkeypatch.setattr(runtimes, "_uses_cuda", runtimes._uses_cuda.__wrapped__)
    monkeypatch.setattr(runtimes, "has_driver", lambda: True)
    monkeypatch.setattr("core.extras.find_spec", lambda _: None)
    assert choose_engine(on_cpu.model_copy(update={"device": "auto"})) is Engine.CPU_COMPILED
    assert "EXTRAS=torch" in caplog.text
    monkeypatch.setattr(loading, "has_driver", lambda: True)
    assert "GPU goes unused" in loading.describe(on_cpu)[-1]


@given(seed=st.integers(0, 10_000), convolution=st.booleans())
def test_an_8_bit_layer_copes_with_channels_of_very_different_sizes(seed, convolution):
    torch.manual_seed(seed)
    sizes = 10 ** torch.empty(32).uniform_(-1, 1)
    inputs = torch.randn(1, 8, 8, 32) * sizes
    layer = nn.Conv2d(32, 16, 3, padding=1) if convolution else nn.Linear(32, 16)
    layer.requires_grad_(False)
    layer.weight /= sizes.view(-1, 1, 1) if convolution else sizes
    vectors = (inputs.relu() if convolution else inputs).flatten(0, 2)
    inputs = inputs.relu().permute(0, 3, 1, 2) if convolution else inputs

    rounded = Int8Layer(
        layer, torch.stack([vectors.amin(0), vectors.amax(0), vectors.mean(0)]).numpy()
    )
    assert (rounded(inputs) - layer(inputs)).norm() < 0.08 * layer(inputs).norm()
    assert 2 * 255 * int(rounded.weight.abs().max()) == 2 * 255 * WEIGHT_LIMIT < 2**15


def test_an_outlier_channel_does_not_coarsen_the_others():
    torch.manual_seed(0)
    layer, inputs = nn.Linear(64, 16).requires_grad_(False), torch.randn(1, 100, 64)
    inputs[0, 0, 0] = 10_000
    statistics = torch.stack([inputs[0].amin(0), inputs[0].amax(0), inputs[0].mean(0)])
    errors = (Int8Layer(layer, statistics.numpy())(inputs) - layer(inputs)).norm(dim=2)
    assert (errors < 0.05 * layer(inputs).norm(dim=2)).all()


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_with_no_gpu_auto_is_the_cpu_and_cuda_is_refused(on_cpu):
    assert choose_engine(on_cpu.model_copy(update={"device": "auto"})) is Engine.CPU_COMPILED
    with pytest.raises(SetupError, match="DOGBOT_DEVICE=auto"):
        choose_engine(on_cpu.model_copy(update={"device": "cuda"}))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_gpu_that_torch_lists_but_cannot_use_is_passed_over(on_cpu, monkeypatch, caplog):
    monkeypatch.setattr(runtimes, "_uses_cuda", runtimes._uses_cuda.__wrapped__)
    monkeypatch.setattr(runtimes, "has_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_engine(on_cpu.model_copy(update={"device": "auto"})) is Engine.CPU_COMPILED
    assert "torch cannot compute on it" in caplog.text
    with pytest.raises(SetupError, match="cannot compute on it"):
        choose_engine(on_cpu.model_copy(update={"device": "cuda"}))


WATCHED_START = """
import locale, sys
encoding = locale.getencoding()
reached = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo")
    and reached.append(event))
from core.settings import Settings
from inference.loading import load_recognizer
load_recognizer(Settings(_env_file=None, model="densenet", device="cpu", precision="auto"))
assert locale.getencoding() == encoding
print(reached, [name for name in ("torch", "openvino_telemetry") if sys.modules.get(name)])
"""


@pytest.mark.usefixtures("densenet")
def test_a_warm_start_uses_no_network_no_telemetry_and_no_torch_and_keeps_the_locale():
    done = subprocess.run([sys.executable, "-c", WATCHED_START], capture_output=True, text=True)
    assert done.stdout.strip() == "[] []", done.stderr


SIGNAL_AFTER_UNLOADING = """
import signal
import numpy as np
from core.settings import Settings
from inference.model_files.catalogue import DENSENET, MOBILENET
from inference.runtimes import load_runtime
settings = Settings(_env_file=None, device="cpu", precision="auto")
first, second = (load_runtime(backbone, settings) for backbone in (MOBILENET, DENSENET))
first([np.zeros((224, 224, 3), np.uint8)])
second([np.zeros((224, 224, 3), np.uint8)])
del first, second
signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
signal.raise_signal(signal.SIGUSR1)
"""


def test_a_signal_is_handled_after_backbones_are_unloaded():
    command = [sys.executable, "-c", SIGNAL_AFTER_UNLOADING]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "handled\n"), done.stderr

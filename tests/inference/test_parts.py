import hashlib
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import load_file, save

from core.errors import SetupError, TransientError
from inference.model_files import checkpoints, parts
from inference.model_files.backbones import Download, Part

RNG = np.random.default_rng(0)
TENSORS = {name: RNG.random(50_000, np.float32) for name in ("text.a", "vision.a", "vision.b")}
WHOLE = save(TENSORS)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub on loopback, whose `content` and `cut_after` a test may change."""
    state = SimpleNamespace(content=WHOLE, cut_after=None, ranges=True, sent=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            body = state.content[start : last + 1] if state.ranges else state.content
            self.send_response(206 if state.ranges else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            state.sent += len(body[: state.cut_after])
            self.wfile.write(body[: state.cut_after])

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}/model"
        monkeypatch.setattr(checkpoints, "hf_hub_url", lambda *_, **__: state.url)
        monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path))
        threading.Thread(target=server.serve_forever).start()
        yield state
        server.shutdown()


@pytest.fixture
def download(hub):
    header, start, end = parts._layout(hub.url, "vision.")
    part, whole = (hashlib.sha256(each).hexdigest() for each in (header + WHOLE[start:end], WHOLE))
    described = Part(prefix="vision.", sha256=part, whole_sha256=whole)
    return Download(repository="a/b", revision="0" * 40, part=described)


def test_only_the_part_is_downloaded_and_it_stands_for_the_whole(hub, download, on_cpu):
    path = checkpoints.weights(download, on_cpu)
    np.testing.assert_equal(load_file(path), {k: TENSORS[k] for k in ("vision.a", "vision.b")})
    assert hub.sent < 0.7 * len(WHOLE)
    expected = {"a/b": hashlib.sha256(WHOLE).hexdigest()}
    checkpoints.verify([download], expected, on_cpu)
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    with pytest.raises(SetupError, match="Delete it"):
        checkpoints.verify([download], expected, on_cpu)


def test_a_broken_download_carries_on_from_where_it_was(hub, download, on_cpu):
    hub.cut_after = 300_000
    with pytest.raises(TransientError, match="Could not download a/b"):
        checkpoints.weights(download, on_cpu)
    assert not checkpoints.is_at_hand(download, on_cpu)
    assert len(load_file(checkpoints.weights(download, on_cpu))) == 2
    assert hub.sent < 0.7 * len(WHOLE)


def test_changed_bytes_are_refused_and_the_next_try_starts_afresh(hub, download, on_cpu):
    hub.content = WHOLE[:-1] + b"?"
    with pytest.raises(TransientError, match="WrongChecksum"):
        checkpoints.weights(download, on_cpu)
    hub.content = WHOLE
    assert len(load_file(checkpoints.weights(download, on_cpu))) == 2


def test_a_mirror_with_no_ranges_gives_the_whole_file(hub, download, on_cpu, monkeypatch):
    hub.ranges = False
    monkeypatch.setattr(checkpoints, "hf_hub_download", lambda *_, **__: "whole")
    assert checkpoints.weights(download, on_cpu).name == "whole"

import os
from argparse import Namespace

import pytest
import torch

from core.settings import Settings
from dogbot import check_device
from inference.runtimes.compiled import CompiledRuntime
from tests.dogbot.commands import dogbot


def test_it_passes_a_sound_path_and_fails_a_wrong_one(shared, monkeypatch, capsys):
    args = Namespace(photos=[shared / "formats" / "pug.heic"])
    settings = Settings(model="densenet", device="cpu")
    assert check_device.main(args, settings) == 0
    sound = CompiledRuntime.__call__
    monkeypatch.setattr(CompiledRuntime, "__call__", lambda *given: sound(*given)[:, ::-1])
    assert check_device.main(args, settings) == 1
    assert "FAIL  densenet-160" in capsys.readouterr().out


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
async def test_with_no_gpu_the_gpu_check_fails(tmp_path):
    with dogbot(tmp_path, Settings(device="cuda"), "check-device", "dog.jpg") as command:
        assert await command.status() == os.EX_CONFIG
    assert "torch finds no GPU" in command.output

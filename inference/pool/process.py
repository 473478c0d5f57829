"""One process of the pool: the whole cascade but the backbones, and so no torch."""

import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from core.logs import configure_logging
from core.machine import return_large_buffers
from core.settings import load_settings
from inference.arrays import Floats, Pixels
from inference.assembly import assemble, backbones_of, read_chosen_model
from inference.pool.channel import Answers, Array, Channel, Photos, Ready
from inference.threads import use_one_core


def _run_backbone(channel: Channel, backbone: str, pictures: Sequence[Pixels]) -> Floats:
    channel.send_array(backbone, np.stack(pictures))
    message, payload = channel.receive()
    assert isinstance(message, Array)
    return message.read(payload, np.float32)


def main(channel: Channel) -> None:
    # A service manager signals every process, and the worker needs these to finish its photos.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    settings = load_settings(None)
    configure_logging(settings)
    return_large_buffers()
    use_one_core()
    model = read_chosen_model(settings)
    runtimes = {b.id: partial(_run_backbone, channel, b.id) for b in backbones_of(model)}
    cascade = assemble(model, runtimes, settings)
    channel.send(Ready(model_id=cascade.model_id))
    while True:
        message, payload = channel.receive()
        assert isinstance(message, Photos)
        channel.send(Answers(answers=cascade.identify(message.split(payload), message.top)))


if __name__ == "__main__":
    with suppress(ConnectionError):
        main(Channel(socket.socket(fileno=int(sys.argv[1]))))

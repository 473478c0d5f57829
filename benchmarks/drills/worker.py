"""The real worker loop around a model that computes nothing, and does what a photo tells it to."""

import asyncio
import os
import re
import signal
import sys
import time
from collections.abc import Sequence

from benchmarks.chat_worker import InstantRecognizer
from core.errors import ImageFault
from core.logs import configure_logging
from core.settings import load_settings
from core.verdict import Verdict
from inference.worker import serve

KILL, HANG = b"kill the worker", b"hang the worker"


class DrillRecognizer(InstantRecognizer):
    batch_size = 8

    def __init__(self, seconds_a_photo: float) -> None:
        self._seconds = seconds_a_photo

    def identify(self, photos: Sequence[bytes], top: int = 5) -> list[Verdict | ImageFault]:
        for order in KILL, HANG:
            if order in photos:
                print(f"{order.decode()}, in a batch of {len(photos)}", flush=True)
        if KILL in photos:
            os.kill(os.getpid(), signal.SIGKILL)
        if HANG in photos:
            re.match(r"(a+)+b", "a" * 99)  # takes for ever, and holds the GIL meanwhile
        time.sleep(self._seconds * len(photos))
        return super().identify(photos, top)


if __name__ == "__main__":
    settings = load_settings(None)
    configure_logging(settings)
    asyncio.run(serve(settings, DrillRecognizer(float(sys.argv[1]))))

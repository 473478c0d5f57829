"""The real worker loop around a model that computes nothing, and does what a photo tells it to."""

import asyncio
import os
import re
import signal
import sys
import time
from collections.abc import Sequence

from core.errors import ImageFault
from core.logs import configure_logging
from core.settings import load_settings
from core.verdict import WHOLE_PHOTO, Guess, Kind, Subject, Verdict
from inference.worker import serve

KILL, HANG = b"kill the worker", b"hang the worker"

_SHARES = {"beagle": 0.9, "harrier": 0.04, "boxer": 0.03, "whippet": 0.02, "pug": 0.01}
_GUESSES = tuple(Guess(id=id_, name=id_.title(), probability=p) for id_, p in _SHARES.items())
_BEAGLE = Subject(kind=Kind.DOG, box=WHOLE_PHOTO, sure=True, breeds=_GUESSES)


class DrillRecognizer:
    model_id = "drill"
    batches_at_once = 1

    def __init__(self, seconds_a_photo: float) -> None:
        self._seconds = seconds_a_photo
        self.batch_size = 8 if seconds_a_photo else 32

    def identify(self, photos: Sequence[bytes], top: int = 5) -> list[Verdict | ImageFault]:
        for order in KILL, HANG:
            if order in photos:
                print(f"{order.decode()}, in a batch of {len(photos)}", flush=True)
        if KILL in photos:
            os.kill(os.getpid(), signal.SIGKILL)
        if HANG in photos:
            re.match(r"(a+)+b", "a" * 99)  # takes for ever, and holds the GIL meanwhile
        time.sleep(self._seconds * len(photos))
        return [Verdict(model=self.model_id, subjects=(_BEAGLE,))] * len(photos)


if __name__ == "__main__":
    settings = load_settings(None)
    configure_logging(settings)
    asyncio.run(serve(settings, DrillRecognizer(float(sys.argv[1]))))

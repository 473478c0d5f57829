"""The real worker loop with a model that takes no time, so that the bot alone is measured."""

import asyncio
from collections.abc import Sequence

from core.errors import ImageFault
from core.settings import load_settings
from core.verdict import WHOLE_PHOTO, Guess, Kind, Subject, Verdict
from inference.worker import serve

_SHARES = {"beagle": 0.9, "harrier": 0.04, "boxer": 0.03, "whippet": 0.02, "pug": 0.01}
_GUESSES = tuple(Guess(id=id_, name=id_.title(), probability=p) for id_, p in _SHARES.items())
_BEAGLE = Subject(kind=Kind.DOG, box=WHOLE_PHOTO, sure=True, breeds=_GUESSES)


class InstantRecognizer:
    model_id = "instant"
    batch_size = 32

    def identify(self, photos: Sequence[bytes], top: int = 5) -> list[Verdict | ImageFault]:
        return [Verdict(model=self.model_id, subjects=(_BEAGLE,))] * len(photos)


if __name__ == "__main__":
    asyncio.run(serve(load_settings(None), InstantRecognizer()))

"""`make bench`: every figure of docs/speed.md, each measured beside its baseline."""

import argparse
from collections.abc import Callable, Iterable

from benchmarks import chat, recognition
from benchmarks.photos import PHOTOS, mix
from core.machine import core_count
from core.settings import load_settings
from inference.runtimes import choose_engine

# Photos end at different stages, so the median of a few dozen swings widely.
CHAT_PHOTOS = 200


def main() -> None:
    parts: dict[str, Callable[[], Iterable[tuple[str, str]]]] = {
        "throughput": lambda: recognition.throughput(photos),
        "starts": lambda: recognition.starts(photos),
        "chat": lambda: chat.measure(photos[:CHAT_PHOTOS]),
        "files": lambda: recognition.many_files(photos, args.files),
        "corners": lambda: recognition.corners(photos),
        "arithmetic": recognition.arithmetic,
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--photos", type=int, default=400, help="how many; at most 480")
    parser.add_argument("--files", type=int, nargs="+", default=[1, 100], help="folder sizes")
    args = parser.parse_args()
    if not PHOTOS.is_dir():
        parser.error(f"the benchmarks need the photo set in {PHOTOS}, which is not distributed")

    photos = mix(args.photos)
    print(f"{core_count()} cores; {choose_engine(load_settings()).value}; {len(photos)} photos")
    for part in args.only:
        for name, result in parts[part]():
            print(f"{name}: {result}", flush=True)


if __name__ == "__main__":
    main()

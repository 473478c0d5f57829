"""`make check-gpu`: checks a GPU against plain torch, then times its worker, on any dog photos."""

import argparse
import asyncio
import os
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path

from benchmarks.worker import worker_rate
from core.model_labels import SHIPPED_NAMES


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("photos", nargs="+", type=Path, metavar="PHOTO")
    parser.add_argument("--models", nargs="+", default=[n for n in SHIPPED_NAMES if n != "classic"])
    parser.add_argument("--device", default="cuda", choices=("cuda", "cpu"))
    parser.add_argument("--count", type=int, default=3000, help="how many photos to time")
    args = parser.parse_args()
    photos = list(islice(cycle([path.read_bytes() for path in args.photos]), args.count))

    failed = False
    for model in args.models:
        for graphs in ("false", "true") if args.device == "cuda" else ("false",):
            settings = {"model": model, "device": args.device, "cuda_graphs": graphs}
            print(f"{model}, with DOGBOT_CUDA_GRAPHS={graphs}", flush=True)
            variables = {f"DOGBOT_{name.upper()}": value for name, value in settings.items()}
            check = [sys.executable, "-m", "dogbot", "check-device", *map(str, args.photos[:16])]
            if subprocess.run(check, env=os.environ | variables, check=False).returncode:
                failed = True
                continue
            rate = asyncio.run(worker_rate(photos, **settings))
            print(f"  {rate:.0f} photos a second, from their bytes through Redis")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

"""`dogbot check-device`: holds the device's fast path to plain torch, on the operator's photos."""

import argparse
from pathlib import Path

from core.errors import BadImageError, SetupError
from core.extras import require_torch
from core.images import decode
from core.settings import Settings
lazy from inference.assembly import read_chosen_model
lazy from inference.runtimes import Engine, choose_engine
lazy from inference.runtimes.agreement import compare

_DECODED_SIDE = 512


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", nargs="+", type=Path, metavar="PHOTO", help="a few dog photos")


def main(args: argparse.Namespace, settings: Settings) -> int:
    require_torch("This check")
    engine = choose_engine(settings)
    if engine is Engine.CPU_PLAIN or settings.model == "classic":
        raise SetupError(
            "These settings choose plain torch, so there is no fast path to check. "
            "Unset DOGBOT_PRECISION and DOGBOT_MODEL."
        )
    images = []
    for path in args.photos:
        try:
            images.append(decode(path.read_bytes(), _DECODED_SIDE))
        except (OSError, BadImageError) as error:
            raise SetupError(f"Cannot use {str(path)!r}: {error}.") from error

    print(f"{engine.value}, against plain torch on the CPU")
    failed = False
    for backbone in dict.fromkeys(read_chosen_model(settings).stages.values()):
        agree, figures = compare(backbone, images, settings)
        print(f"  {'ok' if agree else 'FAIL':4}  {backbone.id}: {figures}", flush=True)
        failed |= not agree
    return int(failed)

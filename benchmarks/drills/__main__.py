"""Runs fault drills against the sandbox, and exits with 1 if a promise is broken."""

import argparse
import asyncio
import sys
import time

from benchmarks.drills.catalogue import DRILLS, perform
from benchmarks.drills.report import CannotRunError


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.drills", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="DRILL", help=f"default: {', '.join(DRILLS)}")
    parser.add_argument("--quick", action="store_true", help="small, as in the tests")
    args = parser.parse_args()
    if unknown := set(args.names) - set(DRILLS):
        parser.error(f"no such drill: {', '.join(unknown)}")
    failed = False
    for name in args.names or DRILLS:
        started = time.monotonic()
        try:
            report = asyncio.run(perform(name, quick=args.quick))
        except CannotRunError as reason:
            print(f"{name}: NOT RUN: {reason}")
            failed = True
            continue
        verdict = "FAILED" if report.broken else "passed"
        lines = [
            f"{name}: {verdict} in {time.monotonic() - started:.0f} s",
            *(f"  {figure}: {value}" for figure, value in report.figures.items()),
            *(f"  BROKEN: {promise}" for promise in report.broken),
        ]
        print("\n".join(lines), flush=True)
        failed |= bool(report.broken)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

"""`dogbot stats`: each day's use of the bot, from counts that name nobody."""

import argparse
import asyncio
import csv
import sys
from collections import Counter
from datetime import date

from bot.storage.stats import BREED, KEPT_DAYS, Event, daily_counts
from core.errors import SetupError
from core.redis import connect
from core.settings import Settings
from dogbot.processes.private_redis import with_redis

TOP_BREEDS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--days", type=int, default=14, help="how many days, up to today in UTC")
    parser.add_argument("--csv", action="store_true", help="print CSV instead of a table")


def main(args: argparse.Namespace, settings: Settings) -> None:
    if not 1 <= args.days <= KEPT_DAYS:
        raise SetupError(f"--days should be from 1 to {KEPT_DAYS}.")
    with with_redis(settings) as reachable:
        days = asyncio.run(_counts(reachable, args.days))
    rows = [_row(day, counts) for day, counts in days.items()]
    table = [list(rows[0]), *(list(row.values()) for row in rows)]
    if args.csv:
        csv.writer(sys.stdout, lineterminator="\n").writerows(table)
        return
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for *figures, top_breeds in table:
        print("  ".join([*map(str.rjust, figures, widths[:-1], strict=True), top_breeds]).rstrip())


def _row(day: date, counts: Counter[str]) -> dict[str, str]:
    def share(event: Event) -> str:
        return f"{counts[event] / counts[Event.DOG]:.0%}" if counts[Event.DOG] else ""

    top = [(name, count) for name, count in counts.most_common() if name.startswith(BREED)]
    row: dict[str, object] = {
        "day": day,
        "users": counts[Event.NEW_USER] + counts[Event.RETURNING_USER],
        **{
            e.value: counts[e]
            for e in (Event.NEW_USER, Event.RETURNING_USER, Event.PHOTO, Event.DOG)
        },
        **{e.value: share(e) for e in (Event.SURE, Event.CONFIRMED, Event.CORRECTED)},
        **{e.value: counts[e] for e in (Event.MESSAGE, Event.NOT_UNDERSTOOD)},
        "top_breeds": ", ".join(f"{name.removeprefix(BREED)} {n}" for name, n in top[:TOP_BREEDS]),
    }
    return {name: str(value) for name, value in row.items()}


async def _counts(settings: Settings, days: int) -> dict[date, Counter[str]]:
    async with connect(settings.redis_url, settings.namespace) as redis:
        return await daily_counts(redis, settings.namespace, days)

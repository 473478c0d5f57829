"""`dogbot corrections`: how often users corrected one answer to another, as CSV."""

import argparse
import asyncio
import csv
import sys
from collections import Counter

from bot.storage.history import correction_counts
from bot.storage.records import Correction
from core.redis import connect
from core.settings import Settings
from dogbot.processes.private_redis import with_redis


def main(args: argparse.Namespace, settings: Settings) -> None:
    with with_redis(settings) as reachable:
        counts = asyncio.run(_counts(reachable))
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow([*Correction._fields, "count"])
    most_first = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    table.writerows([*correction, count] for correction, count in most_first)


async def _counts(settings: Settings) -> Counter[Correction]:
    async with connect(settings.redis_url, settings.namespace) as redis:
        return await correction_counts(redis, settings.namespace)

"""Two bots and two workers share the load, and then one of each is killed."""

import asyncio

from benchmarks.deployment import Deployment, Part, free_port, replies
from benchmarks.drills.report import Report, refused_for_speed, repeats
from bot.inbox.replay import SENDS_AT_ONCE


async def webhook_replicas(deployment: Deployment, report: Report) -> None:
    deployment.start_redis()
    ports = free_port(), free_port()
    urls = [f"http://127.0.0.1:{port}/telegram" for port in ports]
    bots = await asyncio.gather(
        *(deployment.bot(webhook_url=urls[0], webhook_port=p) for p in ports)
    )
    deployment.telegram.webhook.spread_over(*urls)
    await _share_the_load(deployment, report, bots)


async def polling_replicas(deployment: Deployment, report: Report) -> None:
    """The first to start is the one that polls, and the one that is killed."""
    deployment.start_redis()
    first = await deployment.bot()
    await deployment.telegram.bot_listening()
    await _share_the_load(deployment, report, [first, await deployment.bot()])


async def _share_the_load(deployment: Deployment, report: Report, bots: list[Part]) -> None:
    telegram = deployment.telegram
    telegram.switches.send_limits = True
    workers = await asyncio.gather(deployment.worker(0.02), deployment.worker(0.02))
    people = 12 if report.quick else 100
    users = [telegram.user() for _ in range(people)]
    singles = [user.send(deployment.photo()) for user in users * 3]
    albums = [user.send_album([deployment.photo() for _ in range(4)]) for user in users]
    for message in singles[:people]:
        assert message.update
        telegram.updates.repeat(message.update)
    await deployment.unanswered(singles)
    await telegram.all_confirmed()
    await deployment.idle(bots[0])

    report.figures["Photos"] = len(singles) + sum(map(len, albums))
    report.count("Lost", await deployment.unanswered(singles, quiet=1), 0)
    report.count(f"Repeated, with {people} updates delivered twice", repeats(singles), 0)
    whole = [sum(len(replies(item)) for item in album) == 1 for album in albums]
    report.count("Albums with one reply", sum(whole), people)
    targets = [[m.reply_to.id for m in user.chat.bot_messages if m.reply_to] for user in users]
    report.count("Chats answered in order", sum(ids == sorted(ids) for ids in targets), people)
    report.count("Sends over Telegram's limits", refused_for_speed(deployment), 0)
    handled = [int(await bot.metric('dogbot_outcomes_total{outcome="handled"}')) for bot in bots]
    report.expect("Updates handled by each bot", handled, all(handled))
    seen = [int(await worker.metric("dogbot_batch_size_sum")) for worker in workers]
    report.expect("Photos seen by each worker", seen, all(seen))
    report.count("Photos seen in all", sum(seen), len(singles) + sum(map(len, albums)))

    later = deployment.crowd(2 * people, people)
    await telegram.until(lambda: any(message.answers for message in later))
    bots[0].kill()
    workers[0].kill()
    later += deployment.crowd(people, people)
    report.count("Lost when one of each is killed", await deployment.unanswered(later), 0)
    report.expect("Repeated then", repeats(later), repeats(later) <= SENDS_AT_ONCE)

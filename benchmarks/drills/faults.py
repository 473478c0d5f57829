"""A Telegram that fails, photos that kill workers, and no worker at all."""

import asyncio
import re
from collections import Counter
from contextlib import aclosing
from dataclasses import replace

from benchmarks.deployment import STILL_WAITING, Deployment, replies
from benchmarks.drills.report import GAVE_UP, Report, apologies, refused_for_speed, repeats
from benchmarks.instant_worker import HANG, KILL
from bot.inbox.dispatcher import STILL_WAITING_SECONDS
from core.jobs import MAX_ATTEMPTS, JobQueue
from sandbox import Fault, media

_PAST_THE_TIMEOUT = 20


async def weather(deployment: Deployment, report: Report) -> None:
    """Telegram enforces its send limits, and fails in every way that it can."""
    deployment.start_redis()
    deployment.telegram.switches.send_limits = True
    bot, _ = await asyncio.gather(deployment.bot(), deployment.worker())
    photos, pause = (60, 3) if report.quick else (1000, 30)
    hang = 1 if report.quick else _PAST_THE_TIMEOUT

    def inject(fault: Fault, one_in: int) -> Fault:
        return deployment.telegram.inject(replace(fault, times=None, chance=1 / one_in))

    paused = deployment.telegram.user()
    deployment.telegram.inject(Fault("sendMessage", chat_id=paused.id, retry_after=pause))
    floods = [
        inject(Fault("sendMessage", retry_after=2), 50),
        inject(Fault("getFile", retry_after=2), 50),
    ]
    unconfirmed = [
        inject(Fault("sendMessage", delay=hang, delivered=True), 100),
        inject(Fault("sendMessage", drop=True, delivered=True), 50),
    ]
    others = [
        *(inject(Fault(on, status=502), 15) for on in ("sendMessage", "getFile", "download")),
        *(inject(Fault(on, drop=True), 30) for on in ("sendMessage", "download")),
        inject(Fault("getUpdates", status=500), 5),
        inject(Fault("download", delay=3), 30),
        inject(Fault("download", delay=hang), 100),
    ]
    sent = [paused.send(deployment.photo()), *deployment.crowd(photos - 1, people=photos // 4)]
    await deployment.telegram.all_confirmed(600)
    await deployment.idle(bot)
    lost = sum(not replies(message) for message in sent)

    report.figures["Photos"] = len(sent)
    report.figures["Faults"] = 1 + sum(f.strikes for f in (*floods, *unconfirmed, *others))
    dropped = Counter(
        (call.params["chat_id"], call.params["reply_parameters"]["message_id"])
        for call in deployment.telegram.calls("sendMessage")
        if call.dropped
    )
    # The bot cannot tell these from sends that arrived, which it must not repeat twice.
    twice = sum(not replies(m) and dropped[m.chat.id, m.id] == 2 for m in sent)
    report.figures["Lost because the send and its repeat both broke off"] = twice
    report.count("Lost otherwise", lost - twice, 0)
    report.count("Replies repeated twice", sum(len(replies(m)) > 2 for m in sent), 0)
    report.figures["Apologies"] = apologies(sent)
    in_doubt = sum(fault.strikes for fault in unconfirmed)
    report.figures["Sends that arrived but were not confirmed"] = in_doubt
    report.expect("Repeated replies", repeats(sent), repeats(sent) <= in_doubt)
    asked_for = 1 + sum(fault.strikes for fault in floods)
    report.count("Sends over Telegram's limits", refused_for_speed(deployment) - asked_for, 0)
    refused, retried, *_ = (
        call.at
        for call in deployment.telegram.calls("sendMessage")
        if call.params["chat_id"] == paused.id
    )
    waited = retried - refused
    report.expect(f"Seconds waited when asked for {pause}", round(waited, 1), waited >= pause)
    meanwhile = sum(refused < reply.at < retried for m in sent for reply in replies(m))
    report.expect("Replies to other chats meanwhile", meanwhile, report.quick or meanwhile > 0)


async def _poison(deployment: Deployment, report: Report, order: bytes) -> None:
    deployment.start_redis()
    bot, worker = await asyncio.gather(deployment.bot(), deployment.worker(0.1, photo_timeout=5))
    deployment.keep_alive(worker)
    innocent = deployment.crowd(3, people=3)
    poison = deployment.telegram.user().send(media.document(order, "dog.jpg", "image/jpeg"))
    innocent += deployment.crowd(3, people=3)
    report.count("Lost", await deployment.unanswered([poison, *innocent]), 0)
    await deployment.idle(bot)

    sizes = [int(n) for n in re.findall(rf"{order.decode()}, in a batch of (\d+)", worker.output)]
    report.expect("Batches that it was in", sizes, sizes[1:] == [1] * (MAX_ATTEMPTS - 1))
    said = [reply.text for reply in replies(poison)]
    report.expect("Apologies to its sender", len(said), said == [GAVE_UP])
    report.count("Apologies to others", apologies(innocent), 0)
    async with aclosing(JobQueue(deployment.volatile, deployment.settings.namespace)) as jobs:
        report.count("Records for the operator", len(await jobs.given_up()), 1)


async def killing_photo(deployment: Deployment, report: Report) -> None:
    await _poison(deployment, report, KILL)


async def hanging_photo(deployment: Deployment, report: Report) -> None:
    await _poison(deployment, report, HANG)


async def no_worker(deployment: Deployment, report: Report) -> None:
    """Each sender has three photos waiting, and the bot is killed after it has told them."""
    deployment.start_redis()
    bot = await deployment.bot()
    people = 3 if report.quick else 20
    sent = deployment.crowd(3 * people, people)
    firsts = sent[:people]
    waits = [(await message.answer(120)).at - message.at for message in firsts]
    report.says("/ready", await bot.readiness(), "503 No worker is alive")
    if not report.quick:
        await asyncio.sleep(2 * STILL_WAITING_SECONDS)
        bot.kill()
        bot.start()
    await deployment.worker()
    report.count("Lost", await deployment.unanswered(sent), 0)

    told = [sum(m.text == STILL_WAITING for m in first.chat.bot_messages) for first in firsts]
    report.count("Senders told exactly once", told.count(1), people)
    soonest = round(min(waits), 1)
    report.expect("Seconds until told, soonest", soonest, soonest >= STILL_WAITING_SECONDS)
    report.at_most("Seconds until told, latest", max(waits), STILL_WAITING_SECONDS + 3)


async def slow_worker(deployment: Deployment, report: Report) -> None:
    """More chats than the bot has slots wait for a worker that takes 0.2 s a photo."""
    deployment.start_redis()
    await asyncio.gather(deployment.bot(), deployment.worker(0.2))
    people = 80 if report.quick else 500
    sent = deployment.crowd(people, people)
    await deployment.telegram.all_confirmed(600)
    asked = deployment.telegram.user().send("/help")
    report.at_most("Seconds until /help is answered", (await asked.answer(600)).at - asked.at, 5)
    report.count("Lost", await deployment.unanswered(sent), 0)
    report.count("Apologies", apologies(sent), 0)
    report.figures["Downloads"] = deployment.telegram.counts["download"]

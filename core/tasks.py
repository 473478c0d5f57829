"""Background tasks and the signal to stop, for the bot and the worker alike."""

import asyncio
import signal
from collections.abc import Collection, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def stop_signal() -> Iterator[asyncio.Event]:
    """An event that SIGTERM and Ctrl-C set."""
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    signals = signal.SIGTERM, signal.SIGINT
    for number in signals:
        loop.add_signal_handler(number, stop.set)
    try:
        yield stop
    finally:
        for number in signals:
            loop.remove_signal_handler(number)


async def cancel(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Returns once the tasks have ended."""
    # A library may swallow a cancellation, so it is repeated.
    while alive := [task for task in tasks if not task.done()]:
        for task in alive:
            task.cancel()
        await asyncio.wait(alive, timeout=1)


async def race(*coroutines: Coroutine[Any, Any, object]) -> None:
    """Runs them until one returns or raises, and cancels the others."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await cancel(tasks)
    for task in done:
        task.result()


async def after(event: asyncio.Event, seconds: float) -> None:
    await event.wait()
    await asyncio.sleep(seconds)


async def best_effort(step: Coroutine[Any, Any, object]) -> None:
    """A last step that saves others some waiting, and is skipped if Redis is away."""
    await race(step, asyncio.sleep(1))

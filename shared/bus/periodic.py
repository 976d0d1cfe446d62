"""Background work that outlasts an outage or lost history: repeated jobs and timers."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import count
from math import inf
from typing import Any

from shared.bus.bus import Bus
from shared.bus.worker import ConsumerConfig
from shared.core.clock import to_ms
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.base import Timer


def next_multiple(seconds: float) -> float:
    """The next monotonic time that is a multiple of `seconds`.

    Loops with the same interval then wake together, which saves most of their idle CPU time.
    """
    return (time.monotonic() // seconds + 1) * seconds if seconds else 0


class TimerPoll:
    """Fires a bus's timers for all of its loops. While idle it knows when the next one is due."""

    def __init__(self) -> None:
        self._next_tick = 0.0
        self._read_at = self._first_due_ms = -inf

    async def fire_due(self, bus: Bus, tick: float) -> None:
        """Only the first caller in each tick does anything."""
        if self._next_tick == (next_tick := next_multiple(tick)):
            return
        self._next_tick = next_tick
        if not bus.is_unchanged_since(self._read_at):
            began, key = time.monotonic(), bus.connection.prefix + "timers"
            first = await bus.connection.call("ZRANGE", key, 0, 0, "WITHSCORES")
            self._read_at, self._first_due_ms = began, float(first[1]) if first else inf
        if self._first_due_ms <= to_ms(bus.clock()):
            await bus.fire_timers()


async def repeat(
    name: str,
    job: Callable[[], Awaitable[object]],
    seconds: float,
    consumer_config: ConsumerConfig,
    on_first: Callable[[], None] | None = None,
    *,
    aligned: bool = False,
) -> None:
    """With `aligned`, wake with the other loops of this interval, after at least half of it."""
    outages = 0
    while True:
        try:
            await job()
            outages = 0
        except Outage:  # The consume loop reports it.
            outages += 1
        except Exception:  # Other workers must keep running, and the next run may succeed.
            log.exception(f"{name} failed")
            outages = 0
        if (task := asyncio.current_task()) and task.cancelling():
            return  # On Python 3.11, the Redis client can swallow a cancellation.
        if on_first and not outages:
            on_first()
            on_first = None
        pause = next_multiple(seconds) - time.monotonic() if aligned else seconds
        pause += seconds if pause < seconds / 2 else 0
        await asyncio.sleep(consumer_config.back_off(outages) if outages else pause)


async def restart_after_loss(bus: Bus, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Run `work`, and restart it whenever history is lost. Runs until cancelled."""
    while True:
        lost = bus.watermark.next_loss if bus.watermark else asyncio.Event()
        async with asyncio.TaskGroup() as tasks:
            running = tasks.create_task(work())
            await lost.wait()
            running.cancel()


async def keep_timers_set(
    bus: Bus, timers: Callable[[datetime], Sequence[Timer]], consumer_config: ConsumerConfig
) -> None:
    """Set a schedule's next timers now, and again after each loss, which may have deleted them."""

    async def set_timers() -> None:
        due = timers(bus.clock())  # Once, so that a timer due during an outage still fires.
        for tries in count(1):
            with suppress(Outage):
                await bus.append(*due)
                return
            await asyncio.sleep(consumer_config.back_off(tries))

    await restart_after_loss(bus, set_timers)

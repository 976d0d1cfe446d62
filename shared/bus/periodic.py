"""Runs a job at intervals, backing off while Redis is unreachable."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from shared.bus.worker import ConsumerConfig
from shared.core.errors import Outage

log = structlog.get_logger()


async def repeat(
    name: str,
    job: Callable[[], Awaitable[object]],
    seconds: float,
    consumer_config: ConsumerConfig,
    on_first: Callable[[], None] | None = None,
) -> None:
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
        await asyncio.sleep(consumer_config.back_off(outages) if outages else seconds)

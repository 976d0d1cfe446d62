"""A named lease, so that only one step at a time does some work, across all replicas."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from shared.bus.step import Step
from shared.core.errors import Outage

T = TypeVar("T")

_RENEWALS_PER_LEASE = 10


async def with_lease(
    step: Step[Any], name: str, seconds: float, work: Callable[[], Awaitable[T]]
) -> T:
    """Wait for the lease, and renew it while `work` runs. If it is lost, stop and raise Outage.

    The step owns it, not the process: a replica that resumes a dead one's step has it at once.
    Any other step waits up to `seconds` for it to expire.
    """

    async def take(seconds: float) -> bool:
        script = step.bus.connection.script
        return bool(await script("take_lease", name, step.key, int(seconds * 1000)))

    pause = seconds / _RENEWALS_PER_LEASE
    while not await take(seconds):
        await asyncio.sleep(pause)
    task = asyncio.ensure_future(work())
    try:
        while not (await asyncio.wait([task], timeout=pause))[0]:
            is_ours = True
            with suppress(Outage):  # A call that is being paid for should outlast a short outage.
                is_ours = await take(seconds)
            if not is_ours:
                raise Outage(f"another replica has taken over {name}")
    finally:
        while task.cancel():  # A client library can swallow a cancellation.
            await asyncio.wait([task], timeout=1)
    # After an outage the step runs again, and another must not repeat its work meanwhile.
    if task.cancelled() or not isinstance(task.exception(), Outage):
        with suppress(Outage):  # It then expires.
            await take(0)
    return task.result()

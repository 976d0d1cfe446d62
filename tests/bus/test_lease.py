"""A named lease lets one step at a time do some work."""

import asyncio

import pytest

from shared.bus import Step
from shared.bus.lease import with_lease
from shared.core.errors import Outage


async def test_a_step_that_meets_an_outage_keeps_the_lease_for_its_retry(bus):
    """Otherwise a second study would pay again for a reply that the first has yet to share."""
    done = []

    async def fail():
        raise Outage("Redis is unreachable")

    def work_as(key, seconds=60):
        async def work():
            done.append(key)

        return with_lease(Step(bus, key=key, events=[]), "study", seconds, work)

    with pytest.raises(Outage):
        await with_lease(Step(bus, key="first", events=[]), "study", 60, fail)
    second = asyncio.create_task(work_as("second", seconds=0.5))
    await asyncio.wait([second], timeout=0.1)
    await work_as("first")
    await second

    assert done == ["first", "second"]

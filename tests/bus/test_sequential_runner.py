import asyncio
from datetime import timedelta

import pytest

from shared.bus import Worker
from shared.bus.sequential_runner import SequentialRunner
from shared.core.errors import Outage
from shared.events.base import Timer
from shared.events.bus_events import EntryDeadLettered
from tests.builders import NOW
from tests.bus.toys import Ping, Pong, answer, echo, ping
from tests.support import arrival, drained, stored


async def stepping(bus, *workers):
    runner = SequentialRunner(bus, workers)
    await runner.join()
    return runner


async def names(bus, kind=Pong):
    return [event.name for event in await stored(bus, kind)]


async def test_a_concurrent_worker_is_stepped_in_the_order_of_its_stream(bus):
    async def first_is_slowest(step):
        await asyncio.sleep(0.03 if step.event.name == "a" else 0)
        return await answer(step)

    runner = await stepping(bus, echo(first_is_slowest, concurrency=8))
    await bus.append(ping("a"), ping("b"), ping("c"))

    await runner.drain()

    assert await names(bus) == ["a", "b", "c"]


async def test_a_backlog_of_many_pages_is_drained_in_the_workers_own_batches(real_bus):
    bus, sizes = real_bus, []

    async def count(step):
        sizes.append(len(step.events))
        return []

    await bus.append(*(ping(str(n)) for n in range(2100)))
    await (await stepping(bus, echo(count, batch=500))).drain()

    assert sizes == [500, 500, 500, 500, 100]


async def test_a_timer_fires_when_the_clock_reaches_it_to_the_millisecond(bus, clock):
    runner = await stepping(bus, echo())
    due_events = [NOW + timedelta(microseconds=1000 * n + 1) for n in range(20)]
    await bus.append(*(Timer(ping(str(n), due)) for n, due in enumerate(due_events)))
    await runner.drain()

    for fired, due in enumerate(due_events):
        assert len(await names(bus)) == fired
        assert timedelta(0) <= runner.next_timer - due < timedelta(milliseconds=1)
        clock.now = runner.next_timer
        await runner.drain()

    assert runner.next_timer is None


async def test_a_step_that_fails_is_a_dead_letter_and_the_rest_go_on(bus):
    async def fail(step):
        if step.event.name == "bad":
            raise ValueError("stuck")
        return await answer(step)

    runner = await stepping(bus, echo(fail))
    await bus.append(ping("a"), ping("bad"), ping("b"))
    await runner.drain()

    [letter] = await stored(bus, EntryDeadLettered)
    assert (letter.about, await names(bus)) == ("bad", ["a", "b"])
    assert "ValueError: stuck" in letter.error


async def test_an_outage_ends_the_run_with_its_cause(bus):
    async def unreachable(step):
        raise Outage("the feed is down")

    runner = await stepping(bus, echo(unreachable))
    await bus.append(ping("a"))

    with pytest.raises(Outage, match="the feed is down"):
        await runner.drain()


async def test_workers_that_never_go_idle_end_the_run(bus):
    async def again(step):
        return [ping("again")]

    runner = await stepping(bus, Worker("loop", (Ping,), again))
    await bus.append(ping("a"))

    with pytest.raises(Outage, match="still answering each other"):
        await runner.drain()


async def test_a_live_worker_carries_on_where_the_steps_ended(bus, start):
    runner = await stepping(bus, echo())
    await bus.append(ping("stepped"))
    await runner.drain()

    await start(bus, echo())
    await bus.append(ping("live"))
    await arrival(bus, Pong, 2)
    await drained(bus)

    assert await names(bus) == ["stepped", "live"]

import asyncio
import random

import pytest

from shared.bus.history import end_cursor, follow, history
from tests.bus.toys import ping, pong
from tests.support import eventually, stored

MANY_PAGES = 2000  # History reads 500 entries of a stream at a time.


@pytest.mark.parametrize("seed", range(4))
async def test_history_follows_the_commits_across_streams_and_pages(real_bus, seed):
    bus, rng = real_bus, random.Random(seed)
    events, seen, cursor = [], [], {}
    for _ in range(3):
        kinds = rng.choices([ping, pong], [rng.random(), rng.random()], k=rng.randrange(MANY_PAGES))
        more = [kind(f"n{len(events) + i}") for i, kind in enumerate(kinds)]
        events += more
        await bus.append(*more)
        seen += [event async for page in history(bus, cursor) for event in page]

    assert seen == events
    assert await stored(bus) == events


async def test_events_committed_during_a_read_wait_for_the_next(real_bus):
    bus, early = real_bus, [ping(f"n{i}") for i in range(MANY_PAGES - 1)]
    await bus.append(*early)
    seen, cursor = [], {}

    async for page in history(bus, cursor):
        if not seen:
            await bus.append(pong("late"), ping("late"))
        seen += page

    assert seen == early
    assert [page async for page in history(bus, cursor)] == [[pong("late"), ping("late")]]


async def test_entries_added_by_hand_are_not_history(bus):
    await bus.append(ping("a"))
    key = bus.connection.prefix + "pings"
    [(_, fields)] = await bus.connection.call("XRANGE", key, "-", "+")
    await asyncio.sleep(0.002)  # Nobody types within the same millisecond.
    for copy in (["seq", "3", *fields[2:]], fields[2:], fields, ["seq", "x"], ["junk", "1"]):
        await bus.connection.call("XADD", key, "*", *copy)
    await bus.append(ping("b"), ping("c"), ping("d"))

    assert await stored(bus) == [ping("a"), ping("b"), ping("c"), ping("d")]


async def test_a_whole_page_of_entries_added_by_hand_hides_no_later_event(real_bus):
    await real_bus.append(ping("a"))
    junk = ("XADD", real_bus.connection.prefix + "pings", "*", "junk", 1)
    await real_bus.connection.calls(*[junk] * MANY_PAGES)
    await real_bus.append(pong("b"), ping("c"))

    assert await stored(real_bus) == [ping("a"), pong("b"), ping("c")]


async def test_following_gives_only_what_comes_next(real_bus, start):
    await real_bus.append(ping("old"))
    cursor, seen = await end_cursor(real_bus), []

    async def watch():
        async for event in follow(real_bus, cursor):
            seen.append(event)

    await real_bus.append(pong("a"))
    await start(watch())
    await eventually(lambda: seen)
    await real_bus.append(ping("b"), pong("c"))

    await eventually(lambda: len(seen) == 3)
    assert seen == [pong("a"), ping("b"), pong("c")]

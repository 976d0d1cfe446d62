import asyncio
from dataclasses import replace

import pytest

from shared.api.dead_letters import close_dead_letter
from shared.bus import Bus, Worker
from shared.core.errors import UserError
from shared.events.bus_events import DEAD_LETTERS_TRAIL, DeadLetterClosed, EntryDeadLettered
from shared.events.posts import Post, PromptPosted
from shared.events.whales import WhalePrompted
from shared.views.dead_letters import dead_letter_id, open_dead_letters
from shared.views.signal_state import state_of
from tests.builders import NOW, a_signal, admitted, recommended
from tests.bus.toys import TOYS, Ping, Pong, echo, ping, pong
from tests.support import QUICK, arrival, drained, eventually, rewind, stored


@pytest.fixture
async def bus(redis_url, namespace, clock):
    async with Bus(redis_url, namespace, clock, (*TOYS, DeadLetterClosed)) as bus:
        yield bus


class Flaky:
    """Pays for an answer about "bad", and then fails on it until it is fixed."""

    def __init__(self):
        self.fixed, self.calls = False, 0

    async def ask(self):
        self.calls += 1
        return "an answer"

    async def __call__(self, step):
        if step.event.name == "bad":
            await step.once("ask", self.ask, str)
            assert self.fixed
        return [pong(step.event.name)]


@pytest.fixture
async def flaky(bus, start):
    handler = Flaky()
    await bus.append(ping("before"), ping("bad"), ping("after"))
    await start(bus, echo(handler), replace(QUICK, max_failures=1))
    await arrival(bus, EntryDeadLettered)
    await eventually(lambda: floor_is_at_the_top(bus))
    return handler


async def floor_is_at_the_top(bus):
    return not await bus.connection.call("EXISTS", bus.connection.prefix + "done:pings:echo")


async def still_open(bus):
    return open_dead_letters(await bus.trail(DEAD_LETTERS_TRAIL))


async def test_a_retry_runs_once_for_one_worker_with_its_recorded_answers(bus, start, flaky):
    seen = []

    async def watch(step):
        seen.append(step.event.name)
        return ()

    await start(bus, Worker("bystander", (Ping,), watch))
    [letter], flaky.fixed = await still_open(bus), True

    asked = await asyncio.gather(*(close_dead_letter(bus, letter, retry=True) for _ in range(3)))
    await rewind(bus)
    await drained(bus)
    await eventually(lambda: floor_is_at_the_top(bus))
    await rewind(bus)
    await drained(bus)

    assert sorted(asked) == [False, False, True]
    assert [each.name for each in await stored(bus, Pong)] == ["before", "after", "bad"]
    assert seen == [each.name for each in await stored(bus, Ping)] == ["before", "bad", "after"]
    assert (await bus.trail("bad")).count(ping("bad")) == flaky.calls == 1
    assert await still_open(bus) == []


async def test_a_retry_that_fails_is_dead_lettered_again_under_the_same_id(bus, flaky):
    [first] = await still_open(bus)

    await close_dead_letter(bus, first, retry=True)
    await arrival(bus, EntryDeadLettered, 2)

    assert list(map(dead_letter_id, await still_open(bus))) == [dead_letter_id(first)]


def failure_and_retry(worker):
    step = {"at": NOW, "about": "sig_SPY", "worker": worker, "source": "", "entry_id": "1-1"}
    return EntryDeadLettered(**step, entry_type="", error=""), DeadLetterClosed(
        **step, retried=True
    )


def test_a_signal_shows_as_retried_until_it_moves_on_or_fails_again():
    letter, retry = failure_and_retry("committee")
    trail = [admitted(), letter, retry, letter, retry, recommended()]

    states = [state_of(trail[: end + 1]) for end in range(len(trail))]

    assert states == ["admitted", *["dead-lettered", "retried"] * 2, "recommended"]


@pytest.mark.parametrize("worker", ["charts", "card-editor", "auditor", "projector", "committee"])
def test_the_dead_letter_of_a_step_that_no_card_waits_for_changes_no_state(worker):
    letter, retry = failure_and_retry(worker)
    trail = [admitted(), recommended(), letter]

    assert state_of(trail) == state_of([*trail, retry]) == "recommended"


def test_a_prompt_that_is_posted_on_a_retry_is_open_again():
    prompted = WhalePrompted(at=NOW, signal=a_signal(), deadline=NOW)
    posted = PromptPosted(at=NOW, signal_id="sig_SPY", post=Post(surface="discord"))

    assert state_of([prompted, *failure_and_retry("discord-publisher"), posted]) == "prompted"


async def test_a_dismissed_dead_letter_is_never_run(bus, flaky):
    [letter], flaky.fixed = await still_open(bus), True

    assert await close_dead_letter(bus, letter, retry=False)
    assert not await close_dead_letter(bus, letter, retry=True)
    await rewind(bus)
    await drained(bus)

    assert pong("bad") not in await stored(bus, Pong)


async def test_a_dead_letter_whose_entry_has_left_redis_says_so_and_stays_open(bus, flaky):
    [letter] = await still_open(bus)
    await bus.connection.call("XTRIM", bus.connection.prefix + "pings", "MAXLEN", 1)

    with pytest.raises(UserError, match="archived or deleted"):
        await close_dead_letter(bus, letter, retry=True)

    assert await still_open(bus) == [letter]

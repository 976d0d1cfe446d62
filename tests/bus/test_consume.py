import asyncio
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from shared.bus import Bus, ConsumerConfig, Worker, consume
from shared.bus.consumer import Consumer, EntryFailures, heartbeats
from shared.core.errors import Outage
from shared.events.base import Timer
from shared.events.bus_events import AnswerRecorded, EntryDeadLettered
from tests.builders import NOW
from tests.bus.toys import TOYS, Ping, Pong, answer, echo, ping, pong
from tests.support import QUICK, arrival, drained, eventually, rewind, stop, stored


async def test_a_backlog_is_handled_in_order(bus, start):
    names = [f"n{i}" for i in range(25)]
    await bus.append(*map(ping, names))

    await start(bus, echo(batch=10))

    assert await arrival(bus, Pong, 25) == [pong(name) for name in names]


async def test_replicas_deciding_on_one_trail_never_pass_its_limit(bus, start):
    async def up_to_twenty(step):
        room = 20 - len(await step.trail("@pongs"))
        await asyncio.sleep(0.002)
        return (await answer(step))[:room]

    await bus.append(*(ping(f"n{i}") for i in range(90)))
    for _ in range(3):
        await start(bus, echo(up_to_twenty, batch=3))
    await drained(bus)

    assert len(await stored(bus, Pong)) == 20


@pytest.mark.parametrize("floor_held_down", [False, True])
async def test_a_rewind_runs_no_handler_and_adds_no_event(bus, start, floor_held_down):
    handled, rewinds = [], []

    async def handle(step):
        handled.extend(step.events)
        return await answer(step)

    async def on_rewind(_bus):
        rewinds.append(len(handled))

    if floor_held_down:
        await bus.append(ping("in another replica's hands"))
        replica = Consumer(bus, "echo", ["pings"], 60)
        await replica.join()
        await replica.read(1, 0)
    await bus.append(*(ping(f"n{i}") for i in range(12)))
    await start(bus, echo(handle, batch=5, on_rewind=on_rewind), replace(QUICK, lease=60))
    before = await arrival(bus, Pong, 12)
    marks = await bus.connection.call("SCARD", bus.connection.prefix + "done:pings:echo")

    await rewind(bus)
    await eventually(lambda: rewinds)
    await drained(bus)

    assert marks == (12 if floor_held_down else 0)
    assert rewinds == [len(handled)]
    assert (await stored(bus, Pong))[:12] == before
    assert len(handled) == len(await stored(bus, Pong)) == 12 + floor_held_down


async def test_the_floor_waits_for_slow_work_below_it(bus, start):
    go_on = asyncio.Event()

    async def handle(step):
        if step.event.name == "slow":
            await go_on.wait()
        return await answer(step)

    await bus.append(ping("a"), ping("slow"), ping("b"))
    await start(bus, echo(handle, concurrency=3))
    ids = [
        raw[0]
        for raw in await bus.connection.call("XRANGE", bus.connection.prefix + "pings", "-", "+")
    ]

    async def floor_is(entry_id):
        return (
            await bus.connection.call("GET", bus.connection.prefix + "floor:pings:echo") == entry_id
        )

    await arrival(bus, Pong, 2)
    await eventually(lambda: floor_is(ids[0]))
    go_on.set()
    await eventually(lambda: floor_is(ids[2]))

    assert await stored(bus, Pong) == [pong("a"), pong("b"), pong("slow")]
    assert not await bus.connection.call("EXISTS", bus.connection.prefix + "done:pings:echo")


async def test_a_failing_entry_is_dead_lettered_and_holds_nothing_up(bus, start):
    tries = []

    async def handle(step):
        if ping("bad") in step.events:
            tries.append(len(step.events))
            raise ValueError("no good")
        return await answer(step)

    await bus.append(ping("a"), ping("bad"), ping("b"))
    await start(bus, echo(handle, batch=10))

    [letter] = await arrival(bus, EntryDeadLettered)
    assert (await stored(bus))[3:] == [pong("a"), pong("b"), letter]
    assert letter.error == "failed 4 times: ValueError: no good"
    assert tries == [3, 1, 1, 1, 1]
    assert await bus.trail("bad") == [ping("bad"), letter]


async def test_an_entry_that_recovers_leaves_no_failure_record(bus, start):
    failures = [ValueError()] * 3

    async def handle(step):
        if failures:
            raise failures.pop()
        return await answer(step)

    await bus.append(ping("a"))
    await start(bus, echo(handle))

    assert await arrival(bus, Pong) == [pong("a")]
    assert not await bus.connection.call("EXISTS", bus.connection.prefix + "trouble:pings:echo")


async def test_an_outage_uses_up_no_attempts(bus, start):
    outages = [Outage("unreachable")] * 10

    async def handle(step):
        if outages:
            raise outages.pop()
        return await answer(step)

    await bus.append(ping("a"), ping("b"))
    await start(bus, echo(handle))

    assert await arrival(bus, Pong, 2) == [pong("a"), pong("b")]
    assert await stored(bus, EntryDeadLettered) == []


async def test_one_outage_that_fails_several_steps_does_not_pause_the_worker(bus, start):
    all_running, failed = asyncio.Barrier(4), set()

    async def handle(step):
        if step.key not in failed:
            failed.add(step.key)
            await all_running.wait()
            raise Outage("the connection was cut")
        return await answer(step)

    await bus.append(*map(ping, "abcd"))
    await start(bus, replace(echo(handle), concurrency=4), replace(QUICK, reclaim=3600))

    assert len(await arrival(bus, Pong, 4)) == 4


async def test_one_replicas_outage_does_not_keep_work_from_another(real_bus, start):
    tries = []

    async def cut_off(step):
        tries.append(step.event)
        raise Outage("no route from here")

    patient = replace(QUICK, lease=3600)
    await real_bus.append(ping("a"))
    await start(real_bus, echo(cut_off), patient)
    await eventually(lambda: tries)
    await start(real_bus, echo(), patient)

    assert await arrival(real_bus, Pong) == [pong("a")]


async def leave_with_two_dead_workers(bus, group, died_alone=()):
    dead = Consumer(bus, group, ["pings"], 0)
    await dead.join()
    [batch] = await dead.read(1, 0)
    await dead.claim("pings", batch.ids)
    await dead.record_failure(batch.entries[0], EntryFailures(unreturned=set(died_alone)))


async def test_a_long_job_in_isolation_does_not_hold_up_another_worker(real_bus, start):
    began, may_end, config = asyncio.Event(), asyncio.Event(), replace(QUICK, isolation=0.05)

    async def long_job(step):
        began.set()
        await may_end.wait()
        return await answer(step)

    await real_bus.append(ping("a"))
    for group in ("job", "card"):
        await leave_with_two_dead_workers(real_bus, group)
    await start(real_bus, replace(echo(long_job), group="job"), config)
    await began.wait()
    await start(real_bus, replace(echo(), group="card"), config)

    assert await arrival(real_bus, Pong) == [pong("a")]
    may_end.set()
    await arrival(real_bus, Pong, 2)


@pytest.mark.parametrize(("isolation", "died_alone"), [(5, []), (0.01, ["a third"])])
async def test_isolated_entries_of_two_workers_in_one_process_run_one_at_a_time(
    real_bus, start, isolation, died_alone
):
    """After a death in isolation there is no time limit, or both would be blamed for the next."""
    running, most = set(), []

    async def handle(step):
        running.add(step.key)
        await asyncio.sleep(0.2)
        most.append(len(running))
        running.remove(step.key)
        return await answer(step)

    await real_bus.append(ping("a"))
    for group in ("one", "two"):
        await leave_with_two_dead_workers(real_bus, group, died_alone)
        config = replace(QUICK, isolation=isolation)
        await start(real_bus, replace(echo(handle), group=group), config)

    await arrival(real_bus, Pong, 2)
    assert most == [1, 1]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (["junk", "1"], "not an event of the pings stream"),
        (["type", "pong.v1", "data", "{}"], "not an event of the pings stream"),
        (["type", "ping.v1"], "data field is missing"),
        (["type", "ping.v1", "data", '{"name":'], "malformed"),
        (["type", "ping.v1", "data", '{"name":"a"}'], "missing required field `at`"),
        (["type", "ping.v1", "data", '{"name":"a","at":"2026-03-10T15:00:00"}'], "timezone"),
        (["type", "ping.v1", "subject", b"\xff", "data", b'{"name":"\xff"}'], "malformed"),
        (["type", "ping.v1", "data", '{"x":' + "[" * 100_000], "malformed"),
        (["seq", "999", "type", "\x1b[2J"], "not an event"),
    ],
)
async def test_a_malformed_entry_is_dead_lettered_and_the_next_goes_through(
    bus, start, fields, cause
):
    await bus.connection.call("XADD", bus.connection.prefix + "pings", "*", *fields)
    await bus.append(ping("next"))

    await start(bus, echo(batch=10))

    assert await arrival(bus, Pong) == [pong("next")]
    [letter] = await stored(bus, EntryDeadLettered)
    assert cause in letter.error
    assert "\x1b" not in letter.error + letter.entry_type


async def test_an_entry_added_by_hand_runs_and_joins_its_trail(bus, start):
    data = '{"at":"2026-03-10T15:00:00Z","name":"a"}'
    await bus.connection.call(
        "XADD", bus.connection.prefix + "pings", "*", "type", "ping.v1", "data", data
    )

    await start(bus, echo())
    await start(bus, replace(echo(), group="another"))

    await arrival(bus, Pong, 2)
    assert await bus.trail("a") == [ping("a"), pong("a"), pong("a")]


async def test_a_dead_workers_entries_are_taken_over(real_bus, start):
    await real_bus.append(ping("a"), ping("b"))
    dead = Consumer(real_bus, "echo", ["pings"], QUICK.lease)
    await dead.join()
    await dead.read(10, 0)

    await start(real_bus, echo(batch=10))

    assert await arrival(real_bus, Pong, 2) == [pong("a"), pong("b")]


@pytest.mark.parametrize(("delay", "seconds", "is_held"), [(60, 0.2, True), (0.03, 20, False)])
async def test_low_priority_work_waits_for_busy_workers_but_never_starves(
    real_bus, start, delay, seconds, is_held
):
    config, handled = replace(QUICK, low_priority_delay=delay), []

    async def note(step):
        handled.append(step.event)
        return []

    await start(consume(real_bus, echo(), config))
    await start(consume(real_bus, Worker("slow", (Pong,), note, low_priority=True), config))
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not handled:
                await real_bus.append(ping("a"))
                await asyncio.sleep(0.005)

    assert await arrival(real_bus, Pong)
    assert (not handled) == is_held


def test_the_takeover_comes_within_fifteen_seconds():
    assert ConsumerConfig().lease + ConsumerConfig().reclaim < 15


async def test_slow_work_keeps_its_lease(real_bus, start):
    began = []

    async def handle(step):
        began.append(step.event)
        await asyncio.sleep(QUICK.lease * 2)
        return await answer(step)

    await real_bus.append(ping("a"))
    await start(real_bus, echo(handle, concurrency=2))
    await start(real_bus, echo(handle, concurrency=2))

    await arrival(real_bus, Pong)
    assert began == [ping("a")]


async def test_work_that_a_replica_took_over_is_cancelled(real_bus, start):
    began, cancelled = asyncio.Event(), asyncio.Event()

    async def handle(step):
        began.set()
        try:
            await asyncio.Future()
        finally:
            cancelled.set()

    await real_bus.append(ping("a"))
    await start(real_bus, echo(handle), replace(QUICK, lease=60))
    await began.wait()
    key = real_bus.connection.prefix + "pings"

    await real_bus.connection.call("XAUTOCLAIM", key, "echo", "replica", 0, "0")

    await eventually(cancelled.is_set)
    [(_, owner, _, _)] = await real_bus.connection.call("XPENDING", key, "echo", "-", "+", 10)
    assert owner == b"replica"


async def test_a_stop_finishes_quick_work_and_releases_the_rest(real_bus, start):
    began = []

    async def handle(step):
        began.append(step.event)
        await asyncio.sleep(0.1 if step.event.name == "quick" else 3600)
        return await answer(step)

    long_lease = replace(QUICK, lease=3600, grace=1)
    await real_bus.append(ping("quick"), ping("slow"))
    first = await start(real_bus, echo(handle, concurrency=2), long_lease)
    await eventually(lambda: len(began) == 2)

    await stop(first)
    assert await stored(real_bus, Pong) == [pong("quick")]
    assert await heartbeats(real_bus) == []

    await start(real_bus, echo(), long_lease)
    assert await arrival(real_bus, Pong, 2) == [pong("quick"), pong("slow")]


async def test_an_entry_that_kills_workers_is_dead_lettered_and_its_batch_is_not(
    real_bus, redis_url, namespace
):
    await real_bus.append(ping("a"), ping("poison"), ping("b"))
    deaths = -1
    child = None

    async def settled():
        nonlocal child, deaths
        if child is None or child.returncode is not None:
            deaths += 1
            child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "tests.bus.toys", redis_url, namespace),
                cwd=Path(__file__).parents[2],
            )
        return len(await stored(real_bus)) == 6

    try:
        await eventually(settled, 60)
    finally:
        child.kill()
        await child.wait()

    [letter] = await stored(real_bus, EntryDeadLettered)
    assert (letter.about, letter.error) == ("poison", "3 workers died while running it alone")
    assert await stored(real_bus, Pong) == [pong("a"), pong("b")]
    assert deaths == 5


async def test_an_external_call_is_made_once_however_often_the_step_runs(bus, start):
    calls, failures = [], [ValueError()] * 2

    async def ask():
        calls.append(1)
        return f"answer {len(calls)}"

    async def handle(step):
        await step.trail("a")
        name = await step.once("question", ask, str)
        if failures:
            raise failures.pop()
        return [pong(name)]

    await bus.append(ping("a"))
    await start(bus, echo(handle))

    assert await arrival(bus, Pong) == [pong("answer 1")]
    assert [type(event) for event in await bus.trail("a")][1:] == [AnswerRecorded]


async def test_the_same_event_added_again_makes_its_external_call_again(bus, start):
    answers = ["second", "first"]

    async def ask():
        return answers.pop()

    async def handle(step):
        return [pong(await step.once("question", ask, str))]

    await bus.append(ping("a"), ping("a"))
    await start(bus, echo(handle))

    assert await arrival(bus, Pong, 2) == [pong("first"), pong("second")]


async def test_a_running_worker_fires_timers_and_sends_heartbeats(bus, start, clock):
    await start(bus, echo())
    clock.advance(hours=1)
    await bus.append(Timer(ping("wake", at=clock())))

    assert await arrival(bus, Pong) == [pong("wake")]
    assert [beat.group for beat in await heartbeats(bus)] == ["echo"]


async def test_a_worker_outlives_the_loss_of_its_group(real_bus, start):
    await real_bus.append(ping("a"))
    await start(real_bus, echo())
    await arrival(real_bus, Pong)

    await real_bus.connection.call(
        "XGROUP", "DESTROY", real_bus.connection.prefix + "pings", "echo"
    )
    await real_bus.append(ping("b"))

    assert await arrival(real_bus, Pong, 2) == [pong("a"), pong("b")]


class Noise(Ping, frozen=True, kw_only=True, tag="noise.v1"):
    pass


class Wanted(Ping, frozen=True, kw_only=True, tag="wanted.v1"):
    pass


@pytest.mark.parametrize("replicas", [1, 3])
async def test_a_run_of_events_that_a_worker_does_not_read_takes_few_commits(
    redis_url, namespace, start, replicas
):
    commits = []

    class CountingBus(Bus):
        async def commit(self, outputs, **options):
            commits.append(outputs)
            return await super().commit(outputs, **options)

    async def handle(step):
        return [pong(step.event.name)]

    kinds = {n: Wanted if n in (0, 300, 301, 303, 899) else Noise for n in range(900)}
    async with CountingBus(redis_url, namespace, events=(*TOYS, Noise, Wanted)) as counting:
        await counting.append(*(kind(at=NOW, name=f"n{n}") for n, kind in kinds.items()))
        tasks = [await start(counting, Worker("echo", (Wanted,), handle)) for _ in range(replicas)]
        await drained(counting)
        await asyncio.gather(*map(stop, tasks))
        names = [each.name for each in await stored(counting, Pong)]

    assert (names if replicas == 1 else sorted(names)) == ["n0", "n300", "n301", "n303", "n899"]
    assert replicas > 1 or len(commits) < 25


async def test_a_worker_that_stops_before_it_has_joined_leaves_no_heartbeat(real_bus):
    consumer = Consumer(real_bus, "echo", [Ping.stream], lease_seconds=1)
    await consumer.beat()

    with suppress(Outage):
        await consumer.leave()

    assert await heartbeats(real_bus) == []

import asyncio
from datetime import timedelta

import pytest
from redis.exceptions import ResponseError

from shared.bus import Bus, Step, transact
from shared.bus.bus import Acks
from shared.bus.consumer import Consumer
from shared.core.errors import Outage
from shared.events.base import Timer
from tests.builders import NOW
from tests.bus.toys import Ping, ping, pong
from tests.fakes.redis_proxy import is_commit
from tests.support import stored


async def test_an_entry_reads_well_in_redis_cli(bus):
    await bus.append(ping("a"))

    [(_, fields)] = await bus.connection.call("XRANGE", bus.connection.prefix + "pings", "-", "+")

    assert fields == [
        *(b"seq", b"1", b"type", b"ping.v1", b"subject", b"a"),
        *(b"data", b'{"type":"ping.v1","at":"2026-03-10T15:00:00Z","name":"a"}'),
    ]


async def test_a_trail_holds_its_subjects_events_in_order_across_streams(bus):
    await bus.append(ping("a"), ping("b"), pong("a"), ping("a"))

    assert await bus.trail("a") == [ping("a"), pong("a"), ping("a")]
    assert await bus.trail("a", last=2) == [pong("a"), ping("a")]
    assert await bus.trail("@pongs") == [pong("a")]
    assert await bus.trail("nobody") == []


async def test_any_text_survives_the_commit(bus):
    odd = ping('"quoted" \\ / \x00 \n é 🐋 12345678901234567890')

    await bus.append(odd)

    assert await bus.trail(odd.name) == [odd]


async def test_nothing_commits_once_a_guarded_trail_has_grown(bus):
    await bus.append(ping("a"))

    assert not await bus.commit([pong("b"), Timer(ping("c"))], guards={"a": 0})

    await bus.fire_timers()
    assert await stored(bus) == [ping("a")]


async def test_a_done_step_commits_nothing_again_even_if_it_emitted_nothing(bus):
    step = Acks("pings", "echo", ["1-1"])

    assert await bus.commit([], steps=step)
    assert not await bus.commit([pong("a")], steps=step)
    assert not await bus.commit([pong("a")], steps=Acks("pings", "echo", ["1-0", "1-1"]))
    assert await bus.commit([pong("b")], steps=Acks("pings", "another", ["1-1"]))

    assert await stored(bus) == [pong("b")]


@pytest.mark.parametrize("damaged", ["trail:@pongs", "pongs", "timers", "trouble:pings:echo"])
async def test_a_commit_that_cannot_finish_writes_nothing(real_bus, damaged):
    connection = real_bus.connection
    await connection.call("SET", connection.prefix + damaged, "of the wrong type")

    with pytest.raises(ResponseError, match="WRONGTYPE"):
        await real_bus.commit(
            [ping("a"), pong("a"), Timer(ping("b"))], steps=Acks("pings", "echo", ["1-1"])
        )

    assert await connection.call("KEYS", connection.prefix + "*") == [
        (connection.prefix + damaged).encode()
    ]


async def test_a_commit_with_a_gap_leaves_the_entry_in_the_gap_undone(bus):
    await bus.append(ping("a"), ping("b"), ping("c"))
    consumer = Consumer(bus, "echo", ["pings"], 10)
    await consumer.join()
    [batch] = await consumer.read(10, 0)
    a, b, c = batch.ids
    rest = batch.without({b})

    await bus.commit([], steps=Acks("pings", "echo", rest.ids, rest.unbroken))
    await consumer.advance_floor("pings")

    assert await consumer.ack_completed(batch) == {a, c}


@pytest.mark.parametrize("by_hand", ["9999999999999-0", "9999999999999-77"])
async def test_an_entry_from_the_future_does_not_block_a_commit(bus, by_hand):
    await bus.connection.call("XADD", bus.connection.prefix + "pings", by_hand, "junk", "1")

    await bus.append(ping("a"))
    await bus.append(ping("b"))

    assert await stored(bus) == [ping("a"), ping("b")]


async def test_a_trail_with_an_event_of_a_newer_version_is_an_outage(
    real_bus, redis_url, namespace
):
    await real_bus.append(pong("a"))

    async with Bus(redis_url, namespace, events=[Ping]) as older:
        with pytest.raises(Outage, match="newer version"):
            await older.trail("a")


async def test_replicas_that_both_make_a_call_both_get_the_first_answer(bus):
    both_calling = asyncio.Barrier(2)

    def call(answer):
        async def ask():
            await both_calling.wait()
            return answer

        return Step(bus, "echo/pings/1-1", [ping("a")]).once("question", ask, str)

    first, second = await asyncio.gather(call("mine"), call("no, mine"))

    assert first == second
    assert len(await stored(bus)) == 1


async def test_an_entry_that_one_replica_has_just_claimed_is_not_taken_by_another(real_bus):
    await real_bus.append(ping("a"))
    dead, first, second = (Consumer(real_bus, "echo", ["pings"], 60) for _ in range(3))
    await dead.join()
    [batch] = await dead.read(1, 0)
    await dead.release_lease("pings", batch.ids, 0)
    await dead.renew(batch)  # One that was already on its way changes nothing.

    claims = [await consumer.claim("pings", batch.ids) for consumer in (first, second)]

    assert [claim.ids for claim in claims] == [batch.ids, []]


async def test_a_timer_that_another_process_has_just_fired_is_not_fired_again(proxy, proxied_bus):
    await proxied_bus.append(Timer(ping("wake")))
    both_have_seen_it, commits = asyncio.Barrier(2), []

    async def synchronise(command):
        if is_commit(command):
            commits.append(await both_have_seen_it.wait())

    proxy.intercept = synchronise
    await asyncio.gather(proxied_bus.fire_timers(), proxied_bus.fire_timers())

    assert (len(commits), await stored(proxied_bus)) == (2, [ping("wake")])


async def test_racing_decisions_never_pass_a_limit(bus):
    async def admit_up_to_five(transaction):
        return [pong("x")] if len(await transaction.trail("@pongs")) < 5 else []

    await asyncio.gather(*(transact(bus, admit_up_to_five) for _ in range(20)))

    assert len(await stored(bus)) == 5


async def test_a_timer_fires_once_by_the_injected_clock(bus, clock):
    later = ping("wake", at=NOW + timedelta(minutes=5))
    await bus.append(Timer(later), Timer(later))

    clock.advance(minutes=5, milliseconds=-1)
    await bus.fire_timers()
    assert await stored(bus) == []

    clock.advance(milliseconds=1)
    await asyncio.gather(*(bus.fire_timers() for _ in range(5)))
    assert await stored(bus) == [later]
    assert await bus.trail("wake") == [later]


async def test_an_oversized_event_is_refused_whole(bus):
    with pytest.raises(ValueError, match="1 MiB"):
        await bus.append(ping("a"), ping("x" * 2**20))

    assert await stored(bus) == []

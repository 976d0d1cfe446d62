import asyncio
import os
import sys
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from shared.bus import Bus
from shared.events.bus_events import EntryDeadLettered
from shared.events.notices import SignalExpired
from shared.events.posts import CardPosted, NoticePosted
from tests.builders import NOW, a_signal, recommended
from tests.discord_publisher.builders import a_notice
from tests.support import QUICK, FakeClock, arrival, eventually, stop, stored

PUBLISHER = """
import asyncio, os, sys
from services.discord_publisher.worker import run
from shared.bus import Bus
from shared.config.settings import settings_from
from tests.support import QUICK, FakeClock, FakeClock
settings = settings_from(os.environ)
bus = Bus(*sys.argv[1:], FakeClock())
asyncio.run(run(bus, settings, QUICK))
"""


async def assert_one_card_recorded(bus, discord):
    [event] = await arrival(bus, CardPosted)
    assert [card["id"] for card in discord.cards()] == [event.post.message_id]
    assert await stored(bus, EntryDeadLettered) == []


@pytest.mark.parametrize(
    "failure",
    [
        pytest.param(lambda discord: discord.rate_limit(times=7), id="429s"),
        pytest.param(lambda discord: discord.fail(503, times=5), id="503s"),
        pytest.param(lambda discord: discord.fail(503, stored=True), id="503 after storing"),
        pytest.param(lambda discord: discord.cut(), id="cut"),
        pytest.param(lambda discord: discord.cut(stored=True), id="cut after storing"),
    ],
)
async def test_one_card_is_posted_despite_failures(real_bus, discord, publish, failure):
    failure(discord)
    await real_bus.append(recommended(at=NOW.replace(microsecond=123_456)))

    await publish(real_bus)

    await assert_one_card_recorded(real_bus, discord)
    assert discord.deleted == []
    assert len({post["nonce"] for post in discord.posts}) == 1


async def test_a_duplicate_from_the_librarys_own_resend_is_deleted(real_bus, discord, publish):
    discord.fail(502, stored=True)
    discord.fail(503, method="DELETE")
    await real_bus.append(recommended())

    await publish(real_bus)

    await assert_one_card_recorded(real_bus, discord)
    [double] = discord.deleted
    assert int(double["id"]) > int(discord.cards()[0]["id"])


async def test_a_reply_that_never_comes_times_out(real_bus, discord, publish):
    discord.hang(stored=True)
    await real_bus.append(recommended())

    await publish(real_bus, request_seconds=0.5)

    await assert_one_card_recorded(real_bus, discord)


async def test_a_card_posted_just_before_a_crash_is_found_deep_in_history(
    real_bus, discord, publish, redis_url, namespace
):
    gate = discord.hang()
    await real_bus.append(recommended())
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-c",
        PUBLISHER,
        redis_url,
        namespace,
        cwd=Path(__file__).parents[2],
        env=os.environ | discord.env,
    )
    try:
        await eventually(lambda: discord.posts)
    finally:
        process.kill()
        await process.wait()
    for _ in range(230):
        discord.say("chatter")
    gate.set()
    await eventually(discord.cards)

    await publish(real_bus)

    await assert_one_card_recorded(real_bus, discord)
    assert len(discord.posts) == 1


@pytest.mark.parametrize("answered", [True, False])
async def test_a_stalled_replica_that_posts_late_deletes_its_own_copy(
    real_bus, discord, publish, answered
):
    gate = discord.hang()
    await real_bus.append(recommended())
    await publish(real_bus, replace(QUICK, lease=60))
    await eventually(lambda: discord.posts)
    replica = await publish(real_bus, replace(QUICK, lease=0.001, tick=60))
    await arrival(real_bus, CardPosted)
    await stop(replica)
    await real_bus.append(recommended(a_signal("QQQ"), expires_at=NOW))
    await arrival(real_bus, SignalExpired)  # So the stalled one has dropped the step it lost.

    if not answered:
        discord.fail(503, method="GET", times=2)
    gate.set()

    await eventually(lambda: discord.deleted)
    await assert_one_card_recorded(real_bus, discord)


async def test_a_stop_lets_a_post_in_flight_finish(real_bus, discord, publish):
    gate = discord.hang()
    await real_bus.append(recommended())
    publisher = await publish(real_bus, replace(QUICK, grace=10))
    await eventually(lambda: discord.posts)

    publisher.cancel()
    gate.set()
    await asyncio.wait([publisher])

    await assert_one_card_recorded(real_bus, discord)


async def test_two_replicas_post_each_card_once(real_bus, discord, publish):
    for _ in range(4):
        discord.fail(503, stored=True)
        discord.rate_limit()
        discord.cut(stored=True)
    await real_bus.append(*(recommended(a_signal(f"T{i}")) for i in range(12)))

    await publish(real_bus)
    await publish(real_bus)

    events = await arrival(real_bus, CardPosted, 12)
    assert sorted(e.post.message_id for e in events) == [card["id"] for card in discord.cards()]
    assert len({card["content"] for card in discord.cards()}) == 12


async def test_a_second_recommendation_for_a_signal_is_not_a_duplicate(real_bus, discord, publish):
    gate = discord.hang()
    await real_bus.append(recommended(), recommended(at=NOW + timedelta(seconds=1)))
    await publish(real_bus)
    await eventually(lambda: discord.posts)
    await publish(real_bus)
    await arrival(real_bus, CardPosted)

    gate.set()

    await arrival(real_bus, CardPosted, 2)
    assert len(discord.cards("sig_SPY")) == 2


async def test_the_same_event_added_again_is_posted_again(real_bus, discord, publish):
    discord.forgets_nonces = False
    await real_bus.append(recommended(), recommended())

    await publish(real_bus)

    await arrival(real_bus, CardPosted, 2)
    assert len(discord.cards()) == 2


async def test_someone_elses_copy_of_a_card_is_left_alone(real_bus, discord, publish):
    gate = discord.hang()
    await real_bus.append(recommended())
    await publish(real_bus)
    [post] = await eventually(lambda: discord.posts)

    copy = discord.say(embeds=post["embeds"])
    gate.set()

    [event] = await arrival(real_bus, CardPosted)
    assert [card["id"] for card in discord.cards()] == [copy["id"], event.post.message_id]


async def test_a_notice_is_posted_once_too(real_bus, discord, publish):
    discord.cut(stored=True)
    await real_bus.append(a_notice())

    await publish(real_bus)

    [event] = await arrival(real_bus, NoticePosted)
    assert (event.topic, [event.post.message_id]) == ("cap", [m["id"] for m in discord.messages])


@pytest.mark.parametrize("history", ["empty", "forbidden"])
async def test_without_history_a_card_goes_out_with_a_warning_and_relies_on_its_nonce(
    real_bus, discord, publish, history
):
    discord.history, discord.forgets_nonces = history, False
    discord.fail(503, stored=True)
    await real_bus.append(recommended())

    with capture_logs() as logs:
        await publish(real_bus)
        await assert_one_card_recorded(real_bus, discord)

    assert any("give the bot Read Message History" in line["event"] for line in logs)


@pytest.mark.parametrize("was_posted", [True, False])
async def test_a_card_that_expires_mid_post_is_recorded_only_if_it_was_posted(
    real_bus, redis_url, namespace, discord, publish, was_posted
):
    discord.fail(503, stored=was_posted)
    await real_bus.append(recommended())
    first = await publish(real_bus, replace(QUICK, first_retry=60, longest_retry=60, grace=0.1))
    await eventually(lambda: discord.posts)
    await stop(first)

    async with Bus(redis_url, namespace, lambda: NOW + timedelta(hours=5)) as later:
        second = await publish(later)
        [outcome] = await arrival(real_bus, (CardPosted, SignalExpired))
        await stop(second)

    assert isinstance(outcome, CardPosted if was_posted else SignalExpired)
    assert (len(discord.posts), len(discord.cards())) == (1, was_posted)


async def test_a_post_that_lands_after_its_card_was_given_up_is_deleted(
    real_bus, redis_url, namespace, discord, publish
):
    gate, clock = discord.hang(), FakeClock(NOW + timedelta(hours=5))
    await real_bus.append(recommended())
    first = await publish(real_bus, replace(QUICK, grace=0.01))
    await eventually(lambda: discord.posts)
    await stop(first)

    async with Bus(redis_url, namespace, clock) as later:
        second = await publish(later)
        await arrival(real_bus, SignalExpired)
        gate.set()
        await eventually(discord.cards)
        clock.advance(minutes=5)
        await eventually(lambda: not discord.cards())
        await stop(second)

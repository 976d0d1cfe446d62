from contextlib import aclosing
from dataclasses import replace

import pytest

from services.discord_publisher.bot.channel import Channel, MessageRefused
from services.discord_publisher.worker import run
from shared.bus import Bus, ConsumerConfig
from shared.events.bus_events import EntryDeadLettered
from shared.events.notices import SignalExpired
from shared.events.posts import CardPosted
from tests.builders import a_signal, recommended
from tests.fakes.discord import TOKEN
from tests.support import QUICK, arrival, eventually, free_port, in_background, stored


def causes(logs, event="waiting"):
    return [line["cause"] for line in logs if line["event"] == event]


@pytest.mark.parametrize(
    ("switch", "wrong", "fix"),
    [("token", "another", "DISCORD_BOT_TOKEN"), ("may_send", False, "Send Messages")],
)
async def test_a_refused_card_waits_for_the_fix_that_the_log_names(
    real_bus, discord, publish, logs, switch, wrong, fix
):
    right = getattr(discord, switch)
    setattr(discord, switch, wrong)
    await real_bus.append(recommended())
    await publish(real_bus)
    await eventually(lambda: len(discord.requests) > 5 * QUICK.max_failures)

    setattr(discord, switch, right)

    await arrival(real_bus, CardPosted)
    assert fix in causes(logs)[0]
    assert await stored(real_bus, EntryDeadLettered) == []
    assert TOKEN not in repr([logs, await stored(real_bus)])


@pytest.mark.parametrize(
    ("wrong", "fix"),
    [
        (lambda _: {"channel_id": 7}, "COMMITTEE_CHANNEL_ID"),
        (lambda _: {"token": f"{TOKEN}\nsecond line"}, "DISCORD_BOT_TOKEN"),
        (lambda discord: {"api_url": discord.url.removesuffix("/v10")}, "DISCORD_API_URL"),
        (lambda _: {"api_url": f"http://127.0.0.1:{free_port()}/api/v10"}, "unreachable"),
    ],
)
async def test_a_wrong_setting_is_logged_before_any_card_is_due(
    real_bus, discord, publish, logs, wrong, fix
):
    await publish(real_bus, **wrong(discord))

    [cause] = await eventually(lambda: causes(logs, "Discord is unavailable"))
    assert fix in cause
    assert TOKEN not in cause


async def test_a_new_cause_in_the_same_outage_is_logged_too(real_bus, discord, publish, logs):
    discord.fail(503, times=2)
    discord.fail(400, code=50008)
    await real_bus.append(recommended())

    await publish(real_bus)

    await arrival(real_bus, CardPosted)
    unreachable, wrong_channel = causes(logs, "Discord is unavailable")
    assert "503" in unreachable
    assert "COMMITTEE_CHANNEL_ID" in wrong_channel


@pytest.mark.parametrize("by_cloudflare", [False, True])
async def test_a_long_rate_limit_is_waited_out_without_requests(
    real_bus, discord, publish, by_cloudflare
):
    def to_the_channel():
        return [each for each in discord.requests if each[1].startswith("/channels")]

    waits = []

    class NoBackOff(ConsumerConfig):
        def back_off(self, tries):
            waits.append(len(to_the_channel()))
            return 0

    discord.rate_limit(600, by_cloudflare=by_cloudflare)
    await real_bus.append(recommended())

    await publish(real_bus, NoBackOff(**vars(QUICK)))

    await eventually(lambda: len(waits) > 10)
    assert len(to_the_channel()) == waits[0]
    assert len(discord.posts) == 1


async def test_a_message_that_discord_will_never_accept_does_not_delay_another(
    real_bus, discord, publish
):
    discord.fail(400, code=50035, times=QUICK.max_failures)
    await real_bus.append(recommended())
    await publish(real_bus)

    [letter] = await arrival(real_bus, EntryDeadLettered)
    await real_bus.append(recommended(a_signal("QQQ")))

    assert "Discord answered 400" in letter.error
    assert [event.signal_id for event in await arrival(real_bus, CardPosted)] == ["sig_QQQ"]


async def test_a_chart_that_discord_will_not_remove_is_not_blamed_on_the_channel(discord):
    card = discord.say("a card")
    discord.fail(400, code=50035, method="PATCH")

    async with aclosing(Channel(discord.settings)) as channel:
        with pytest.raises(MessageRefused, match="Discord answered 400"):
            await channel.keep_only(int(card["id"]), [])


async def test_a_signal_expires_even_if_discord_never_lets_the_bot_in(
    real_bus, publish, clock, logs
):
    await real_bus.append(recommended())
    await publish(real_bus, token="wrong")
    await eventually(lambda: causes(logs))

    clock.advance(hours=4)

    [expired] = await arrival(real_bus, SignalExpired)
    assert expired.stage == "discord-publisher"


async def test_it_starts_while_redis_is_unreachable(discord, settings, logs):
    async with (
        Bus(f"redis://127.0.0.1:{free_port()}") as bus,
        in_background(run(bus, replace(settings, discord=discord.settings), QUICK)) as publisher,
    ):
        cause, *_ = await eventually(lambda: causes(logs))

        assert cause.startswith("Redis is ")
        assert not publisher.done()

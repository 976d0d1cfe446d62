from dataclasses import replace

from shared.events.posts import CardPosted
from tests.builders import recommended
from tests.discord_publisher.builders import warnings_in
from tests.fakes.discord import TOKEN
from tests.support import QUICK, arrival, drained, eventually


async def test_cards_are_posted_while_the_gateway_is_down_and_it_reconnects(
    real_bus, discord, publish, logs
):
    discord.gateway_is_up = False
    await real_bus.append(recommended())
    await publish(real_bus)
    await arrival(real_bus, CardPosted)
    await eventually(lambda: discord.requests.count(("GET", "/socket")) > 2)

    discord.gateway_is_up = True

    await discord.connected()
    [warning] = warnings_in(logs)
    assert "gateway is unreachable" in warning


async def test_only_attempts_that_start_a_session_are_slowed(real_bus, discord, publish):
    discord.gateway_is_up = False

    await publish(real_bus, replace(QUICK, first_retry=0.001, longest_retry=0.03))

    # With the long back-off, this many attempts would time the test out.
    await eventually(lambda: discord.requests.count(("GET", "/socket")) > 50)
    assert discord.identified == []


async def test_a_dropped_session_is_resumed(discord, card_of):
    card = await card_of()

    await discord.disconnect()

    await discord.connected()
    assert await discord.click(card, "pass") == "Passed: SPY BEARISH."
    assert len(discord.identified) == 1


async def test_a_gateway_that_drops_every_session_is_not_tried_without_pause(
    real_bus, discord, publish, logs
):
    discord.closes_with = 4000

    await publish(real_bus, replace(QUICK, first_retry=60, longest_retry=60))

    await eventually(lambda: warnings_in(logs))
    assert discord.requests.count(("GET", "/socket")) <= 5


async def test_a_refused_token_is_not_tried_again_soon(real_bus, discord, publish, logs):
    discord.closes_with = 4004
    await publish(real_bus, replace(QUICK, first_retry=0, longest_retry=60))
    [warning] = await eventually(lambda: warnings_in(logs))

    await real_bus.append(recommended())
    await drained(real_bus)

    assert "DISCORD_BOT_TOKEN" in warning
    assert TOKEN not in warning
    assert len(discord.identified) == 1


async def test_a_custom_api_server_is_asked_for_its_gateway(real_bus, discord, publish):
    await publish(real_bus, gateway_url=None)

    await discord.connected()

    assert ("GET", "/gateway") in discord.requests


async def test_commands_that_cannot_be_registered_cost_only_a_warning(discord, card_of, logs):
    discord.may_register = False

    card = await card_of()

    [warning] = await eventually(lambda: warnings_in(logs))
    assert "slash commands were not registered" in warning
    assert await discord.click(card, "pass") == "Passed: SPY BEARISH."

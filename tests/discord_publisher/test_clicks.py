"""Buttons, through the real discord.py and the real approvals worker."""

import asyncio

from services.approvals.worker import worker as approvals
from shared.config.rules import Rules
from shared.events.decisions import DecisionMade, DecisionRefused
from shared.events.posts import CardPosted
from shared.events.requests import DecisionRequested
from tests.builders import a_signal, recommended
from tests.fakes.discord import OWNER_ID, STRANGER_ID
from tests.support import arrival, drained, eventually, stop, stored


async def test_a_button_works_after_a_restart_and_answers_in_private(bus, discord, publish, start):
    await bus.append(recommended(a_signal(id="take_a.b:c-1")))
    first = await publish(bus)
    await arrival(bus, CardPosted)
    await stop(first)
    await start(bus, approvals(Rules()))
    await publish(bus)
    await discord.connected()

    answer = await discord.click(discord.cards()[0], "take")

    [made] = await stored(bus, DecisionMade)
    [interaction] = discord.interactions.values()
    assert answer.startswith("Taken: SPY BEARISH.")
    assert interaction.is_private
    assert (made.request.signal_id, made.request.decision) == ("take_a.b:c-1", "TAKE")
    assert (made.request.by.surface, made.request.by.user_id) == ("discord", str(OWNER_ID))


async def test_a_strangers_click_is_audited_and_changes_nothing(real_bus, discord, card_of):
    card = await card_of()

    answer = await discord.click(card, "take", user_id=STRANGER_ID)

    await drained(real_bus)
    [refused] = await stored(real_bus, DecisionRefused)
    assert "not one of the users" in answer
    assert refused.request.by.user_id == str(STRANGER_ID)
    assert (await stored(real_bus, DecisionMade), discord.edits) == ([], [])


async def test_named_users_decide_in_place_of_the_owner_however_many(discord, card_of):
    card = await card_of(allowed_user_ids=tuple(range(1, 61)))

    assert "not one of the users" in await discord.click(card, "pass")
    assert await discord.click(card, "pass", user_id=60) == "Passed: SPY BEARISH."


async def test_two_replicas_store_each_racing_click_once_and_answer_it_once(
    real_bus, discord, publish, card_of
):
    card = await card_of()
    await publish(real_bus)
    await discord.connected(2)

    answers = await asyncio.gather(discord.click(card, "take"), discord.click(card, "pass"))

    await drained(real_bus)
    assert sum(answer.startswith("Already") for answer in answers) == 1
    assert [(i.callbacks, len(i.answers)) for i in discord.interactions.values()] == [(2, 1)] * 2
    assert len(await stored(real_bus, DecisionRequested)) == 2
    assert len(await stored(real_bus, DecisionMade)) == 1


async def test_editing_one_card_leaves_the_buttons_of_others_working(real_bus, discord, card_of):
    first = await card_of()
    await real_bus.append(recommended(a_signal("QQQ")))
    await discord.click(first, "pass")
    await eventually(lambda: "PASSED" in first["content"])

    [second] = await eventually(lambda: discord.cards("sig_QQQ"))

    assert (await discord.click(second, "watch")).startswith("Watching QQQ")


async def test_a_click_is_acknowledged_while_redis_hangs_and_then_reports_the_outage(
    proxy, proxied_bus, real_bus, discord, publish
):
    await real_bus.append(recommended())
    await publish(proxied_bus)
    await arrival(real_bus, CardPosted)
    await discord.connected()
    [card], gave_up = discord.cards(), asyncio.Event()

    async def hang(_):
        await gave_up.wait()
        return "LOADING Redis is loading the dataset in memory"

    proxy.intercept = hang
    click = asyncio.create_task(discord.click(card, "take"))
    await eventually(lambda: any(each.acknowledgement for each in discord.interactions.values()))
    gave_up.set()

    assert (
        await click == "Redis is unreachable, so your click may not have been recorded. Try again."
    )


async def test_a_click_that_approvals_has_not_answered_is_reported_as_recorded(
    real_bus, discord, publish
):
    await real_bus.append(recommended())
    await publish(real_bus, answer_seconds=0)
    await discord.connected()
    [card] = await eventually(discord.cards)

    assert (await discord.click(card, "take")).startswith("Your click is recorded, but approvals")
    assert len(await stored(real_bus, DecisionRequested)) == 1


async def test_a_click_on_a_card_that_the_desk_has_lost_is_refused(real_bus, discord, card_of):
    card = await card_of()
    card["components"][0]["components"][0]["custom_id"] = "take_lost"

    assert await discord.click(card, "take") == "Refused: no signal has the id lost."
    assert await stored(real_bus, DecisionRequested) == []


async def test_a_click_in_another_channel_is_left_to_the_desk_that_posts_there(
    real_bus, discord, card_of
):
    card = await card_of()
    elsewhere = asyncio.create_task(discord.click(card | {"channel_id": "7"}, "take"))
    [theirs] = await eventually(lambda: list(discord.interactions.values()))

    answer = await discord.click(card, "pass")

    await stop(elsewhere)
    assert (answer, theirs.callbacks) == ("Passed: SPY BEARISH.", 0)
    assert len(await stored(real_bus, DecisionRequested)) == 1

"""A re-evaluation in Discord and the terminal: one card, kept current, and one notice."""

import copy

import pytest
from msgspec.structs import replace

from services.approvals.worker import worker as approvals
from services.discord_publisher.bot import card_editor
from services.discord_publisher.worker import run
from shared.config.rules import Rules
from shared.events.bus_events import EntryDeadLettered
from shared.events.decisions import RevisionOrdered, RevisionRefused
from shared.events.lookups import ChartDrawn
from shared.events.posts import CardPosted, NoticePosted
from shared.events.recommendations import RevisionDropped
from tests.approvals.cards import after, click, given_up, objection, played, revised
from tests.builders import NOW, a_signal, recommended
from tests.discord_publisher.builders import PNG, enabled, shows
from tests.fakes.discord import STRANGER_ID
from tests.support import QUICK, arrival, drained, eventually, rewind, stop, stored

ANSWERS = ["Take SPY short", "Pass SPY short", "Watching SPY short"]
REEVALUATING = played(recommended(), objection())
REVISION = revised(at=after(minutes=1))


async def says(card, text):
    await eventually(lambda: text in card["embeds"][0]["description"])


async def test_an_objection_replaces_the_card_and_its_chart_and_one_notice_says_so(
    real_bus, discord, card_of, images, clock
):
    card = await card_of()
    old, new = (
        ChartDrawn(at=NOW, signal_id="sig_SPY", image=images.save(PNG + bytes(n)), revision=n)
        for n in (1, 2)
    )
    await real_bus.append(old)
    await eventually(lambda: card["attachments"])
    as_first_seen = copy.deepcopy(card)

    form = await discord.click(card, "reevaluate")
    assert (await discord.send_form(form, "CPI\nis due")).startswith("The committee will ")
    await says(card, "The committee is re-evaluating")
    assert enabled(card) == ANSWERS
    await real_bus.append(REVISION)
    await eventually(lambda: not card["attachments"])
    await real_bus.append(new)
    await drained(real_bus)
    await rewind(real_bus)
    await drained(real_bus)

    [notice] = discord.replies_to(card)
    assert form["components"][0]["component"]["max_length"] == 500
    assert discord.messages == [card, notice]
    assert card["content"] == "PASS · SPY BEARISH · MEDIUM conviction · revision 2"
    assert (discord.images(card), len(enabled(card))) == ([PNG + bytes(2)], 4)
    assert notice["content"].startswith("SPY BEARISH revision 2: the call changed from TAKE to")
    assert notice["mentions"]
    assert "Stop: was 103.00, now 102.00." in await discord.click(as_first_seen, "take")
    assert "changed just as you pressed" in await discord.click(card, "take")
    clock.advance(seconds=2)
    assert await discord.click(card, "pass") == "Passed: SPY BEARISH."


async def test_a_form_that_was_opened_before_a_restart_works_after_it(
    real_bus, discord, publish, start
):
    await real_bus.append(recommended(a_signal(id="x" * 80)))
    await start(real_bus, approvals(Rules()))
    first = await publish(real_bus)
    await arrival(real_bus, CardPosted)
    await discord.connected()
    form = await discord.click(discord.cards()[0], "reevaluate")
    await stop(first)
    await publish(real_bus)
    await discord.connected()

    await discord.send_form(form, "é" * 500)

    [order] = await stored(real_bus, RevisionOrdered)
    assert (order.request.objection, order.request.revision) == ("é" * 500, 1)


async def test_a_halted_desk_refuses_before_the_form(discord, card_of):
    card = await card_of()
    await discord.command("halt")

    assert (await discord.click(card, "reevaluate")).startswith("The desk is halted")


async def test_a_stranger_gets_no_form(real_bus, discord, card_of):
    answer = await discord.click(await card_of(), "reevaluate", user_id=STRANGER_ID)

    assert "not one of the users" in answer
    assert [each.cause for each in await stored(real_bus, RevisionRefused)] == ["not_allowed"]


@pytest.mark.parametrize("crashes", [False, True])
async def test_a_revision_that_overtakes_the_first_post_leaves_one_card(
    real_bus, discord, publish, crashes
):
    in_flight = discord.hang(stored=crashes)
    await real_bus.append(*REEVALUATING)
    first = await publish(real_bus)
    await eventually(lambda: discord.posts)
    if crashes:
        await stop(first)
    await real_bus.append(REVISION)
    await publish(real_bus)

    await arrival(real_bus, CardPosted if crashes else NoticePosted)
    in_flight.set()

    await arrival(real_bus, CardPosted)
    await drained(real_bus)
    [card] = discord.cards()
    assert card["content"].endswith("revision 2")


async def test_a_card_revised_while_the_publisher_was_down_is_posted_as_revised(
    real_bus, discord, publish
):
    await real_bus.append(*REEVALUATING, REVISION)

    await publish(real_bus)

    await arrival(real_bus, NoticePosted)
    [card] = discord.cards()
    assert discord.posts[0]["content"].startswith("PASS")
    assert len(discord.replies_to(card)) == 1


async def test_a_revision_posts_the_card_that_discord_refused(real_bus, discord, publish):
    discord.fail(400, times=QUICK.max_failures)
    await real_bus.append(*REEVALUATING)
    await publish(real_bus)
    await arrival(real_bus, EntryDeadLettered)

    await real_bus.append(REVISION)

    await arrival(real_bus, NoticePosted)
    [card] = discord.cards()
    assert card["content"].endswith("revision 2")


async def test_an_edit_in_flight_at_a_restart_does_not_bring_back_the_old_card(
    real_bus, discord, publish, clock
):
    late = discord.hang(method="PATCH")
    await real_bus.append(*REEVALUATING)
    first = await publish(real_bus)
    await arrival(real_bus, CardPosted)
    await eventually(lambda: discord.edits)
    await stop(first)
    await real_bus.append(REVISION)
    await publish(real_bus)
    await shows(card := discord.cards()[0], "revision 2")
    await drained(real_bus)
    late.set()
    await shows(card, "TAKE")

    clock.now += card_editor.REWRITE_DELAY

    await shows(card, "revision 2")


async def test_failed_and_dropped_reevaluations_are_reported_and_the_third_is_the_last(
    real_bus, discord, card_of
):
    card = await card_of()
    for count in (1, 2, 3):
        await real_bus.append(objection())
        await arrival(real_bus, RevisionOrdered, count)
        if count < 3:
            await real_bus.append(replace(given_up(), entry_id=f"{count}-1"))
            await says(card, "could not re-evaluate")
    await real_bus.append(RevisionDropped(at=NOW, signal_id="sig_SPY", revision=4, reason="late"))

    await arrival(real_bus, NoticePosted, 3)
    await drained(real_bus)
    assert enabled(card) == ANSWERS
    assert "Revision 4 was dropped: late" in str(discord.replies_to(card)[-1]["embeds"])
    await real_bus.append(click("TAKE"))
    await shows(card, "TAKEN")


async def test_a_long_answer_reaches_the_notice_with_its_last_figure(real_bus, discord, publish):
    why = "That is no argument. " * 25 + "Price went from 100.00 to 94.00."
    await real_bus.append(*REEVALUATING, revised(why=why))

    await publish(real_bus)

    await arrival(real_bus, NoticePosted)
    assert why in discord.replies_to(discord.cards()[0])[0]["embeds"][0]["description"]


async def test_the_terminal_prints_each_revision_once(real_bus, start, settings, capsys):
    await real_bus.append(*REEVALUATING, REVISION)
    await start(run(real_bus, settings, QUICK))
    await arrival(real_bus, NoticePosted)

    await real_bus.append(revised(3, "TAKE"))

    await arrival(real_bus, NoticePosted, 2)
    out = capsys.readouterr().out
    assert [out.count(f"take|pass|watch --revision {n}") for n in (2, 3)] == [1, 1]
    assert out.count("Signal ID") == 2

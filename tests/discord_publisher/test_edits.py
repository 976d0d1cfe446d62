"""A posted card follows its trail."""

from datetime import timedelta

import pytest

from services.approvals.worker import worker as approvals
from services.discord_publisher.bot import card_editor
from shared.config.rules import Rules
from shared.events.alerts import Override, WhaleEvidence
from shared.events.base import Requester
from shared.events.bus_events import EntryDeadLettered
from shared.events.decisions import DecisionMade, ReminderSent
from shared.events.lookups import ChartDrawn, PriceChecked
from shared.events.notices import SignalExpired
from shared.events.posts import CardPosted
from tests.approvals.cards import click
from tests.builders import NOW, a_signal, known, recommended
from tests.discord_publisher.builders import PNG, enabled, shows, warnings_in
from tests.support import arrival, drained, eventually, stop, stored

CHART = PNG + b"chart"
NICK = Requester(surface="cli", user_id="nick")


@pytest.fixture
def chart(images):
    return ChartDrawn(at=NOW, signal_id="sig_SPY", image=images.save(CHART))


async def test_a_take_made_elsewhere_is_shown_with_its_recheck(real_bus, discord, card_of, clock):
    card = await card_of()
    [before] = card["embeds"]
    clock.advance(hours=1)
    take = click("TAKE", at=clock(), by=NICK)
    price = PriceChecked(
        at=clock(), signal_id="sig_SPY", request_id=take.request_id, quote=known(104.0, at=clock())
    )

    await real_bus.append(take, price)

    await shows(card, "TAKEN")
    [after] = card["embeds"]
    assert card["content"] == (
        "✅ TAKEN · SPY BEARISH · by nick on the command line, Tue Mar 10 12:00 ET"
    )
    assert "WARNING: price is already through the stop of 103.00." in after["description"]
    assert "up 4% from 100.00" in after["description"]
    assert "**Committee: TAKE · SPY BEARISH" in after["description"]
    assert (after["footer"], after["timestamp"]) == (before["footer"], before["timestamp"])
    assert enabled(card) == []


async def test_a_watched_card_keeps_take_and_pass_until_it_expires(real_bus, card_of, clock):
    card = await card_of()

    await real_bus.append(click("WATCHING"))
    await shows(card, "👀 WATCHING")
    assert enabled(card) == ["Take SPY short", "Pass SPY short", "Re-evaluate"]

    clock.advance(hours=4)
    await shows(card, "⌛ EXPIRED · SPY BEARISH · Tue Mar 10 15:00 ET")
    assert enabled(card) == []


async def test_an_edit_pings_nobody_whatever_the_decider_is_called(real_bus, discord, card_of):
    card = await card_of()
    by = Requester(surface="cli", user_id="1", name="@everyone <@7> **x**")

    await real_bus.append(click("PASS", by=by))

    await shows(card, "PASSED")
    assert r"\*\*x\*\*" in card["content"]
    assert [edit["allowed_mentions"] for edit in discord.edits] == [{"parse": []}]


async def test_an_edit_that_lands_after_a_newer_one_is_corrected(
    real_bus, discord, publish, start, monkeypatch
):
    monkeypatch.setattr(card_editor, "STEPS_AT_ONCE", 1)  # So the replica makes the newer edit.
    late = discord.hang(method="PATCH")
    await real_bus.append(recommended())
    await start(real_bus, approvals(Rules()))
    for _ in range(2):
        await publish(real_bus)
    await arrival(real_bus, CardPosted)
    await drained(real_bus)
    await real_bus.append(click("WATCHING"))
    await eventually(lambda: discord.edits)
    await real_bus.append(click("PASS"))
    await shows(card := discord.cards()[0], "PASSED")

    late.set()

    await drained(real_bus)
    assert "PASSED" in card["content"]
    assert len(discord.edits) == 3


async def test_an_edit_in_flight_at_a_restart_does_not_overwrite_the_outcome(
    real_bus, discord, publish, start, clock
):
    await real_bus.append(recommended())
    await start(real_bus, approvals(Rules()))
    publisher = await publish(real_bus)
    await arrival(real_bus, CardPosted)
    await drained(real_bus)
    late = discord.hang(method="PATCH")
    await real_bus.append(click("WATCHING"))
    await eventually(lambda: discord.edits)
    await stop(publisher)
    await publish(real_bus)
    await real_bus.append(click("TAKE"))
    await shows(card := discord.cards()[0], "TAKEN")
    await drained(real_bus)
    late.set()
    await shows(card, "WATCHING")

    clock.now += card_editor.REWRITE_DELAY

    await shows(card, "TAKEN")


async def test_a_card_found_after_a_crash_was_shown_when_it_was_posted(
    real_bus, discord, publish, clock
):
    discord.hang(stored=True)
    await real_bus.append(recommended())
    publisher = await publish(real_bus)
    await eventually(discord.cards)
    await stop(publisher)
    clock.advance(minutes=20)

    await publish(real_bus)

    assert [each.at for each in await arrival(real_bus, CardPosted)] == [NOW]


async def test_a_reminder_of_a_card_that_has_closed_since_is_dropped(
    real_bus, discord, publish, start, clock
):
    await real_bus.append(recommended(), click("WATCHING"))
    await start(real_bus, approvals(Rules()))
    await arrival(real_bus, DecisionMade)
    clock.advance(hours=2)
    await arrival(real_bus, ReminderSent)
    await real_bus.append(click("PASS", at=clock()))
    await arrival(real_bus, DecisionMade, 2)

    await publish(real_bus)

    await arrival(real_bus, CardPosted)
    await drained(real_bus)
    assert discord.messages == discord.cards()


async def test_a_card_decided_before_it_is_posted_is_posted_decided_and_silent(
    real_bus, discord, publish, start
):
    await real_bus.append(recommended(), click("TAKE"))
    await start(real_bus, approvals(Rules()))
    await arrival(real_bus, DecisionMade)

    await publish(real_bus)

    await arrival(real_bus, CardPosted)
    assert discord.posts[0]["content"].startswith("✅ TAKEN")
    assert discord.posts[0]["allowed_mentions"]["users"] == []


@pytest.mark.parametrize("approvals_is_up", [True, False])
async def test_a_card_answered_in_time_and_never_posted_did_not_expire_unseen(
    real_bus, discord, publish, start, clock, approvals_is_up
):
    await real_bus.append(recommended(), click("TAKE"), recommended(a_signal("QQQ")))
    if approvals_is_up:
        await start(real_bus, approvals(Rules()))
        await arrival(real_bus, DecisionMade)
    clock.advance(hours=5)

    await publish(real_bus)

    assert [each.signal.id for each in await arrival(real_bus, SignalExpired)] == ["sig_QQQ"]


async def test_a_whales_screenshot_and_the_chart_are_shown_and_stay_after_the_outcome(
    real_bus, discord, card_of, images, chart
):
    whale = WhaleEvidence(
        alert_id="w1",
        fired_at=NOW - timedelta(minutes=12),
        confirmed_at=NOW,
        image=images.save(PNG),
        description="Put sweeps",
    )
    card = await card_of(recommended(a_signal(whale=whale)))
    await real_bus.append(chart)
    await drained(real_bus)
    assert card["mentions"], "a picture must not remove the ping"

    await real_bus.append(click("PASS"))

    await shows(card, "PASSED")
    assert discord.images(card) == [PNG, CHART]
    full = str((await discord.full_card(card))["embeds"])
    assert "12m old" in full
    assert sum("attachments" in edit for edit in discord.edits) == 2
    assert "**Confirmed:** 12m later, Tue Mar 10 11:00 ET" in full
    assert "**Screenshot:** Put sweeps" in full


async def test_a_slow_upload_delays_no_card_and_undoes_no_outcome(
    real_bus, discord, card_of, chart
):
    slow = discord.hang(method="UPLOAD")
    card = await card_of()
    await real_bus.append(chart)
    await eventually(lambda: discord.edits)

    await real_bus.append(recommended(a_signal("QQQ")), click("PASS"))

    await arrival(real_bus, CardPosted, 2)
    await shows(card, "PASSED")
    slow.set()
    await drained(real_bus)
    assert (discord.images(card), "PASSED" in card["content"]) == ([CHART], True)


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (lambda discord, _: setattr(discord, "may_attach", False), "Attach Files"),
        (lambda discord, _: setattr(discord, "max_upload_bytes", 1), "too large"),
        (lambda discord, _: discord.fail(503, method="UPLOAD", times=99), "keeps failing"),
        (lambda _, folder: next(folder.glob("images/*")).unlink(), "data folder"),
    ],
)
async def test_a_chart_that_cannot_be_shown_does_not_block_the_outcome(
    real_bus, discord, card_of, chart, settings, logs, failure, cause
):
    failure(discord, settings.data_dir)
    card = await card_of()

    await real_bus.append(chart, click("PASS"))

    await shows(card, "PASSED")
    await drained(real_bus)
    assert any(cause in warning for warning in warnings_in(logs))
    assert await stored(real_bus, EntryDeadLettered) == []


async def test_a_deleted_card_is_left_deleted(real_bus, discord, card_of, chart, logs):
    discord.messages.remove(await card_of())

    await real_bus.append(chart, click("PASS"))

    await arrival(real_bus, DecisionMade)
    await drained(real_bus)
    assert (discord.messages, warnings_in(logs)) == ([], [])


async def test_a_card_of_an_earlier_bot_does_not_delay_another_edit(real_bus, discord, card_of):
    await card_of()
    discord.fail(403, code=50005, method="PATCH")

    await real_bus.append(click("PASS"))

    await arrival(real_bus, DecisionMade)
    await drained(real_bus)
    assert len(discord.edits) == 1


async def test_an_override_says_so_and_an_open_card_is_not_edited(real_bus, discord, card_of):
    card = await card_of(recommended(a_signal(override=Override(by=NICK))))

    await drained(real_bus)

    expected = "Your review skipped the gates"
    assert expected in card["embeds"][0]["description"]
    assert discord.edits == []

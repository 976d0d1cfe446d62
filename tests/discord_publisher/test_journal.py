"""Recording fills in Discord: the slash commands, a Take's form and a notice's."""

import asyncio
from decimal import Decimal

import pytest

from services.discord_publisher.bot import interactions
from services.discord_publisher.bot.journal_actions import RECORDS_ONCE
from shared.events.journal import JournalChanged
from shared.events.notices import TradeNotice
from shared.render.notice_card import notice_card
from shared.store.journal import read_journal
from tests.builders import received
from tests.discord_publisher.builders import a_notice, as_read, shows
from tests.fakes.discord import STRANGER_ID
from tests.option_cards import option_card
from tests.support import eventually, stored

CALL = "SPY260320C00600000"


def boxes(form):
    shown = (label["component"] for label in form["components"] if "component" in label)
    return {box["custom_id"]: box["value"] for box in shown if "value" in box}


def about(trade_id, **fields):
    trade = TradeNotice(kind="stop", key="stop", trade_id=trade_id)
    return a_notice("At its stop.", "SPY", "trade", trade=trade, **fields)


@pytest.fixture
def notice_about(real_bus, discord):
    async def notice_about(trade):
        await real_bus.append(about(trade.id))
        return await eventually(
            lambda: next((m for m in discord.messages if f"exit_{trade.id}" in str(m)), None)
        )

    return notice_about


async def test_fills_are_entered_listed_corrected_and_removed(real_bus, discord, publish):
    await publish(real_bus)
    await discord.connected()

    await discord.command("buy", symbol="spy 3/20/26 600c", quantity="2", price="$4")
    await discord.command("sell", symbol=CALL, quantity="1", price="6")
    await discord.command("buy", symbol="f", quantity="1,000", price="10.10", fees="1")
    assert "Your stop is 9.50." in await discord.command("stop", trade="F", price="9.5")
    listed = as_read(await discord.command("trades"))
    assert "+1,000 F at 10.10" in listed
    assert "+1 SPY 20 Mar 2026 600 call at 4.00" in listed

    closed = await discord.command("sell", symbol=CALL, quantity="1", price="3")
    assert "is closed. Realised +$100" in closed
    *_, bought, last = (await read_journal(real_bus)).fills
    assert last in await discord.command("trades", trade="spy")
    assert "Realised +$150" in await discord.command("correct", fill=last, price="3.50")
    await discord.command("remove", fills=bought)
    assert await discord.command("trades") == "The journal has no open trade."
    assert all(each.is_private for each in discord.interactions.values())


async def test_strangers_and_bad_input_record_nothing(real_bus, discord, card_of):
    await real_bus.append(received())
    card = await card_of(option_card())
    await discord.click(card, "take")
    await shows(card, "TAKEN")
    form = await discord.click(card, "fill")
    fill = {"symbol": "SPY", "quantity": "1", "price": "1"}

    for refusal in (
        await discord.command("buy", STRANGER_ID, **fill),
        await discord.command("trades", STRANGER_ID),
        await discord.click(card, "fill", STRANGER_ID),
        await discord.send_form(form, user_id=STRANGER_ID),
    ):
        assert "you are not one of the users" in refusal
    assert "must be from 0" in await discord.command("sell", **fill | {"quantity": "-1"})
    assert "for a debit, not a credit" in await discord.send_form(form, price="-0.85")
    assert "'\\*\\*@\u200beveryone\\*\\*'" in await discord.send_form(form, legs="**@everyone**")
    assert await stored(real_bus, JournalChanged) == []
    assert "no longer counts in the book" in await discord.command("unfilled", card="sig_SPY")


async def test_a_credit_spread_goes_from_its_take_to_its_exit_on_any_replica(
    real_bus, discord, card_of, publish, notice_about
):
    await real_bus.append(received())
    card = await card_of(option_card())
    await discord.click(await discord.full_card(card), "takec3")
    await shows(card, "TAKEN")
    await publish(real_bus)  # A replica, which never saw the card.
    await discord.connected(2)

    form = await discord.click(card, "fill")
    assert boxes(form) == {
        "legs": "buy SPY 20 Mar 2026 598 put\nsell SPY 20 Mar 2026 600 put",
        "size": "2",
        "price": "0.90 credit",
    }
    await asyncio.gather(*(discord.send_form(form, size="1", price="0.95") for _ in range(2)))
    again = await discord.send_form(form)
    assert again.startswith(RECORDS_ONCE)
    assert "Sold 1 SPY 20 Mar 2026 600 put" in again
    rest = await discord.click(card, "fill")
    assert boxes(rest)["size"] == "1"
    await discord.send_form(rest, fees="1.30")
    [trade] = (journal := await read_journal(real_bus)).trades
    assert (trade.signal_id, journal.cash_usd) == ("sig_SPY", Decimal("183.70"))

    notice = await notice_about(trade)
    form = await discord.click(notice, "exit")
    assert boxes(form) == {"size": "2"}
    assert "buy SPY 20 Mar 2026 600 put" in form["components"][0]["content"]
    assert "has only 2 open" in await discord.send_form(form, size="3", price="0.40")
    assert "is closed. Realised +$10" in await discord.send_form(form, price="0.40")
    assert (await read_journal(real_bus)).cash_usd == Decimal("103.70")
    assert "is already closed" in await discord.click(notice, "exit")


async def test_a_form_that_is_not_ready_in_time_is_still_answered(
    real_bus, discord, publish, notice_about, monkeypatch
):
    await publish(real_bus)
    await discord.connected()
    await discord.command("buy", symbol="SPY", quantity="1", price="600")
    notice = await notice_about((await read_journal(real_bus)).trades[0])
    monkeypatch.setattr(interactions, "_FORM_SECONDS", 0)

    assert "Press the button again" in await discord.click(notice, "exit")


def test_a_take_with_no_fill_is_offered_its_entry_and_a_files_position_nothing():
    assert notice_card(about("sig_1", signal_id="sig_1")).fill_offer == ("fill", "sig_1")
    assert notice_card(about("file:SPY")).fill_offer is None

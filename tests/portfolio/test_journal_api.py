"""The journal's commands, through the API that every surface calls."""

import asyncio
from datetime import timedelta

import pytest

from shared.api.fills import record_fill
from shared.api.journal import (
    LegEntry,
    close_trade,
    correct_fill,
    end_option,
    move_stop,
    note_trade,
    record_fills,
    record_split,
    remove_fills,
    suggested_fills,
)
from shared.api.requests import Caller
from shared.bus import Bus
from shared.core.errors import UserError
from shared.events.alerts import Override
from shared.events.base import Requester
from shared.events.outcomes import FillRecorded
from shared.store.journal import read_journal
from tests.builders import NOW, a_signal, received, recommended
from tests.context.cards import decided
from tests.option_cards import option_card

CALL, HIGHER = "AAPL280121C00250000", "AAPL280121C00260000"


def trader():
    return Caller(Requester(surface="cli", user_id="trader"))


async def fill(bus, quantity, price, symbol=CALL, **more):
    return await record_fills(bus, trader(), [LegEntry(symbol, quantity, price)], **more)


async def test_selling_one_at_6_and_one_at_3_after_buying_both_at_4_makes_100(bus):
    await fill(bus, 2, "4")
    await fill(bus, -1, "6")
    recorded = await fill(bus, -1, "3")

    [trade] = (await read_journal(bus)).trades
    assert (trade.open, trade.profit_usd) == (False, 100)
    assert "closed. Realised +$100.00" in recorded.lines[-1]


async def trades(bus):
    return (await read_journal(bus)).trades


async def spread(bus, net_price, *legs):
    return await record_fills(bus, trader(), [LegEntry(*leg) for leg in legs], net_price=net_price)


async def take(bus, card):
    await bus.append(received(card.signal), card, decided(card, "TAKE"))


async def test_a_quantity_of_1_comma_000_is_a_thousand(bus):
    await fill(bus, "1,000", "$68.25", "ko")

    journal = await read_journal(bus)
    assert (journal.holdings, journal.cash_usd) == ({"KO": 1000}, -68_250)


async def test_a_resent_request_is_stored_once_and_other_writers_are_not_lost(bus):
    caller, legs = trader(), [LegEntry(CALL, 1, 4)]

    await asyncio.gather(*(record_fills(bus, each, legs) for each in (caller, caller, trader())))

    assert (await read_journal(bus)).holdings == {CALL: 2}


async def test_a_trade_keeps_its_id_note_and_stop_whatever_happens_to_its_fills(bus):
    first = await fill(bus, -1, 6, at="2026-03-09 10:00")
    await note_trade(bus, trader(), "aapl", "Chased it", ["#Late, fomo"])
    await move_stop(bus, trader(), "AAPL", "241.5")

    earlier = await fill(bus, 2, 5, at="3/2/2026")
    await correct_fill(bus, trader(), earlier.added[0].id, price=4)
    assert (await trades(bus))[0].profit_usd == 200
    await remove_fills(bus, trader(), [first.added[0].id])

    [trade] = await trades(bus)
    assert (trade.id, trade.stop, trade.profit_usd) == (first.trades[0].id, 241.5, 0)
    assert (trade.note, trade.tags) == ("Chased it", ("late", "fomo"))


@pytest.mark.parametrize(("side", "profit"), [(1, 150), (-1, -150)])
async def test_a_spread_is_closed_at_the_price_that_traders_quote(bus, side, profit):
    await spread(bus, side * 3, (CALL, 2 * side), (HIGHER, -2 * side))

    [trade] = (await close_trade(bus, trader(), "AAPL", "4.50", 1)).trades

    assert (trade.profit_usd, trade.cost_usd) == (profit, side * 300)


async def test_with_only_a_net_price_one_leg_alone_realises_nothing(bus):
    await spread(bus, 3, (CALL, 1), (HIGHER, -1))

    assert (await fill(bus, 1, 50, HIGHER)).trades[0].profit_usd == 0
    assert (await fill(bus, -1, 54)).trades[0].profit_usd == 100


async def test_a_roll_at_a_net_price_realises_nothing_until_the_trade_ends(bus):
    await fill(bus, 1, 4)

    assert (await spread(bus, -1, (CALL, -1), (HIGHER, 1))).trades[0].profit_usd == 0
    assert [trade.profit_usd for trade in (await fill(bus, -1, 5, HIGHER)).trades] == [200]


async def test_an_assignment_entered_after_the_expiry_replaces_the_assumed_outcome(bus):
    await fill(bus, -2, "1.10", "INTC 2/20/26 35P", at="2026-02-02")
    assert (await trades(bus))[0].lapsed

    await end_option(bus, trader(), "assignment", "INTC 2/20/26 35P")
    [trade] = (await fill(bus, -200, 34, "INTC")).trades

    assert (trade.open, trade.lapsed, trade.profit_usd) == (False, (), 20)


async def test_an_index_option_settles_in_cash(bus):
    await fill(bus, 1, 5, "SPX 3/9/26 6000C", at="2026-03-09 10:00")

    await end_option(bus, trader(), "exercise", "SPX 3/9/26 6000C", price=12)

    journal = await read_journal(bus)
    assert (journal.holdings, journal.cash_usd) == ({}, 700)


async def test_a_split_adjusts_shares_and_strikes_even_onto_a_strike_that_is_held(bus):
    for symbol, quantity in (("AAPL", 10), (CALL, 2), ("AAPL280121C00500000", -1)):
        await fill(bus, quantity, 4, symbol, at="2026-03-02")
    cash = (await read_journal(bus)).cash_usd

    await record_split(bus, trader(), "aapl", "2-for-1")

    journal = await read_journal(bus)
    assert journal.holdings == {"AAPL": 20, "AAPL280121C00125000": 4, CALL: -2}
    assert journal.cash_usd == cash


async def test_a_fill_links_to_the_take_that_it_follows_and_only_to_that(bus):
    await fill(bus, 10, 500, "SPY", at="2026-03-02")
    await take(bus, option_card())
    suggested = await suggested_fills(bus, "sig_SPY")
    assert [(leg.symbol, leg.quantity) for leg in suggested] == [
        ("SPY260320C00600000", 2),
        ("SPY260320C00602000", -2),
    ]

    opposed = await fill(bus, 1, 3, "SPY 4/17 590P")
    followed = await fill(bus, 5, 600, "SPY")
    await close_trade(bus, trader(), "sig_SPY", 601)
    later = await fill(bus, 1, 3, "SPY 4/17 610C")

    cards = [each.trades[0].signal_id for each in (opposed, followed, later)]
    assert cards == [None, "sig_SPY", None]
    assert [trade.profit_usd for trade in await trades(bus) if trade.signal_id] == [5]


async def test_a_summary_counts_once_across_an_alert_its_review_and_the_real_fills(bus):
    alert = a_signal("AAPL", "BULLISH")
    review = a_signal("AAPL", "BULLISH", id="r", override=Override(by=trader().by, of=alert.id))
    await bus.append(received(alert))
    await take(bus, recommended(review))

    await record_fill(bus, trader(), alert.id, 4, 5, 1, False)
    _, again = await record_fill(bus, trader(), review.id, 4, 6, 1, False)
    assert [trade.profit_usd for trade in await trades(bus)] == [200]
    assert "Sold 1 AAPL option at 5.00" in " ".join(x for x in again.lines if "Replaces" in x)

    real = await fill(bus, 1, "4.05")
    assert [(trade.is_summary, trade.signal_id) for trade in await trades(bus)] == [(False, "r")]
    assert any(line.startswith("Replaces") for line in real.lines)


async def lost_card(bus, entry=4, exit_price=1, quantity=2):
    signal = a_signal("AAPL", "BULLISH")
    await take(bus, recommended(signal))
    await record_fill(bus, trader(), signal.id, entry, exit_price, quantity, False)
    return signal.id


async def results(bus):
    return [(trade.open, trade.profit_usd) for trade in await trades(bus)]


async def test_a_summarys_exit_counts_until_real_fills_close_the_trade(bus):
    await lost_card(bus)
    [noted] = (await note_trade(bus, trader(), "AAPL", "Chased it")).trades

    opened = await fill(bus, 2, "4.05")
    assert await results(bus) == [(False, -610)]
    assert [each.price for each in opened.replaced] == [4]
    await fill(bus, -1, "1.50")
    assert await results(bus) == [(False, -560)]
    await fill(bus, -1, "0.40")

    [trade] = await trades(bus)
    assert (trade.id, trade.note, trade.profit_usd) == (noted.id, "Chased it", -620)


@pytest.mark.parametrize(("side", "profit"), [(1, -600), (-1, 600)])
async def test_a_summarys_exit_closes_its_spread_but_not_one_leg_of_it(bus, side, profit):
    card = await lost_card(bus, quantity=2 * side)

    await fill(bus, 2 * side, 30, signal_id=card)
    assert sorted(await results(bus)) == [(False, profit), (True, 0)]
    await fill(bus, -2 * side, 26, HIGHER, signal_id=card)
    assert await results(bus) == [(False, profit)]


@pytest.mark.parametrize(("days", "quantity"), [(0, 5), (1, 2)])
async def test_buying_again_after_a_summarys_exit_is_a_new_trade(bus, clock, days, quantity):
    await lost_card(bus)
    clock.advance(days=days, minutes=5)

    await fill(bus, quantity, "4.05")
    await fill(bus, -quantity, "5.05")

    assert await results(bus) == [(False, -600), (False, 100 * quantity)]


async def test_a_summary_of_a_trade_that_has_real_fills_says_that_it_is_not_counted(bus):
    await take(bus, recommended(signal := a_signal("AAPL", "BULLISH")))
    await fill(bus, 2, 4)

    _, recorded = await record_fill(bus, trader(), signal.id, 4, None, 2, False)

    assert recorded.lines[-1].startswith("Not counted")


@pytest.mark.parametrize(("price", "count"), [(4, 1), (4.1, 1), (4.5, 2)])
async def test_a_summary_matches_a_typed_fill_as_closely_as_an_imported_one(bus, price, count):
    await fill(bus, 2, price)
    await take(bus, recommended(signal := a_signal("AAPL", "BULLISH")))

    await record_fill(bus, trader(), signal.id, 4, None, 2, False)

    assert len(await trades(bus)) == count


async def test_a_note_keeps_its_line_breaks(bus):
    await fill(bus, 2, 4)

    await note_trade(bus, trader(), "AAPL", "Chased it.\r\n\r\nNever\x1b again. \r\n")
    assert (await trades(bus))[0].note == "Chased it.\n\nNever\ufffd again."
    await note_trade(bus, trader(), "AAPL", "a\r\n" * 1000)  # As a full text area is sent.
    assert (await trades(bus))[0].note.count("\n") == 999


async def test_selling_more_than_is_held_says_that_it_opened_a_short(bus):
    await fill(bus, 2, 4)

    within, beyond = await fill(bus, -1, 5), await fill(bus, -3, 5)

    assert ["opened a short" in each.lines[-1] for each in (within, beyond)] == [False, True]


async def test_fills_stored_before_the_journal_are_copied_once(bus):
    old = {"by": trader().by, "signal_id": "sig_SPY", "entry": 2.13, "quantity": 2}
    closed_at = NOW - timedelta(days=3)
    await bus.append(
        received(),
        FillRecorded(at=NOW - timedelta(days=9), **old),
        FillRecorded(at=closed_at, exit=2.66, **old),
    )

    first, second = await asyncio.gather(read_journal(bus), read_journal(bus))

    [trade] = second.trades
    assert (trade.profit_usd, trade.closed_at, trade.signal_id) == (106, closed_at, "sig_SPY")
    assert first.length == second.length == 2


async def test_a_reader_sees_another_process_write_and_a_restored_history(
    real_bus, redis_url, namespace, clock
):
    async with Bus(redis_url, namespace, clock) as other:
        await fill(other, 1, 4)
        assert await read_journal(real_bus) is await read_journal(real_bus)

        await other.connection.call("DEL", other.connection.prefix + "trail:@journal")
        await fill(other, 3, 4)

    assert (await read_journal(real_bus)).holdings == {CALL: 3}


@pytest.mark.parametrize(
    ("leg", "at", "cause"),
    [
        ((CALL, 0, 4), None, "cannot be 0"),
        ((CALL, "1.5", 4), None, "whole numbers"),
        ((CALL, 1, "nan"), None, "must be a number"),
        ((CALL, 1, "-4"), None, "from 0 to"),
        ((CALL, "1e99", 4), None, "quantity must be from"),
        ((CALL, 1, 4), "2026-03-11", "in the past"),
        ((CALL, 1, 4), "soon", "not a time"),
        (("AAPL 1/16/26 250C", 1, 4), None, "had expired"),
        (("AAPL 1/21/28 250P", 1, 410), None, "for one share"),
        (("/FDAX", 1, 4), None, "point value"),
    ],
)
async def test_a_mistake_is_named_and_nothing_is_stored(real_bus, leg, at, cause):
    with pytest.raises(UserError, match=cause):
        await record_fills(real_bus, trader(), [LegEntry(*leg)], at=at)

    assert (await read_journal(real_bus)).length == 0

"""Which fills form a trade, and what it made."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from shared.core.errors import UserError
from shared.events.base import Requester
from shared.events.journal import Fill, JournalChanged
from shared.portfolio.ledger import Ledger
from shared.portfolio.symbols import multiplier_of, read_symbol, show_symbol
from shared.views.journal_text import describe_trade
from tests.builders import NOW
from tests.portfolio.traders import fold_journal

C100, C110, P90 = "XYZ260417C00100000", "XYZ260417C00110000", "XYZ260417P00090000"
MAY_P90 = "XYZ260515P00090000"
BEFORE_EXPIRY, EXPIRY = NOW + timedelta(days=20), datetime(2026, 4, 17, 20, tzinfo=UTC)
DATE_ONLY = {"broker": "schwab", "has_time": False}

_ids = count()


def a_fill(symbol, quantity, price, day=0, fees=0, **fields):
    usual = {
        "id": f"f{next(_ids)}",
        "at": NOW + timedelta(day),
        "multiplier": multiplier_of(symbol),
    }
    amounts = {"quantity": quantity, "price": price, "fees": fees}
    return Fill(symbol=symbol, **{k: Decimal(str(v)) for k, v in amounts.items()}, **usual | fields)


def added(*fills):
    return JournalChanged(at=NOW, by=Requester(surface="cli", user_id="me"), added=fills)


def fold(*fills, now=BEFORE_EXPIRY):
    return fold_journal([added(*fills)], now)


def results(*fills, **more):
    trades = fold(*fills, **more).trades
    return [({leg.symbol: leg.quantity for leg in t.legs}, t.profit_usd) for t in trades]


def test_scaling_out_closes_the_oldest_lot_first_and_each_profit_has_its_own_time():
    fills = a_fill(C100, 1, 4, fees=1), a_fill(C100, 2, 5, 1), a_fill(C100, -2, 6, 2, fees=2)

    [trade] = fold(*fills).trades

    assert [(r.at, r.profit_usd) for r in trade.realisations] == [(NOW, -1), (fills[2].at, 298)]
    assert [(leg.quantity, leg.price) for leg in trade.legs] == [(1, 5)]


def test_a_reversal_through_zero_ends_one_trade_and_starts_another():
    fills = a_fill("XYZ", 100, 10), a_fill("XYZ", -300, 11, 1, fees=3)

    assert results(*fills) == [({}, 99), ({"XYZ": -200}, -2)]


@pytest.mark.parametrize("together", [{"order": "7"}, DATE_ONLY, {}])
def test_the_legs_of_a_spread_are_one_trade(together):
    fills = a_fill(C100, 2, 5, **together), a_fill(C110, -2, 2, **together)

    assert results(*fills) == [({C100: 2, C110: -2}, 0)]


def test_two_purchases_on_one_day_are_not_a_spread():
    assert len(results(a_fill(C100, 2, 5, **DATE_ONLY), a_fill(C110, 2, 2, **DATE_ONLY))) == 2


@pytest.mark.parametrize("together", [{"order": "7"}, DATE_ONLY])
@pytest.mark.parametrize("step", [1, -1])
def test_a_roll_carries_on_the_trade_whichever_leg_is_listed_first(together, step):
    roll = a_fill(P90, 1, 3, 5, **together), a_fill(MAY_P90, -1, 4, 5, **together)

    assert results(a_fill(P90, -1, 2), *roll[::step]) == [({MAY_P90: -1}, -100)]


def test_two_round_trips_on_one_day_are_not_a_roll():
    rows = (C100, 1, 4), (C100, -1, 5), (C110, 1, 2), (C110, -1, 1)

    assert results(*(a_fill(*row, **DATE_ONLY) for row in rows)) == [({}, 100), ({}, -100)]


def test_a_close_listed_before_that_days_opening_still_closes_it():
    sale = a_fill(C100, -1, 5, effect="close", **DATE_ONLY)

    assert results(sale, a_fill(C100, 1, 4, **DATE_ONLY)) == [({}, 100)]


def test_a_purchase_with_only_a_date_comes_before_the_sale_that_was_entered_next():
    bought = a_fill(C100, 1, 4, has_time=False, at=NOW + timedelta(hours=5))

    [trade] = fold(bought, a_fill(C100, -1, 5)).trades

    assert (trade.entry, trade.direction, trade.profit_usd) == ((bought,), "BULLISH", 100)


def test_a_close_with_no_opening_is_listed_and_not_turned_into_a_short():
    journal = fold(a_fill(C100, 1, 4), a_fill(C100, -3, 5, 1, effect="close"))

    assert (journal.holdings, journal.cash_usd) == ({}, 100)
    assert [fill.quantity for fill in journal.unmatched] == [-2]


@pytest.mark.parametrize(
    "rows",
    [
        [(P90, -1, 0, "assignment"), ("XYZ", 100, 90, "assignment")],
        [("XYZ", 100, 90, "trade"), (P90, 1, 0, "assignment")],
        [("XYZ", 100, 90, "assignment")],
    ],
)
def test_assigned_shares_carry_on_the_trade_however_the_broker_lists_them(rows):
    assignment = [a_fill(*row, 10, kind=kind, **DATE_ONLY) for *row, kind in rows]
    fills = a_fill("XYZ", 5, 80), a_fill(P90, -1, 2, 1), *assignment

    assert results(*fills) == [({"XYZ": 5}, 0), ({"XYZ": 100}, 200)]


def test_an_option_past_its_expiry_is_closed_and_says_that_its_outcome_is_assumed():
    ledger = Ledger()
    ledger.apply([added(a_fill(C100, 2, 4))])

    before, after = (ledger.journal(EXPIRY + timedelta(seconds=s)).trades[0] for s in (-1, 0))

    assert before.open
    assert (after.open, after.closed_at, after.profit_usd) == (False, EXPIRY, -800)
    assert "Assumed worthless" in describe_trade(after)


def test_a_recorded_expiry_is_no_assumption():
    fills = a_fill(P90, -2, 1), a_fill(P90, -2, 0, 38, kind="expiry")

    [trade] = fold(*fills, now=EXPIRY + timedelta(9)).trades

    assert (trade.open, trade.profit_usd, trade.lapsed) == (False, 200, ())


@pytest.mark.parametrize("changes", [[300], [-100, 400], [400, -100]])
def test_a_split_keeps_the_cost(changes):
    split = [a_fill("XYZ", change, 0, 1, kind="split") for change in changes]

    assert results(a_fill("XYZ", 100, 40), *split, a_fill("XYZ", -100, 11, 2)) == [
        ({"XYZ": 300}, 100)
    ]


def test_a_future_uses_its_point_value():
    assert results(a_fill("/MESH27", -2, 6000), a_fill("/MESH27", 2, 5990.25, 1)) == [({}, 97.5)]


def test_two_cards_on_one_contract_are_two_trades():
    fills = a_fill(C100, 1, 4, signal_id="a"), a_fill(C100, 1, 5, 1, signal_id="b")

    assert results(*fills, a_fill(C100, -1, 6, 2, signal_id="b")) == [({C100: 1}, 0), ({}, 100)]


def test_a_long_at_one_broker_and_a_short_at_another_stay_apart():
    rows = (2, 4, 0, "a"), (-2, 5, 1, "b"), (2, 3, 2, "b"), (-2, 7, 3, "a")

    assert results(*(a_fill(C100, *row, broker=at) for *row, at in rows)) == [({}, 600), ({}, 400)]


def test_a_spread_that_ends_in_the_money_leaves_no_shares_and_spares_those_of_another_trade():
    entry = a_fill(C100, 1, 5, order="1"), a_fill(C110, -1, 2, order="1")
    rows = ("XYZ", -100, 110), (C110, 1, 0), (C100, 1, 0), ("XYZ", 100, 100)
    ends = (a_fill(*row, 10, kind="assignment") for row in rows)

    assert results(a_fill("XYZ", 100, 50, -1), *entry, *ends) == [({"XYZ": 100}, 0), ({}, 700)]


any_fill = st.builds(
    a_fill,
    st.sampled_from([C100, C110, P90, "XYZ", "ABC"]),
    st.integers(-7, 7).filter(bool),
    st.decimals(0, 20, places=2),
    st.integers(0, 4),
    st.decimals(-1, 3, places=4),
    order=st.sampled_from([None, "1", "2"]),
    signal_id=st.sampled_from([None, None, "a", "b"]),
    broker=st.sampled_from([None, "schwab", "webull"]),
    effect=st.sampled_from(["unknown", "unknown", "open"]),
    has_time=st.booleans(),
    is_net_priced=st.booleans(),
)


@settings(max_examples=120)
@given(st.lists(any_fill, min_size=1, max_size=14))
def test_cash_and_holdings_are_exactly_those_of_the_fills(fills):
    ledger, held = Ledger(), Counter()
    for fill in fills:
        held[fill.symbol] += fill.quantity
        ledger.apply([added(fill)])
        journal = ledger.journal(BEFORE_EXPIRY)

    assert journal.holdings == {symbol: quantity for symbol, quantity in held.items() if quantity}
    assert journal.cash_usd == sum(-f.quantity * f.price * f.multiplier - f.fees for f in fills)
    for trade in journal.trades:
        assert trade.profit_usd - trade.cost_usd == sum(fill.cash_usd for fill in trade.fills)
    assert len(journal.by_id) == len(journal.trades)
    assert journal.trades == fold(*fills).trades


def any_event(fill, kind, effect):
    price = Decimal(0) if kind == "split" else Decimal(100) if fill.symbol == "XYZ" else fill.price
    return replace(fill, kind=kind, effect=effect, price=price)


kinds = st.sampled_from(["trade", "trade", "trade", "expiry", "assignment", "exercise", "split"])
effects = st.sampled_from(["unknown", "open", "close"])


@settings(max_examples=120)
@given(st.lists(st.builds(any_event, any_fill, kinds, effects), max_size=14))
def test_no_fill_is_lost_and_every_trade_balances_whatever_the_rows(fills):
    journal = fold(*fills)

    counted = [fill for trade in journal.trades for fill in trade.fills]
    assert {fill.id for fill in (*counted, *journal.unmatched)} == {fill.id for fill in fills}
    assert journal.cash_usd == sum(fill.cash_usd for fill in counted)
    for trade in journal.trades:
        held = Counter()
        for fill in trade.fills:
            held[fill.symbol] += fill.quantity
        assert {leg.symbol: leg.quantity for leg in trade.legs} == dict(+held) | {
            s: -q for s, q in (-held).items()
        }
        assert describe_trade(trade)


@pytest.mark.parametrize(
    ("typed", "symbol"),
    [
        ("AAPL  280121C00250000", "AAPL280121C00250000"),
        ("aapl 1/21/28 250c", "AAPL280121C00250000"),
        ("AAPL 01/21/2028 250.00 C", "AAPL280121C00250000"),
        ("AAPL 1/21/2028 Call $250.00", "AAPL280121C00250000"),
        ("AAPL 21JAN28 250 C", "AAPL280121C00250000"),
        ("AAPL Jan 21 '28 250 calls", "AAPL280121C00250000"),
        ("-AAPL280121C250", "AAPL280121C00250000"),
        ("SPY 602.5p 3/20", "SPY260320P00602500"),
        ("SPY Mar 20 600p", "SPY260320P00600000"),
        ("SPY 1/15 600p", "SPY270115P00600000"),
        ("SPX 2026-03-11 6000P", "SPXW260311P06000000"),
        ("BRK.B 4/17 500C", "BRKB260417C00500000"),
        ("$brk-b", "BRK.B"),
        ("ES", "ES"),
        ("ES1!", "/ES"),
        ("mesh2027", "/MESH27"),
    ],
)
def test_symbols_are_read_as_traders_type_them(typed, symbol):
    today = date(2026, 3, 10)

    assert read_symbol(typed, today) == symbol == read_symbol(show_symbol(symbol), today)


@pytest.mark.parametrize(
    "typed", ["", "AAPL 250C", "AAPL250C", "AAPL281321C00250000", "AAPL 2/30/28 5C"]
)
def test_an_incomplete_option_is_not_taken_for_a_stock(typed):
    with pytest.raises(UserError, match="not a symbol"):
        read_symbol(typed, date(2026, 3, 10))

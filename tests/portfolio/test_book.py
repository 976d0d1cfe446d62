from datetime import date, timedelta
from decimal import Decimal

import pytest

from shared.api.book import merge_book, value_book
from shared.events.contexts import Book, Position
from shared.market import open_market
from shared.portfolio.holdings import holding_of
from shared.portfolio.valuation import History, Mark, Marks, value_holdings
from shared.portfolio.worst_case import worst_case
from shared.views.book import book_json, summary_rows
from tests.builders import NOW, known, unknown
from tests.options.binomial import tree
from tests.portfolio.traders import a_fill, changed

APRIL = date(2026, 4, 17)
CALL, PUT, LOWER_PUT = "XYZ260417C00100000", "XYZ260417P00100000", "XYZ260417P00095000"


def calls(quantity, **fields):
    terms = {"type": "CALL", "strike": "100", "expires_on": APRIL} | fields
    return Position(ticker="XYZ", quantity=quantity, avg_cost=4, **terms)


async def merged(bus, rows, *quantities, days_ago=1):
    at = NOW - timedelta(days_ago)
    fills = [
        a_fill(f"f{n}", CALL, q, 4, at + timedelta(minutes=n)) for n, q in enumerate(quantities)
    ]
    await bus.append(changed(*fills))
    return (await merge_book(bus, known(Book(positions=tuple(rows))))).book


@pytest.mark.parametrize(
    ("rows", "fills", "held", "disagreement"),
    [
        ([calls(2)], [], 2, None),
        ([calls(1), calls(2)], [3], 3, None),
        ([calls(3, expires_on=None)], [3], 3, None),
        ([calls(2)], [3], 3, "the file says 2 and the journal 3. The journal counts"),
        ([calls(3)], [3, -1], 2, "the file says 3 and the journal 2. The journal counts"),
        ([calls(5)], [3], 5, "the file says 5 and the journal 3. The file counts"),
        ([calls(3)], [3, -3], 0, "the file still says 3, but the journal closed it on Mar 9"),
        ([], [3], 3, "Open in the journal but not in the file"),
    ],
)
async def test_what_both_list_counts_once(bus, rows, fills, held, disagreement):
    book = await merged(bus, rows, *fills)

    assert sum(each.quantity for each in book.holdings) == held
    assert worst_case(book.holdings).loss_usd == 400 * held
    assert [disagreement in each for each in book.disagreements] == [True] * bool(disagreement)


async def test_a_row_saved_long_after_the_journal_closed_it_is_a_new_position(bus):
    book = await merged(bus, [calls(3)], 3, -3, days_ago=40)

    assert [(each.quantity, each.source) for each in book.holdings] == [(3, "file")]


async def test_a_journal_needs_no_file_but_an_unreadable_file_is_still_unknown(bus):
    async def file(*, exists):
        return (await merge_book(bus, unknown("no luck"), file_exists=exists)).book.file.value

    assert await file(exists=False) is None
    await merged(bus, [], 3)
    assert (await file(exists=False), await file(exists=True)) == (Book(), None)


async def test_a_spread_in_one_row_keeps_its_prices_only_while_its_legs_stay_together(bus):
    row = calls(2, type="CALL SPREAD", strike="100/110", current_price=5)

    def profit(book):
        return value_holdings(book.holdings, Marks({}, "off"), {}, 0.04, NOW).total("profit_usd")

    assert profit(await merged(bus, [row])) == (200, 0)
    assert profit(await merged(bus, [row], 2)) == (None, 2)


def valued(prices, history=None):
    held = [holding_of(PUT, Decimal(-2), Decimal(5)), holding_of(LOWER_PUT, Decimal(2), Decimal(3))]
    marks = Marks({name: Mark(price, NOW, "live") for name, price in prices.items()}, "test")
    return value_holdings(held, marks, {"XYZ": history or History()}, 0.04, NOW)


def spread(price, volatility):
    """The value and the delta of the put spread, by an independent pricer."""
    values, deltas = tree("put", [100, 95], APRIL, price, NOW, volatility, steps=400)
    return values, 200 * (values[1] - values[0]), 200 * (deltas[1] - deltas[0])


def test_a_spread_is_repriced_for_a_fall_by_its_beta_with_higher_volatility():
    (short, long), value, delta = spread(100, 0.3)

    book = valued({"XYZ": 100, "SPY": 500, PUT: short, LOWER_PUT: long}, History(beta=1.5))

    assert book.total("profit_usd") == (pytest.approx(400 + value), 0)
    assert book.total("spy_delta").value == pytest.approx(delta * 1.5 / 5, rel=0.02)
    assert book.total("stress_usd").value == pytest.approx(spread(92.5, 0.4)[1] - value, rel=0.02)
    assert book.total("vega").value < 0 < book.total("theta").value


def test_a_leg_with_no_quote_is_modelled_from_its_neighbour_or_else_unknown_and_never_zero():
    (short, long), _, _ = spread(100, 0.3)

    modelled, blind = valued({"XYZ": 100, PUT: short}).legs[1].mark, valued({PUT: short})

    assert (modelled.status, modelled.price) == ("modelled", pytest.approx(long, abs=0.02))
    assert blind.legs[1].mark is None
    assert blind.total("profit_usd") == blind.total("stress_usd") == (None, 2)


async def test_the_greeks_allow_for_a_coming_dividend_or_say_that_they_cannot(bus, tmp_path):
    paid = [(date(2026, 3, 20), 2)]
    price, delta = tree("put", 100, APRIL, 100, NOW, 0.25, dividends=paid, steps=400)
    (tmp_path / "XYZ.dividends.csv").write_text("Ex Date,Amount\n2026-03-20,2\n")
    (tmp_path / "XYZ.options.csv").write_text(
        "Quoted At,Symbol,Bid,Ask,Open Interest,Underlying Price\n"
        f"{NOW.isoformat()},{PUT},{price - 0.05:.2f},{price + 0.05:.2f},500,100\n"
    )
    await bus.append(changed(a_fill("a", PUT, 10, 4)))
    book = (await merge_book(bus, known(Book()))).book

    valuation = await value_book(open_market(tmp_path, bus.clock), book, 4, NOW)
    (tmp_path / "XYZ.dividends.csv").unlink()
    without = await value_book(open_market(tmp_path, bus.clock), book, 4, NOW)

    (leg,) = valuation.legs
    warning = dict(summary_rows(book, without))["Dividends"]
    assert "leave out any dividends of XYZ" in warning
    assert warning in book_json(book, without, ())["warnings"]
    assert "Dividends" not in dict(summary_rows(book, valuation))
    assert [leg.iv, leg.delta] == pytest.approx([0.25, 1000 * delta], rel=0.01)

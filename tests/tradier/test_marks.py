import pytest

from shared.api.book import merge_book, value_book
from shared.events.contexts import Book
from shared.market import open_market
from shared.market.marks import read_marks
from shared.portfolio.holdings import holding_of
from tests.builders import NOW, known
from tests.monitor.open_trades import Desk, kinds
from tests.portfolio.listed_book import list_book
from tests.portfolio.traders import a_fill, changed


@pytest.mark.parametrize("source", ["Tradier", "Yahoo"])
async def test_200_legs_and_their_underlyings_take_three_requests(tradier, yahoo, market, source):
    held = [holding_of(fill.symbol, fill.quantity) for fill in list_book(tradier, yahoo)]
    asked, fake = (
        (market, tradier) if source == "Tradier" else (open_market("yahoo", tradier.clock), yahoo)
    )

    marks = await read_marks(asked, held, NOW)

    assert (len(held), len(marks.prices), len(fake.requests)) == (200, 220, 3)
    assert {mark.status for mark in marks.prices.values()} == {"live"}
    assert marks.source == source


async def test_when_tradier_is_down_yahoo_marks_the_book_and_when_both_are_nothing_does(
    tradier, yahoo, new_market
):
    held = [holding_of(fill.symbol, fill.quantity) for fill in list_book(tradier, yahoo)]
    tradier.failure = (502, "Bad Gateway", {})

    marks = await read_marks(new_market(), held, NOW)
    yahoo.failures["/"] = (500, "Server Error")
    blind = await read_marks(new_market(), held, NOW)

    assert (len(marks.prices), marks.source) == (220, "Yahoo")
    assert (blind.prices, bool(blind.problem)) == ({}, True)


async def test_a_holding_falls_by_its_beta(bus, tradier, yahoo, market):
    list_book(tradier, yahoo, 20)
    await bus.append(changed(a_fill("a", "XAA", 100, 90)))

    book = (await merge_book(bus, known(Book()))).book
    await value_book(market, book, 4, NOW)
    (leg,) = (await value_book(market, book, 4, NOW)).legs

    assert (leg.profit_usd, leg.delta) == (1000, 100)
    assert [leg.beta, leg.spy_delta, leg.stress_usd] == pytest.approx([2, 200, -1000], rel=0.01)


async def test_a_stop_is_seen_in_a_minute_of_many_cards(bus, clock, tradier, market):
    desk = Desk(bus, clock)
    desk.market = market
    desk.restart(is_remote=True)
    await desk.take()
    clock.advance(minutes=1)
    tradier.add("AAPL", price=96)
    tradier.add("AMD")
    tradier.used = 100
    await market.quote("AMD", "stock", clock())  # Its reply says how many requests are left.

    await desk.monitor.look()

    assert kinds(await desk.new_notices()) == ["stop"]

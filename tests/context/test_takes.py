from datetime import timedelta

import pytest

from services.context.decide import MAX_POSITIONS
from services.context.merged_book import read_merged_book, record_takes_in_file
from shared.api.book import MAX_TAKES, mark_not_filled
from shared.api.journal import LegEntry, record_fills
from shared.api.requests import Caller, answer_to
from shared.core.errors import UserError
from shared.events.lookups import BookRead
from shared.events.requests import BookRequested
from shared.portfolio.worst_case import worst_case
from tests.builders import NOW, a_signal, received, recommended
from tests.committee.option_builders import card
from tests.context.cards import TRADER, decided
from tests.context.desk import SPY_PUT, session_state


def taken(ticker, **ago):
    at = NOW - timedelta(**ago)
    return decided(recommended(a_signal(ticker), at=at), "TAKE", at=at)


async def unfilled(desk):
    book = await read_merged_book(desk.bus, desk.settings.positions_file)
    return [take.ticker for take in book.takes]


async def test_saving_the_file_unchanged_makes_no_take_vanish(desk):
    tickers = ["AMD", "VOO", "MU", "NVDA", "KO"]
    await desk.bus.append(*(taken(each, hours=1) for each in tickers))
    await desk.bus.append(decided(recommended(a_signal("XOM")), "PASS"))
    desk.save_state(session_state())

    context = await desk.context()

    assert [take.ticker for take in context.takes] == tickers
    assert [(bet.ticker, bet.direction) for bet in context.bets] == [
        (t, "BEARISH") for t in tickers
    ]


@pytest.mark.parametrize("text", [None, "notes", session_state()])
async def test_a_take_leaves_when_its_hold_is_over(desk, text):
    if text:
        desk.save_state(text)
    await desk.bus.append(taken("AMD", days=15), taken("MU", days=13))

    assert await unfilled(desk) == ["MU"]


async def test_a_take_leaves_with_a_fill_or_when_the_trader_says_that_it_had_none(desk):
    for ticker in ("AMD", "MU", "KO"):
        made = recommended(a_signal(ticker))
        await desk.bus.append(received(made.signal), decided(made, "TAKE"))

    await record_fills(desk.bus, Caller(TRADER), [LegEntry("AMD", "-10", "100")])
    await mark_not_filled(desk.bus, "sig_MU", TRADER)

    assert await unfilled(desk) == ["KO"]
    assert (await desk.context()).bets[0].text == "short 10 shares"
    with pytest.raises(UserError, match="has a fill"):
        await mark_not_filled(desk.bus, "sig_AMD", TRADER)


async def test_only_a_new_row_on_its_side_shows_a_take_and_then_for_good(desk):
    desk.save_state(session_state(SPY_PUT), hours=1)
    await desk.bus.append(decided(recommended(context=await desk.context()), "TAKE"))

    for rows in ([SPY_PUT], [SPY_PUT, SPY_PUT.replace("PUT", "CALL")]):
        desk.save_state(session_state(*rows))
        assert await unfilled(desk) == ["SPY"]

    desk.save_state(session_state(SPY_PUT, SPY_PUT))
    assert await unfilled(desk) == []
    await record_takes_in_file(desk.bus, desk.settings.positions_file)
    desk.save_state(session_state())
    assert await unfilled(desk) == []


async def test_a_taken_order_counts_at_its_cards_size_and_then_as_filled_but_never_twice(desk):
    made = card(rules={"risk": {"account_size": 100_000}})
    order, path = made.options, desk.settings.positions_file
    await desk.bus.append(received(made.signal), made, decided(made, "TAKE"))

    taken = await read_merged_book(desk.bus, path)
    legs = [LegEntry(each.symbol, each.quantity, each.cost) for each in taken.holdings]
    await record_fills(desk.bus, Caller(TRADER), legs)
    filled = await read_merged_book(desk.bus, path)

    assert (taken.holdings[0].quantity, len(taken.takes)) == (order.contracts, 1)
    assert float(worst_case(taken.holdings).loss_usd) == pytest.approx(order.risk_usd, rel=0.05)
    assert worst_case(filled.holdings) == worst_case(taken.holdings)
    assert ({each.source for each in filled.holdings}, filled.takes) == ({"journal"}, ())
    assert float(filled.holdings[0].stop) == made.plan.stop


async def test_a_book_request_gets_the_book_and_the_latest_takes_within_their_limits(desk, start):
    desk.save_state(session_state(*[SPY_PUT] * 120), days=1)
    await desk.bus.append(*(taken(f"T{number}", minutes=60 - number) for number in range(60)))
    await start(desk.worker())

    await desk.bus.append(request := BookRequested(at=NOW, request_id="b1", by=TRADER))

    read = await answer_to(desk.bus, request, BookRead, 20)
    assert [each.sector for each in read.book.value.positions] == ["S&P 500 ETF"] * MAX_POSITIONS
    assert "only 100 of 120 positions are listed" in read.book.note
    assert (len(read.takes), read.takes[-1].ticker) == (MAX_TAKES, "T59")

from datetime import timedelta

import pytest

from services.context.decide import MAX_POSITIONS, MAX_TAKES
from shared.api.requests import answer_to
from shared.events.contexts import Take
from shared.events.lookups import BookRead
from shared.events.requests import BookRequested
from tests.builders import NOW, a_signal, recommended
from tests.context.cards import TRADER, decided
from tests.context.desk import SPY_PUT, session_state


def taken(ticker, **ago):
    at = NOW - timedelta(**ago)
    return decided(recommended(a_signal(ticker), at=at), "TAKE", at=at)


async def test_a_take_counts_until_the_positions_file_is_newer(desk):
    desk.save_state(session_state(SPY_PUT), hours=2)
    await desk.bus.append(taken("AMD", hours=3), taken("VOO", hours=1))
    await desk.bus.append(decided(recommended(a_signal("MU")), "PASS"))

    assert (await desk.context()).takes == (
        Take(
            signal_id="sig_VOO",
            ticker="VOO",
            direction="BEARISH",
            sector="S&P 500 ETF",
            taken_at=NOW - timedelta(hours=1),
        ),
    )

    desk.save_state(session_state(SPY_PUT))

    assert (await desk.context()).takes == ()


@pytest.mark.parametrize(("text", "hours"), [(None, 0), ("notes", 0), (session_state(), -6)])
async def test_with_no_file_to_go_by_the_takes_of_three_days_count(desk, text, hours):
    if text:
        desk.save_state(text, hours=hours)
    await desk.bus.append(taken("AMD", hours=73), taken("MU", hours=71))

    assert [take.ticker for take in (await desk.context()).takes] == ["MU"]


async def test_a_book_request_gets_the_book_and_the_latest_takes_within_their_limits(desk, start):
    desk.save_state(session_state(*[SPY_PUT] * 120), days=1)
    await desk.bus.append(*(taken(f"T{number}", minutes=60 - number) for number in range(60)))
    await start(desk.worker())

    await desk.bus.append(request := BookRequested(at=NOW, request_id="b1", by=TRADER))

    read = await answer_to(desk.bus, request, BookRead, 20)
    assert [each.sector for each in read.book.value.positions] == ["S&P 500 ETF"] * MAX_POSITIONS
    assert "only 100 of 120 positions are listed" in read.book.note
    assert (len(read.takes), read.takes[-1].ticker) == (MAX_TAKES, "T59")

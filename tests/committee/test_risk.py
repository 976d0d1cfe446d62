from datetime import date, timedelta

import pytest

from shared.events.contexts import Book, ExpiryCluster
from tests.builders import NOW, a_regime, known, unknown
from tests.committee.builders import due, held, holding, long, recommend, short


def analysis(signal=None, **facts):
    return recommend(signal, **facts).seats.risk.analysis


def test_a_quiet_day_and_a_flat_book_take_two_sentences():
    assert analysis() == "Reward to risk is 2:1 and 3:1. The book is flat."


def test_a_stop_inside_a_days_noise_is_pointed_out():
    said = analysis(long(price=100, stop=99.6))

    assert (
        "0.40 away, inside the noise for a hold of 10 sessions, given the daily ATR of 2.00."
        in said
    )


@pytest.mark.parametrize(
    ("event", "said"),
    [
        (due(0), "Earnings are today (Mar 10): a gap can jump any stop"),
        (due(14), "Earnings are in 14 days (Mar 24): be out by then"),
        (due(15), "Earnings are in 15 days (Mar 25), after the hold: mind the expiry"),
        (due(1, "Dividend", "ex_dividend"), "It goes ex-dividend tomorrow (Mar 11)"),
        (due(5, "FDA\ndecision", "fda"), '"FDA decision" is due in 5 days (Mar 15)'),
    ],
)
def test_the_tickers_coming_events_are_dated(event, said):
    assert said in analysis(ticker_events=known((event,)))


def test_past_earnings_do_not_hide_the_next():
    assert "in 2 days" in analysis(ticker_events=known((due(25), due(-1), due(2))))


def test_a_dead_calendar_is_not_an_empty_one():
    assert "The earnings date is unknown." in analysis(ticker_events=unknown())


def test_only_high_impact_macro_inside_the_hold_is_mentioned():
    events = (
        due(1, "Core CPI", "economic"),
        due(2, "Retail Sales", "economic", "HIGH"),
        due(2, "GDPNow", "economic", "low"),
        due(3, "Redbook", "economic"),
        due(8, "FOMC", "economic", "high"),
        due(15, "GDP", "economic", "high"),
    )

    assert analysis(macro_events=known(events)).startswith(
        'High-impact macro: "Core CPI" tomorrow (Mar 11), "Retail Sales" in 2 days (Mar 12) '
        "and 1 more."
    )


def test_the_series_of_one_release_do_not_hide_the_next_release():
    series = (due(1, name, "economic") for name in ("CPI m/m", "CPI y/y", "Core CPI m/m"))
    events = (*series, due(2, "FOMC Statement", "economic"))

    assert '"CPI m/m" tomorrow (Mar 11), "FOMC Statement"' in analysis(macro_events=known(events))


def test_a_crowded_book_is_laid_out():
    amd = held("AMD", type="PUT", strike="100", quantity=-1, avg_cost=2, sector="Technology")
    nvda = held("NVDA", strike="170", avg_cost=10, sector="Technology")
    book = holding(
        amd,
        nvda,
        held("KO", type="SHARES", quantity=-10, avg_cost=60),
        held("BA", expired=True),
        expiry_clusters=(ExpiryCluster(week_of=date(2026, 3, 16), tickers=("AMD", "NVDA")),),
    )

    assert analysis(risk={"account_size": 25_000}, sector=known("Technology"), **book) == (
        "You already hold AMD: short 1 × 100 put. This alert confirms that trade, "
        "and adds to its risk. "
        '"Technology" on this side is 100% of what is at stake: AMD and NVDA. '
        "The book already has 2 longs, against 1 short: AMD and NVDA. "
        "Reward to risk is 2:1 and 3:1. "
        "The book has positions in 3 tickers with $12,000 at stake (48% of the account), "
        "and no limit to the loss on KO. "
        "Expiries cluster in the week of Mar 16 (AMD and NVDA). "
        "1 expired row ignored: BA."
    )


def test_unpriced_positions_are_not_worth_nothing():
    assert "1 ticker, of unknown size" in analysis(**holding(held("KO")))


def test_an_unknown_or_half_read_book_is_never_called_flat():
    half_read = known(Book(warnings=("Line 4 was skipped: no quantity",)))

    for said in (analysis(book=unknown(), exposure=None), analysis(book=half_read)):
        assert "check overlap and exposure yourself" in said
        assert "flat" not in said


def test_a_stale_book_is_dated():
    book = known(Book(), status="stale", at=NOW - timedelta(days=4))

    assert "The stale book of Mar 6 is flat." in analysis(book=book)


def test_a_closed_market_is_mentioned():
    assert "The market is closed" in analysis(market_closed=True)


def test_a_block_that_came_after_admission_is_listed_first():
    said = analysis(short(), regime=a_regime("TORO_MINOR", "ORANGE"))

    assert said.startswith("DEFCON ORANGE with a TORO_MINOR bias has begun to block shorts")

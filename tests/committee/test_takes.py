import pytest

from shared.config.weights import CONCERN_COSTS
from tests.builders import known
from tests.committee.builders import (
    DOWNTREND,
    NOTHING_SET_UP,
    analyse,
    held,
    holding,
    long,
    recommend,
    short,
    took,
)

CHIPS = tuple(map(took, ["NVDA", "INTC", "MU", "AVGO"]))
TECHNOLOGY = known("Technology")


def after(*takes, **facts):
    facts = {"technicals": DOWNTREND, "sector": TECHNOLOGY} | facts
    return recommend(short(score=85), takes=takes, **facts)


def cost(*takes, signal=None, sector=TECHNOLOGY):
    concerns = analyse(signal or short(), takes=takes, sector=sector).concerns
    return sum(CONCERN_COSTS.get(concern.kind, 0) for concern in concerns)


def test_the_fifth_correlated_short_is_not_weighed_like_the_first():
    first, fifth = after(), after(*CHIPS)

    assert [cost(*CHIPS[:count]) for count in range(5)] == [0, 1, 2, 2, 4]
    assert (first.action, fifth.action) == ("TAKE", "WATCHING")
    assert "the 4 shorts you already have" in fifth.seats.pivot.synthesis
    assert fifth.seats.risk.analysis.startswith(
        'The book is crowded with 4 shorts: NVDA, INTC, MU and AVGO. In the "Technology" sector '
        "you already have NVDA, INTC, MU and 1 more on this side."
    )


def test_an_alert_confirms_or_opposes_a_take_in_its_ticker_and_only_the_first_is_overlap():
    long_take, short_take = took("AMD", "BULLISH"), took("AMD")

    assert "opposes your open AMD trade (a long taken on Tue Mar 10 10:30 ET)" in (
        after(long_take).seats.risk.analysis
    )
    assert "confirms that trade" in after(short_take).seats.risk.analysis
    assert (cost(long_take), cost(short_take)) == (0, 1)


def test_longs_are_crowded_however_they_are_written():
    book = holding(
        held("KO", type="SHARES"),
        held("XOM", type="PUT", strike="100", quantity=-1),
        held("JPM", type="BULL PUT SPREAD", strike="200/190"),
        held("SQQQ", type="SHARES", quantity=-50),
    )

    def kinds(signal):
        concerns = analyse(signal, takes=(took("MU", "BULLISH", None),), **book).concerns
        return {concern.kind for concern in concerns} - {"note"}

    assert kinds(long()) == {"side_crowded"}
    assert kinds(short()) == kinds(long("SPXU")) == {"hedge"}
    assert kinds(long("GLD")) == set()


def test_five_short_puts_are_their_strike_and_not_their_premium():
    puts = held("SPY", type="PUT", strike="602", quantity=-5, avg_cost=4.1, current_price=4.1)

    assert "$301,000 at stake" in recommend(**holding(puts)).seats.risk.analysis


def test_takes_on_the_other_side_cost_nothing_and_the_book_is_still_not_flat():
    longs = [took(each.ticker, "BULLISH") for each in CHIPS]
    analysis = after(*longs).seats.risk.analysis

    assert cost(*longs) == 0
    assert "hedges a book that leans long" in analysis
    assert "flat" not in analysis
    assert "$" not in analysis


def test_takes_count_when_the_book_is_unknown():
    analysis = after(*CHIPS[:2], took("XOM", "BULLISH"), **NOTHING_SET_UP).seats.risk.analysis

    assert "already has 2 shorts, against 1 long: NVDA and INTC" in analysis
    assert "Your positions are unknown" in analysis


def test_a_sector_fund_is_the_same_bet_as_its_stocks():
    assert cost(took("SMH", sector="Semiconductors ETF")) == 1


@pytest.mark.parametrize(
    ("take", "signal", "sector"),
    [
        (took("NVDA", sector=None), short(), NOTHING_SET_UP["sector"]),
        (took("AMD", sector=None, foreign_venue="LSE"), short(), TECHNOLOGY),
        (took("GC1!", sector="Future"), short("ES1!", asset="future"), known("Future")),
    ],
)
def test_what_only_looks_alike_is_no_overlap(take, signal, sector):
    assert cost(take, signal=signal, sector=sector) == 0

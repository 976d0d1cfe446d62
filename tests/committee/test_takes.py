import pytest

from tests.builders import known
from tests.committee.builders import DOWNTREND, NOTHING_SET_UP, analyse, recommend, short, took

CHIPS = tuple(map(took, ["NVDA", "INTC", "MU", "AVGO"]))
TECHNOLOGY = known("Technology")


def after(*takes, **facts):
    facts = {"technicals": DOWNTREND, "sector": TECHNOLOGY} | facts
    return recommend(short(score=85), takes=takes, **facts)


def cost(*takes, signal=None, sector=TECHNOLOGY):
    concerns = analyse(signal or short(), takes=takes, sector=sector).concerns
    return sum(concern.effect.cost for concern in concerns)


def test_the_fifth_correlated_short_is_not_weighed_like_the_first():
    first, fifth = after(), after(*CHIPS)

    assert [cost(*CHIPS[:count]) for count in range(5)] == [0, 1, 2, 2, 4]
    assert (first.action, fifth.action) == ("TAKE", "WATCHING")
    assert "the 4 shorts you already took" in fifth.seats.pivot.synthesis
    assert fifth.seats.risk.analysis.startswith(
        "You have 4 recent Takes of unknown size, on the short side already: NVDA, INTC, MU and "
        'AVGO. In the "Technology" sector you already took NVDA short, INTC short, MU short and '
        "1 more."
    )


def test_a_take_in_the_same_ticker_is_named_with_its_side_and_time():
    take = took("AMD", "BULLISH")

    assert "You already took AMD long on Tue Mar 10 10:30 ET." in after(take).seats.risk.analysis
    assert cost(take) == 1


def test_takes_on_the_other_side_cost_nothing_and_the_book_is_still_not_flat():
    longs = [took(each.ticker, "BULLISH") for each in CHIPS]
    analysis = after(*longs).seats.risk.analysis

    assert cost(*longs) == 0
    assert "4 recent Takes of unknown size, on the other side" in analysis
    assert "flat" not in analysis
    assert "$" not in analysis


def test_takes_count_when_the_book_is_unknown():
    analysis = after(*CHIPS[:2], took("XOM", "BULLISH"), **NOTHING_SET_UP).seats.risk.analysis

    assert "3 recent Takes of unknown size, 2 on the short side already: NVDA and INTC" in analysis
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

"""The chart's facts and relative strength, from Yahoo's bars to the card."""

from datetime import UTC, date, datetime, timedelta

import pytest

from services.committee.analysis.prepare import prepare
from services.committee.decide import build_recommendation
from shared.config.rules import Rules
from shared.events.charts import Benchmark, Gap, YearRange
from shared.facts.chart import chart_fact
from shared.market.roll_up import roll_up
from shared.market.signal_bars import SignalBars
from shared.market.source import Bar
from shared.render.recommendation_card import recommendation_card
from shared.trading.hours import trading_hours
from tests.builders import NOW, a_signal, built
from tests.context.desk import trading_days
from tests.fakes.yahoo import fake_yahoo

MONDAY, TUESDAY = date(2026, 3, 9), date(2026, 3, 10)


@pytest.fixture
def yahoo(desk):
    desk.variables["COMMITTEE_MARKET_DATA"] = "yahoo"
    with fake_yahoo(desk.clock) as yahoo:
        yahoo.add("^VIX", kind="INDEX", price=15)
        for fund, close in (("SPY", 101), ("XLK", 98)):
            yahoo.add(fund, days=400, kind="ETF").bars[MONDAY] = (100, 102, 97, close, 1000)
        amd = yahoo.add("AMD", days=400, sector="Technology")
        amd.price = 107
        amd.bars[date(2026, 1, 15)] = (100, 112, 99, 100, 1000)
        amd.bars[date(2026, 2, 2)] = (100, 101, 94, 100, 1000)
        amd.bars[MONDAY] = (100, 105, 100, 104, 3000)
        amd.bars[TUESDAY] = (106.08, 108, 106, 107, 400)  # Still forming.
        yield yahoo


def card_of(context, ticker="AMD", **fields):
    made = build_recommendation(prepare(built(a_signal(ticker, **fields), context), Rules(), NOW))
    sections = {each.key: each.lines for each in recommendation_card(made, NOW).sections}
    return [(line.label, line.text) for line in sections.get("technicals", ())], made.unknowns


async def test_during_a_session_the_card_has_todays_gap_and_dates_the_rest(desk, yahoo):
    context = await desk.context("AMD")

    assert context.chart.value.gap == Gap(on=TUESDAY, open=106.08, previous_close=104)
    assert context.chart.value.relative_volume is None  # Neither Monday's nor part of Tuesday's.
    assert card_of(context, metadata={"RSI": "71.5"})[0] == [
        ("Daily bars", "RSI 100.0, support 94.00, resistance 112.00 (to Mon Mar 9 16:00 ET)"),
        (
            "Wider view",
            "Gap +2.0% on Mar 10; 52-week range 94.00 to 112.00; "
            "+4.0% in 20 sessions to Mar 9 (SPY +1.0%, XLK -2.0%)",
        ),
        ("From the alert", "rsi 71.5"),
    ]
    charts = [path.split("/")[-1] for path in yahoo.requests if "/chart/" in path]
    assert charts.count("XLK") == 1


async def test_a_sector_fund_that_fails_costs_only_its_own_figure(desk, yahoo):
    yahoo.failures["chart/XLK"] = (500, "down")

    strength = (await desk.context("AMD")).strength

    assert (strength.status, strength.note, strength.value.sector) == ("ok", None, None)
    assert strength.value.market == Benchmark(ticker="SPY", change=0.01)


async def test_strength_is_measured_between_closes_that_both_tickers_have(desk, yahoo):
    del yahoo.listings["SPY"].bars[MONDAY]

    strength = (await desk.context("AMD")).strength

    assert (strength.status, strength.at.date()) == ("stale", date(2026, 3, 6))
    assert strength.value.change == 0


@pytest.mark.parametrize("ticker", ["SPY", "VOO", "GLD", "IBIT"])
async def test_strength_against_spy_is_not_missing_where_it_means_nothing(desk, ticker):
    desk.save_bars(ticker, [100] * 30)

    context = await desk.context(ticker)

    assert context.strength is None
    assert context.chart.value.year_range == YearRange(high=101, low=99, since=date(2026, 1, 26))


async def test_a_lack_of_bars_is_named_once(desk):
    _, unknowns = card_of(await desk.context("AMD"))

    text = " ".join(unknowns).lower()
    assert "price history" in text
    assert "chart" not in text
    assert "strength" not in text


def at(day, hour, minute=0):
    return datetime(2026, 3, day, hour + 4, minute, 2, tzinfo=UTC)  # New York's summer time.


def bars_until(timeframe, end):
    """Zigzag bars of the timeframe, and daily ones, that had closed by `end`."""
    spans = [trading_hours("stock", day) for day in trading_days(160, date(2026, 3, 31))]
    daily = [Bar(*span, 100, 103, 99, 100 + n % 3, 1000) for n, span in enumerate(spans)]
    daily = [bar for bar in daily if bar.closes_at <= end]
    if timeframe != "30m":
        return (daily if timeframe == "1d" else roll_up(daily, "stock", timeframe)), daily
    step = timedelta(minutes=30)
    own = [
        Bar(opens + n * step, opens + (n + 1) * step, 100, 103, 99, 100 + n % 3, 1000)
        for opens, _ in spans[-25:]
        for n in range(13)
    ]
    return [bar for bar in own if bar.closes_at <= end], daily


@pytest.mark.parametrize(
    ("timeframe", "data_ends", "fired_at", "status", "volume"),
    [
        ("1d", at(17, 16), at(17, 16), "ok", 1),
        ("1d", at(16, 16), at(17, 16), "stale", None),
        ("1d", at(16, 16), at(17, 11), "ok", None),
        ("1d", at(20, 16), at(21, 11), "ok", 1),  # A Saturday.
        ("1w", at(20, 16), at(20, 16), "ok", 1),
        ("1w", at(19, 16), at(20, 16), "stale", None),
        ("1w", at(17, 16), at(18, 16), "ok", None),
        ("30m", at(17, 11), at(17, 11), "ok", 1),
        ("30m", at(17, 10, 30), at(17, 11), "stale", None),
        ("30m", at(16, 16), at(17, 10), "stale", None),
        ("30m", at(16, 16), at(17, 9, 45), "ok", None),
    ],
)
def test_an_earlier_bar_does_not_pass_as_the_alerts(timeframe, data_ends, fired_at, status, volume):
    own, daily = bars_until(timeframe, data_ends)
    signal = a_signal("AMD", fired_at=fired_at)

    fact = chart_fact(SignalBars(own, timeframe), daily, None, "test", signal, fired_at)

    assert (fact.status, fact.value.relative_volume) == (status, volume)
    assert (fact.value.rsi is None) == (status == "stale")

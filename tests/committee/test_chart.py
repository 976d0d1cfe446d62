"""What the seats make of the chart, by the strategy's style. Price is 100 and the ATR is 2."""

from datetime import date, timedelta

import pytest

from services.committee.analysis.prepare import prepare
from services.committee.rules_seats.reasons import reasons_of
from shared.config.rules import Rules, StrategyRules
from shared.config.weights import CONCERN_COSTS
from shared.events.charts import Benchmark, Chart, Gap, Level, Strength, Swing, YearRange
from shared.events.contexts import Atr
from shared.events.regime import RULE
from tests.builders import NOW, a_context, a_regime, built, known
from tests.committee.builders import DOWNTREND, UPTREND, analyse, bars, long, recommend, short

DIP = bars(averages=(103, 101, 90))


def chart(**fields):
    return known(Chart(**{"timeframe": "1d", "close": 100, "atr": 2} | fields))


def swing(price):
    return Swing(price=price, at=NOW)


def gap(previous_close, opening=100):
    return Gap(on=NOW.date(), open=opening, previous_close=previous_close)


def evidence(style="trend", side=long, signal=None, **facts):
    """Each point's summary, and its weight for the alert's side."""
    signal = side(score=None, style=style, **signal or {})
    points = reasons_of(analyse(signal, **facts))
    return {p.summary: p.weight * (1 if p.side == signal.direction else -1) for p in points}


def test_a_dip_counts_against_a_trend_strategy_and_not_a_reversion_one():
    assert evidence("trend", technicals=DIP) == {
        "price below the 20/50-day averages": -2,
        "price above the 200-day average": 1,
    }
    assert evidence("reversion", technicals=DIP) == {"price above the 200-day average": 3}


def test_nor_does_a_rally_count_against_a_reversion_short():
    rally = bars(averages=(97, 99, 110))

    found = evidence("reversion", short, technicals=rally, chart=chart(rsi=72, gap=gap(98)))

    assert found == {"price below the 200-day average": 3, "an overbought RSI": 1}


def test_the_long_trend_defcon_and_a_breakdown_still_count_against_a_dip():
    falling = chart(swing_low=swing(103), relative_volume=2.0)

    found = evidence(
        "reversion", technicals=DOWNTREND, regime=a_regime(defcon="ORANGE"), chart=falling
    )

    assert found == {
        "price below the 200-day average": -3,
        "DEFCON ORANGE": -2,
        "a broken swing low": -1,
        "heavy volume": -1,
    }


def test_a_dip_may_undercut_the_last_swing_low():
    undercut = chart(swing_low=swing(101), relative_volume=2.0)

    assert evidence("reversion", chart=undercut) == {}
    assert evidence("trend", chart=undercut) == {"a broken swing low": -1}


@pytest.mark.parametrize(
    ("style", "rsi", "weights"),
    [
        ("reversion", 30, [1]),
        ("reversion", 31, []),
        ("reversion", 70, [-1]),
        ("trend", 75, []),
        ("trend", 80, [-1]),
        ("trend", 15, []),
    ],
)
def test_rsi_is_read_by_style(style, rsi, weights):
    assert list(evidence(style, chart=chart(rsi=rsi)).values()) == weights


def test_stretch_and_rsi_share_one_point():
    found = evidence("reversion", technicals=bars(averages=(107, 100, 100)), chart=chart(rsi=20))

    assert found == {"a stretched price": 2}


def test_the_alerts_rsi_is_cited_as_such_when_its_chart_was_not_measured():
    signal = long(score=None, style="reversion", timeframe="5m", hold="50m", metadata={"rsi": 24})

    assert recommend(signal, chart=chart(rsi=55)).seats.toro.analysis == (
        "The RSI from the alert is oversold at 24."
    )
    assert "RSI" not in recommend(signal, chart=chart(rsi=55, timeframe="5m")).seats.toro.analysis


@pytest.mark.parametrize(
    ("volume", "more"), [(1.5, {"heavy volume": 1}), (1.0, {}), (0.7, {"light volume": -1})]
)
def test_one_breakout_is_one_point_which_volume_confirms_or_cancels(volume, more):
    signs = {"year_range": YearRange(high=99, low=60), "swing_high": swing(99), "gap": gap(97)}

    found = evidence(chart=chart(relative_volume=volume, **signs))

    assert found == {"price above its 52-week high": 1} | more


def test_a_swing_that_is_barely_passed_is_not_broken():
    assert evidence(chart=chart(swing_high=swing(99.6))) == {}
    assert evidence(chart=chart(swing_high=swing(99.4))) == {"a broken swing high": 1}


def test_volume_alone_and_a_range_of_under_a_year_are_no_evidence():
    young = YearRange(high=100, low=60, since=NOW.date())

    assert evidence(chart=chart(relative_volume=3.0, year_range=young)) == {}


@pytest.mark.parametrize(
    ("opened", "hold", "counts"),
    [
        (gap(98), "3d", True),
        (gap(99.5), "3d", False),
        (gap(98, opening=101), "3d", False),
        (gap(98), "6w", False),
    ],
)
def test_a_large_gap_that_has_held_counts_in_a_short_hold(opened, hold, counts):
    assert bool(evidence(signal={"hold": hold}, chart=chart(gap=opened))) == counts


@pytest.mark.parametrize(
    ("style", "change", "sector", "expected"),
    [
        ("trend", 0.07, 0.03, {"relative strength": 1}),
        ("trend", 0.07, 0.09, {}),
        ("trend", 0.06, 0.03, {}),
        ("trend", -0.04, 0.03, {"relative weakness": -1}),
        ("reversion", -0.04, 0.03, {}),
    ],
)
def test_relative_strength_must_be_the_stocks_own(style, change, sector, expected):
    strength = Strength(
        sessions=20,
        change=change,
        market=Benchmark(ticker="SPY", change=0.02),
        sector=Benchmark(ticker="XLK", change=sector),
    )

    assert evidence(style, strength=known(strength)) == expected


@pytest.mark.parametrize(
    ("bias", "weights"), [("URSA_MAJOR", [1]), ("URSA_MINOR", []), ("TORO_MAJOR", [2])]
)
def test_against_bias_takes_a_grade_off_an_opposing_bias(bias, weights):
    rules = Rules(strategies={"dip": StrategyRules(against_bias=True)})
    signal = long(alert_type="custom", score=None, strategy="dip", declared="dip")

    analysis = prepare(built(signal, a_context(regime=a_regime(bias))), rules, NOW)

    assert [each.weight for each in reasons_of(analysis)] == weights


def level(price, touches=2, bars_ago=6):
    return (Level(price=price, at=NOW, touches=touches, bars_ago=bars_ago),)


def objections(signal, **facts):
    return [each.text for each in analyse(signal, **facts).concerns if each.kind in CONCERN_COSTS]


def test_a_target_behind_a_level_that_matters_is_a_concern():
    assert objections(long(), chart=chart(resistance=level(102))) == [
        "the target of 106.00 is behind resistance at 102.00, where 2 daily swings turned"
    ]
    assert objections(short(), chart=chart(support=level(97, 1, 40))) == [
        "the target of 94.00 is behind support at 97.00, unbroken for 40 bars of the daily chart"
    ]


@pytest.mark.parametrize("levels", [level(102, touches=1), level(105.5), level(107), level(99)])
def test_a_minor_level_or_one_that_is_not_in_the_way_is_none(levels):
    assert objections(long(), chart=chart(resistance=levels)) == []


@pytest.mark.parametrize(
    ("timeframe", "hold", "stop", "is_inside"),
    [
        ("1d", "10d", 98.5, True),  # 0.25 * 2 * sqrt(10) is 1.58.
        ("1d", "10d", 98.4, False),
        ("1d", "3d", 98.5, False),
        ("1d", "1d", 99.1, True),
        ("5m", "50m", 99.7, False),
        ("5m", "50m", 99.9, True),  # The 5-minute ATR is about 0.23.
        ("5m", "3d", 99.7, True),
    ],
)
def test_noise_is_measured_on_the_timeframe_and_over_the_hold(timeframe, hold, stop, is_inside):
    signal = long(timeframe=timeframe, hold=hold, price=100, stop=stop, targets=(110,))

    assert any("inside the noise" in text for text in objections(signal)) == is_inside


@pytest.mark.parametrize(
    ("ticker", "source", "hold", "weight"),
    [
        ("SPY", RULE, "10d", 3),
        ("QQQ", RULE, "10d", 3),
        ("SPY", RULE, "50m", 2),
        ("SPY", "upstream", "10d", 5),
        ("SPY", "pin", "10d", 5),
        ("AMD", RULE, "10d", 5),
    ],
)
def test_the_desks_own_bias_does_not_count_an_indexs_trend_twice(ticker, source, hold, weight):
    regime = a_regime("TORO_MAJOR", bias_source=source)

    found = evidence(signal={"ticker": ticker, "hold": hold}, technicals=UPTREND, regime=regime)

    assert sum(found.values()) == weight


@pytest.mark.parametrize("ticker", ["GLD", "IAU", "SHY", "IBIT"])
def test_a_fund_that_holds_no_stocks_is_not_judged_by_the_stock_market(ticker):
    assert evidence(signal={"ticker": ticker}, regime=a_regime("URSA_MAJOR", "RED")) == {}


@pytest.mark.parametrize(("hold", "own"), [("50m", {"the 5-minute uptrend": 1.5}), ("3d", {})])
def test_a_short_hold_shares_the_trends_weight_with_the_alerts_own_chart(hold, own):
    rising = chart(timeframe="5m", averages={20: 99.8, 50: 99.5, 200: 99})

    found = evidence(signal={"timeframe": "5m", "hold": hold}, technicals=UPTREND, chart=rising)

    assert found == own | {"the uptrend": 3 - sum(own.values())}


def test_an_unscored_intraday_breakout_can_be_a_take_with_no_help_from_the_market():
    rising = chart(timeframe="5m", averages={20: 99.8, 50: 99.5, 200: 99}, swing_high=swing(99))
    signal = long(score=None, timeframe="5m", hold="50m")

    assert recommend(signal, technicals=UPTREND, chart=rising).action == "TAKE"


def test_a_swing_on_bars_that_ended_yesterday_is_stale():
    old = known(chart(timeframe="5m", swing_high=swing(99)).value, status="stale")

    assert evidence(chart=old) == {"a broken swing high (stale)": 0.5}


def test_an_earlier_sessions_gap_is_dated():
    monday = Gap(on=date(2026, 3, 9), open=100, previous_close=98)

    assert "2% on Mar 9 and has held" in recommend(chart=chart(gap=monday)).seats.toro.analysis


@pytest.mark.parametrize(("hours", "word"), [(19, "stale "), (0.2, "")])
def test_an_intraday_atr_from_yesterdays_file_is_called_stale(hours, word):
    at = NOW - timedelta(hours=hours)
    old = known(chart(timeframe="5m").value, status="stale", at=at)
    atr = known(Atr(timeframe="5m", value=0.4), at=at)

    made = recommend(long(timeframe="5m", hold="50m"), chart=old, atr=atr)

    assert f"the {word}5-minute ATR" in made.seats.risk.stop


def test_volume_is_that_of_one_bar_and_not_of_the_whole_move():
    made = recommend(chart=chart(swing_high=swing(98), relative_volume=0.5))

    assert "last daily bar had only 0.5 times the usual volume" in made.seats.ursa.analysis

"""RSI, swings, levels and relative volume, against hand arithmetic."""

from datetime import date, timedelta

import pytest

from shared.market.indicators import relative_strength_index
from shared.market.source import Bar
from shared.market.swings import find_swings
from shared.market.volume import relative_volume
from shared.trading.hours import trading_hours
from tests.context.desk import trading_days


def daily(closes, last=date(2026, 3, 9), volume=1000):
    days = trading_days(len(closes), last)
    return [
        Bar(*trading_hours("stock", day), close, close + 1, close - 1, close, volume)
        for day, close in zip(days, closes, strict=True)
    ]


def peaks(*tops):
    """Closes of 90, with each top six bars after the one before it."""
    return [close for top in tops for close in (*[90] * 5, top)] + [90] * 5


def test_rsi_is_seeded_with_plain_means_and_then_smoothed():
    closes = [100, 102, 101, 103, 102, 104, 103, 105, 104, 106, 105, 107, 106, 108, 107]

    assert relative_strength_index(daily(closes[1:])) is None
    assert relative_strength_index(daily(closes)) == pytest.approx(100 * 14 / 21)
    # A fall of 7 leaves a mean gain of 13/14, and a mean loss of (6.5 + 7)/14.
    assert relative_strength_index(daily([*closes, 100])) == pytest.approx(100 * 13 / 26.5)


@pytest.mark.parametrize(("step", "rsi"), [(1, 100), (-1, 0), (0, None)])
def test_rsi_of_a_straight_line(step, rsi):
    assert relative_strength_index(daily([100 + step * n for n in range(30)])) == rsi


def test_a_swing_is_known_only_once_five_later_bars_have_closed():
    bars = daily(peaks(100))

    assert find_swings(bars[:-1], "high", atr=2) == (None, ())
    assert find_swings(bars, "high", atr=2).latest.price == 101


@pytest.mark.parametrize(
    ("tops", "levels"),
    [
        ((110, 100), [(101, 1, 5), (111, 1, 11)]),
        ((100, 110), [(111, 1, 5)]),  # A close above the first high broke it.
        ((100, 100.8, 99.9), [(101.8, 3, 5)]),  # Within half an ATR.
        ((100, 98.9), [(99.9, 1, 5), (101, 1, 11)]),
    ],
)
def test_levels_are_unbroken_swings_with_their_touches(tops, levels):
    closes = peaks(*tops)

    resistance = find_swings(daily(closes), "high", atr=2).levels
    support = find_swings(daily([200 - each for each in closes]), "low", atr=2).levels

    assert [(each.price, each.touches, each.bars_ago) for each in resistance] == levels
    assert [(round(200 - each.price, 1), each.touches, each.bars_ago) for each in support] == levels


def test_a_days_volume_is_set_against_the_twenty_days_before_it():
    *before, last = daily([100] * 30)
    bars = [*before, last._replace(volume=2500)]

    assert relative_volume(bars, "stock") == (2.5, 1000, 20)
    assert relative_volume(bars, "index") is None
    assert relative_volume(bars[-8:], "stock") is None


def test_a_half_day_is_not_compared_with_whole_days():
    bars = daily([100] * 30, last=date(2025, 12, 1))
    bars[-2] = bars[-2]._replace(volume=300)  # The day after Thanksgiving.

    assert relative_volume(bars[:-1], "stock") is None
    assert relative_volume(bars, "stock") == (1, 1000, 19)


def test_an_opening_bar_is_compared_with_other_opening_bars_across_a_clock_change():
    step, bars = timedelta(minutes=30), []
    for day in trading_days(5):
        opens = trading_hours("stock", day).opens
        for n in range(13):
            span = opens + n * step, opens + (n + 1) * step
            bars.append(Bar(*span, 100, 101, 99, 100, 1000 if n else 9000))

    assert relative_volume(bars[:-12], "stock", "30m") == (1, 9000, 4)
    assert relative_volume(bars[26:-12], "stock", "30m") is None

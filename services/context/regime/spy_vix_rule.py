"""Our own reading of the regime, from SPY and VIX."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

from shared.events.regime import RULE, Bias, Defcon, Reading
from shared.facts.daily_bars import are_bars_stale, missing_sessions, show_missing
from shared.formats.numbers import show_span
from shared.market.indicators import moving_average
from shared.market.quotes import is_quote_stale
from shared.market.series import Window, once_per_window
from shared.market.source import Bar, Quote
from shared.trading.hours import new_york_date

VIX, FALL, DRAWDOWN = "vix", "spy_fall_pct", "spy_drawdown_pct"
# Any one measure at its threshold sets the level.
THRESHOLDS: dict[Defcon, dict[str, float]] = {
    "RED": {VIX: 35, FALL: 4.0, DRAWDOWN: 12},
    "ORANGE": {VIX: 28, FALL: 2.5, DRAWDOWN: 8},
    "YELLOW": {VIX: 20, FALL: 1.5, DRAWDOWN: 5},
}
# A level holds down to this share of its thresholds, or a VIX near 20 would post notices all day.
EASING = 0.9
NEUTRAL_BAND = 0.01


class Spy(NamedTuple):
    bars: Sequence[Bar]
    quote: Quote


def read_by_rule(
    spy: Spy | None, vix: Quote | None, last: Reading | None, now: datetime
) -> Reading:
    """Needs SPY or VIX. If one is missing, its last values are used and the reading is stale."""
    measures = dict(last.factors) if last else {}
    bias = last.bias if last else None
    stale_notes, gaps, times = [], [], []
    if spy:
        measures |= _spy_measures(*spy)
        bias = _trend(spy.bars)
        times.append(spy.quote.at)
        if are_bars_stale(spy.bars, "stock", now):
            stale_notes.append(f"the last SPY bar is {show_span(now - spy.bars[-1].closes_at)} old")
        elif is_quote_stale(spy.quote.at, "stock", now):
            stale_notes.append(f"the SPY price is {show_span(now - spy.quote.at)} old")
        if missing := _missing_note(spy.bars):
            gaps.append(f"for SPY, {missing}")
        if bias is None:
            gaps.append("a bias needs 50 bars of SPY")
    elif FALL in measures:
        stale_notes.append("SPY is unavailable, so its last values are used")
    else:
        gaps.append("SPY is unavailable")
    if vix:
        measures[VIX] = round(vix.price, 2)
        times.append(vix.at)
        if is_quote_stale(vix.at, "index", now):
            stale_notes.append(f"VIX is {show_span(now - vix.at)} old")
    elif VIX in measures:
        stale_notes.append("VIX is unavailable, so its last value is used")
    else:
        gaps.append("VIX is unavailable")

    gaps += [quote.note for quote in (spy and spy.quote, vix) if quote and quote.note]

    defcon = _defcon(measures, previous=last.defcon if last else None)
    # ORANGE blocks what goes against the bias, which must not be the shorts as a rally breaks.
    if bias in ("TORO_MAJOR", "TORO_MINOR") and defcon in ("ORANGE", "RED"):
        bias = "NEUTRAL"
    return Reading(
        source=RULE,
        status="stale" if stale_notes else "ok",
        at=min(times),
        bias=bias,
        defcon=defcon,
        vix=measures.get(VIX),
        factors=measures,
        note="; ".join(stale_notes + gaps) or None,
    )


@once_per_window
def _spy_measures(bars: Window, quote: Quote) -> dict[str, float]:
    """Against two closes, so that a crash is not forgotten at the next open."""
    newest = Quote(bars[-1].close, bars[-1].closes_at)
    price, at, *_ = newest if newest.at > quote.at else quote
    return {
        name: round(max(0.0, 100 * (1 - price / (price if high is None else high))), 2)
        for name, high in _highest_closes(bars, new_york_date(at)).items()
    }


@once_per_window
def _highest_closes(bars: Window, day: date) -> dict[str, float | None]:
    """Those that each measure falls from. The newest bar may be of the day itself."""
    closes = [bar.close for bar in bars[-21:] if new_york_date(bar.closes_at) < day]
    return {FALL: max(closes[-2:], default=None), DRAWDOWN: max(closes[-20:], default=None)}


@once_per_window
def _missing_note(bars: Window) -> str | None:
    return show_missing(missing_sessions(bars, "stock", bars[-1].closes_at))


@once_per_window
def _trend(bars: Window) -> Bias | None:
    """From closes alone, so that it moves once a day at most."""
    close, sma_20, sma_50 = bars[-1].close, moving_average(bars, 20), moving_average(bars, 50)
    if sma_20 is None or sma_50 is None:
        return None
    long_run = moving_average(bars, 200) or sma_50
    if close > sma_50 * (1 + NEUTRAL_BAND):
        return "TORO_MAJOR" if close > sma_20 > sma_50 > long_run else "TORO_MINOR"
    if close < sma_50 * (1 - NEUTRAL_BAND):
        return "URSA_MAJOR" if close < sma_20 < sma_50 < long_run else "URSA_MINOR"
    return "NEUTRAL"


def _defcon(measures: dict[str, float | None], previous: Defcon | None) -> Defcon:
    share = 1.0
    for level, thresholds in THRESHOLDS.items():
        if level == previous:
            share = EASING
        for name, limit in thresholds.items():
            if (measures.get(name) or 0) >= share * limit:
                return level
    return "GREEN"

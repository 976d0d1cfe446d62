"""Measures what a graded signal's trade makes when it is entered at random times instead.

The entries all come after the signal's own hold. Earlier ones are not neutral, since a signal is
picked for what price just did: they would flatter every dip-buyer and shame every breakout.
Entries during the hold would share the signal's own move, and so hide its edge.
"""

import math
import random
from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import islice, pairwise
from statistics import fmean

from services.auditor.simulate_trade import simulate
from services.auditor.window import Window, ends_within, longest_bar, select_bars, window_until
from shared.events.alerts import Asset, Signal
from shared.events.outcomes import BaselineMeasured, Grade, Levels, RandomEntries
from shared.market.indicators import average_true_range
from shared.market.source import Bar, BarWindow
from shared.trading.holding import bars_timeframe, hold_ends, hold_of
from shared.trading.hours import Session, sessions_from, trading_hours
from shared.trading.splits import is_like_a_split

ENTRIES = 5
SESSIONS_AN_ENTRY = 2  # Each entry is drawn from sessions of its own, so that they spread out.
MIN_STOP_RANGES = 1.4  # Just inside a default stop, for a signal at the very end of its bar.


def plan_entries(signal: Signal, grade: Grade) -> RandomEntries | None:
    """A trade that was never filled has no R to compare."""
    if grade.filled_at is None or grade.starts_at is None:
        return None
    return RandomEntries(
        signal_id=signal.id,
        ticker=signal.ticker,
        asset=signal.asset,
        hold=hold_of(signal),
        timeframe=bars_timeframe(signal),
        levels=grade.levels,
        times=entry_times(signal, grade.starts_at),
    )


def is_comparable(window: Window, bar_window: BarWindow, levels: Levels) -> bool:
    """Whether the stop lies beyond the usual range of its own bar's part before the signal.

    If not, it is often graded a loss for prices that came before it, as no random entry is. This
    looks at no later price, so leaving such a signal out favours no result.
    """
    own_day = select_bars(bar_window, window._replace(days=window.days[:1])).bars
    began = min((bar.opens_at for bar in own_day), default=window.starts_at)
    if began >= window.starts_at:
        return True
    atr = average_true_range(bar_window.before)
    if atr is None or (close := bar_window.before[-1].close) <= 0:
        return False
    opens, closes = trading_hours(window.asset, window.days[0].date)
    usual_range = atr / close * math.sqrt((window.starts_at - began) / (closes - opens))
    return abs(1 - levels.stop / levels.entry) >= MIN_STOP_RANGES * usual_range


def entry_times(signal: Signal, starts_at: datetime) -> tuple[datetime, ...]:
    """Random sessions, at the signal's time of day, so that as many nights are held through.

    A signal from outside the session is matched by entries at the close.
    """
    since_open = starts_at - next(sessions_from(signal.asset, starts_at)).opens
    sessions = _sessions_after_hold(signal.asset, starts_at, hold_of(signal))
    dice, times = random.Random(signal.id), []
    for first in range(0, len(sessions), SESSIONS_AN_ENTRY):
        opens, closes = dice.choice(sessions[first : first + SESSIONS_AN_ENTRY])
        times.append(min(opens + since_open, closes) if since_open > timedelta() else closes)
    return tuple(times)


def baseline_ends(asset: Asset, starts_at: datetime, hold: str) -> datetime:
    """The latest time at which a random entry for such a trade can still be open."""
    return hold_ends(asset, _sessions_after_hold(asset, starts_at, hold)[-1].closes, hold)


def entries_window(entries: RandomEntries) -> Window:
    """From the first entry's session to the end of a hold that starts at the last one's close."""
    asset, hold, times = entries.asset, entries.hold, entries.times
    first, last = (next(sessions_from(asset, times[n] - datetime.resolution)) for n in (0, -1))
    ends_at = hold_ends(asset, last.closes, hold)
    return window_until(asset, first.opens, ends_at, longest_bar(hold, entries.timeframe))


def measure(
    entries: RandomEntries, window: Window, bar_window: BarWindow, now: datetime
) -> BaselineMeasured | None:
    """Return None unless there are trustworthy bars for every entry, whatever its result."""
    coverage = select_bars(bar_window, window)
    bars = coverage.bars
    if coverage.missing_day or not bars or min(bar.close for bar in bars) <= 0:
        return None
    may_hide_splits = entries.asset == "stock" and not bar_window.knows_splits
    if may_hide_splits and any(is_like_a_split(a.close, b.open) for a, b in pairwise(bars)):
        return None
    results = [_trade_r(entries, bars, at) for at in entries.times]
    return BaselineMeasured(
        at=now,
        signal_id=entries.signal_id,
        r=round(fmean(results), 4) + 0.0,
        entries=len(results),
        known_at=window.ends_at,
    )


def _sessions_after_hold(asset: Asset, starts_at: datetime, hold: str) -> list[Session]:
    ends_at = hold_ends(asset, starts_at, hold)
    later = (each for each in sessions_from(asset, ends_at) if each.opens >= ends_at)
    return list(islice(later, ENTRIES * SESSIONS_AN_ENTRY))


def _trade_r(entries: RandomEntries, bars: Sequence[Bar], at: datetime) -> float:
    """Enter at the first close from `at` on, with the levels at the same distances in percent."""
    index = min(bisect_left(bars, at, key=lambda bar: bar.closes_at), len(bars) - 1)
    price, starts_at, own = bars[index].close, bars[index].closes_at, entries.levels
    ends_at = hold_ends(entries.asset, starts_at, entries.hold)
    end = bisect_left(bars, True, index + 1, key=lambda bar: not ends_within(bar, ends_at))
    scale = price / own.entry
    levels = Levels(
        entry=price, stop=own.stop * scale, targets=(own.targets[0] * scale,), source=own.source
    )
    sign = 1 if own.stop < own.entry else -1
    trade = simulate(levels, sign, starts_at, price, bars[index + 1 : end])
    trade.close_out()
    return trade.in_r(trade.entry if trade.exit is None else trade.exit) or 0.0

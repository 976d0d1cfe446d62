"""Measures what a graded signal's trade makes when it is entered at random times instead.

The entries all come after the signal's own hold. Earlier ones are not neutral, since a signal is
picked for what price just did: they would flatter every dip-buyer and shame every breakout.
Entries during the hold would share the signal's own move, and so hide its edge.
"""

import math
import random
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import islice, pairwise

from services.auditor.coverage import ends_within, select_bars
from services.auditor.simulate_trade import Trade
from services.auditor.splits import small_splits
from services.auditor.window import Window, hold_window, longest_bar, window_until
from shared.events.alerts import Asset, Signal
from shared.events.outcomes import BaselineMeasured, Grade, Levels, RandomEntries
from shared.market.indicators import average_true_range
from shared.market.series import CLOSES_AT, OPENS_AT
from shared.market.source import Bar, BarWindow
from shared.trading.holding import bars_timeframe, hold_ends, hold_of
from shared.trading.hours import Session, next_session, sessions_from, trading_hours
from shared.trading.splits import is_like_a_split

ENTRIES = 5
SESSIONS_AN_ENTRY = 2  # Each entry is drawn from sessions of its own, so that they spread out.
MIN_STOP_RANGES = 1.4  # Just inside a default stop, for a signal at the very end of its bar.

_hold_ends = lru_cache(maxsize=4096)(hold_ends)  # Entries are at the closes of bars, so share them.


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
    own_day = Window(*window[:3], window.days[:1], window.longest_bar)
    began = min(map(OPENS_AT, select_bars(bar_window, own_day).bars), default=window.starts_at)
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
    since_open = starts_at - next_session(signal.asset, starts_at).opens
    window = hold_window(signal.asset, starts_at, hold_of(signal), bars_timeframe(signal))
    choices = _sessions_from(signal.asset, window.ends_at)
    picked = map(random.Random(signal.id).choice, choices)
    if since_open <= timedelta():
        return tuple(closes for _, closes in picked)
    return tuple([min(opens + since_open, closes) for opens, closes in picked])


def baseline_ends(asset: Asset, starts_at: datetime, hold: str) -> datetime:
    """The latest time at which a random entry for such a trade can still be open."""
    choices = _sessions_from(asset, hold_ends(asset, starts_at, hold))
    return hold_ends(asset, choices[-1][-1].closes, hold)


def entries_window(entries: RandomEntries) -> Window:
    """From the first entry's session to the end of a hold that starts at the last one's close."""
    times = entries.times
    return _window_of(entries.asset, times[0], times[-1], entries.hold, entries.timeframe)


def measure(
    entries: RandomEntries, window: Window, bar_window: BarWindow, now: datetime
) -> BaselineMeasured | None:
    """Return None unless there are trustworthy bars for every entry, whatever its result."""
    coverage = select_bars(bar_window, window)
    bars = coverage.bars
    if coverage.missing_day or not bars:
        return None
    may_hide_splits = entries.asset == "stock" and bar_window.may_hide_splits
    small = small_splits(bar_window, coverage, window.starts_at) if may_hide_splits else ()
    if any(found == "likely" for _, found in small):
        return None
    if not coverage.is_calm:
        if min(bar.close for bar in bars) <= 0:
            return None
        if may_hide_splits and any(is_like_a_split(a.close, b.open) for a, b in pairwise(bars)):
            return None
    results = [_trade_r(entries, bars, at) for at in entries.times]
    return BaselineMeasured(
        at=now,
        signal_id=entries.signal_id,
        r=round(math.fsum(results) / len(results), 4) + 0.0,
        entries=len(results),
        known_at=window.ends_at,
    )


@lru_cache(maxsize=16)  # A backtest measures a baseline as soon as it has planned it.
def _window_of(asset: Asset, first: datetime, last: datetime, hold: str, timeframe: str) -> Window:
    opens = next_session(asset, first - datetime.resolution).opens
    closes = next_session(asset, last - datetime.resolution).closes
    return _window(asset, opens, closes, hold, timeframe)


@lru_cache(maxsize=512)
def _window(asset: Asset, opens: datetime, closes: datetime, hold: str, timeframe: str) -> Window:
    return window_until(asset, opens, hold_ends(asset, closes, hold), longest_bar(hold, timeframe))


@lru_cache(maxsize=512)
def _sessions_from(asset: Asset, at: datetime) -> list[list[Session]]:
    """For each entry, the sessions from which it is drawn. None has opened before `at`."""
    if (first := next_session(asset, at)).opens != at:
        return _sessions_from(asset, first.opens if first.opens > at else first.closes)
    sessions = sessions_from(asset, at)
    return [list(islice(sessions, SESSIONS_AN_ENTRY)) for _ in range(ENTRIES)]


def _trade_r(entries: RandomEntries, bars: Sequence[Bar], at: datetime) -> float:
    """Enter at the first close from `at` on, with the levels at the same distances in percent."""
    index = bisect_left(bars, at, hi=len(bars) - 1, key=CLOSES_AT)
    (_, starts_at, _, _, _, price, _), own = bars[index], entries.levels
    ends_at = _hold_ends(entries.asset, starts_at, entries.hold)
    end = bisect_right(bars, ends_at, index + 1, key=CLOSES_AT)
    if end < len(bars) and ends_within(bars[end], ends_at):
        end += 1
    sign = 1 if own.stop < own.entry else -1
    entry, scale = sign * price, sign * price / own.entry
    trade = Trade(entry, own.stop * scale, [own.targets[0] * scale], entry)
    trade.fill_at(entry)
    trade.follow(bars[index + 1 : end], sign, starts_at)
    trade.close_out()
    return trade.in_r(trade.entry if trade.exit is None else trade.exit) or 0.0

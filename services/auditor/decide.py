"""Computes a signal's grade, or why it is pending. The result depends only on the bars."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from services.auditor.coverage import Coverage, is_too_coarse, prices_at, select_bars
from services.auditor.levels_and_start import GradingInputs
from services.auditor.simulate_trade import Trade, simulate
from services.auditor.splits import align
from services.auditor.window import Window
from shared.events.outcomes import Grade, Levels, PendingKind
from shared.formats.numbers import show_number, show_price
from shared.formats.text import counted
from shared.formats.times import show_date, show_time
from shared.market.indicators import ATR_DAYS, average_true_range
from shared.market.series import CLOSES_AT
from shared.market.source import Bar, BarWindow
from shared.trading.cfds import is_cfd
from shared.trading.holding import bars_timeframe, hold_of, show_hold
from shared.trading.hours import trading_hours
from shared.trading.levels import atr_for, sign_of, stop_for, targets_for, valid_targets
from shared.trading.timeframes import DAILY, show_timeframe

_ATR_MAX_AGE = timedelta(days=7)
_SLIP_R = 0.1  # Feeds differ a little, and price moves while an alert travels.


class Pending(NamedTuple):
    kind: PendingKind
    reason: str


def blocker(inputs: GradingInputs, now: datetime) -> Pending | None:
    """Return the reason that the signal cannot be graded whatever the bars, if there is one."""
    signal = inputs.signal
    if signal.foreign_venue:
        listed = f"{signal.ticker} is listed on {signal.foreign_venue}"
        return Pending("bars", f"{listed}, and only US listings are looked up")
    if inputs.awaits_card_until and now < inputs.awaits_card_until:
        return Pending("card", "its card is still being made")
    return None


def grade(
    inputs: GradingInputs, bar_window: BarWindow, now: datetime, own_bars: Sequence[Bar] = ()
) -> Grade | Pending:
    """`bar_window` must hold no bar that closes after `now`.

    `own_bars` are the earlier bars of the signal's timeframe, if its levels need their ATR.
    """
    window = inputs.window
    if window.longest_bar and is_too_coarse(bar_window, window):
        needs = f"a hold of {show_hold(hold_of(inputs.signal))} needs {_needed(window)}"
        remedy = 'add a file of them and run "committee grade"'
        return Pending("coarse", f"{needs}, and there are only longer ones: {remedy}")
    coverage = select_bars(bar_window, window)
    if inputs.enters_at_next_open:
        coverage = coverage.opening_from(inputs.starts_at)
    if not coverage.bars:
        return _pending(inputs, coverage, now, "no bar has closed since the signal")
    for_atr = (own_bars or bar_window.before) if inputs.needs_atr else ()
    before, bars, problem, factor, doubts = align(inputs, bar_window, for_atr, coverage)
    if problem and not bars:
        return Pending("prices", problem)

    notes = []
    if factor != 1:
        times = show_number(round(factor, 4))
        notes.append(f"The bars look adjusted for a later split, and were multiplied by {times}.")
    if inputs.levels is None:
        atr = average_true_range(before) if own_bars else _atr_from_daily(inputs, before)
        derived = _derive_levels(inputs, atr, bars[0].open)
        if isinstance(derived, Pending):
            return derived
        levels, price, level_notes = derived
        notes += level_notes
        if levels.source == "atr" and not own_bars and bars_timeframe(inputs.signal) != DAILY:
            name = show_timeframe(bars_timeframe(inputs.signal))
            notes.append(f"Too few {name} bars came before it, so the daily ATR was scaled.")
    else:
        levels, price = inputs.levels, inputs.price
    if market := _price_off_entry(inputs, levels, bar_window, factor):
        price = market
        notes.append(f"The market was near {show_price(market)}, so the entry had to be touched.")

    trade = simulate(levels, sign_of(inputs.signal), inputs.starts_at, price, bars)
    known_at = max(map(CLOSES_AT, bars[: trade.bar + 1]))
    if not trade.is_over:
        if problem:
            return Pending("prices", problem)
        if coverage.missing_day:
            return _pending(inputs, coverage, now, _trade_status(trade))
        trade.close_out()
        known_at = max(known_at, window.ends_at)
        last = bars[-1].closes_at
        if trade.result == "EXPIRED" and window.longest_bar and last != window.ends_at:
            notes.append(f"Its hold was rounded to the nearest close of a bar, {show_time(last)}.")
    if is_cfd(inputs.signal) and coverage.day_numbers[trade.bar]:
        notes.append("A CFD trades on while its index is closed, and may have ended differently.")
    notes += [note for index, note in doubts if index <= trade.bar]
    if trade.result == "LOSS" and bars[trade.bar].opens_at < inputs.starts_at:
        notes.append("The signal's own bar reached the stop, and no finer bars rule that out.")
    elif trade.result == "LOSS" and trade.may_have_filled and trade.fill_bar == trade.bar:
        notes.append("The signal's own bar reached the entry, and no finer bars rule out a fill.")
    elif trade.may_have_won and not trade.reached:
        notes.append("One bar reached the first target, but perhaps before the entry.")
    if trade.is_over and trade.fill is None:
        notes.append("Price gapped past both the entry and the first target.")
    elif trade.fill is not None and trade.fill <= trade.stop:
        notes.append("Price gapped past both the entry and the stop, so it was in and out at once.")
    return _build_grade(inputs, levels, trade, coverage, known_at, notes)


def graded_bars(inputs: GradingInputs, bar_window: BarWindow) -> Sequence[Bar]:
    """The bars on which a card was graded, in the prices of its own time."""
    return align(inputs, bar_window, (), select_bars(bar_window, inputs.window)).bars


def _atr_from_daily(inputs: GradingInputs, before: Sequence[Bar]) -> float | None:
    is_recent = before and inputs.starts_at - before[-1].closes_at <= _ATR_MAX_AGE
    return atr_for(inputs.signal, average_true_range(before), DAILY) if is_recent else None


def _derive_levels(
    inputs: GradingInputs, atr: float | None, first_open: float
) -> tuple[Levels, float | None, list[str]] | Pending:
    """Return the levels that a card would have given, the starting price and any notes."""
    signal, price, notes = inputs.signal, inputs.price, []
    entry = signal.entry or signal.price
    if entry is None:
        entry = price = first_open
        notes.append("The signal had no price, so its entry is the first open after it.")
    stop, source = stop_for(signal, entry, atr) if entry > 0 else (None, "atr")
    if stop is None:
        why = "the ATR does not fit" if atr else f"an ATR needs the {ATR_DAYS + 1} days before it"
        return Pending("levels", f"the signal has no stop that fits its side, and {why}")
    targets, _ = targets_for(signal, entry, stop, atr)
    if not targets:
        return Pending("levels", "no target above zero would pay for its stop")
    lost_a_target = len(valid_targets(signal, entry)) < len(set(signal.targets))
    if signal.stop not in (None, stop) or lost_a_target:
        notes.append("Levels of the alert's that were on the wrong side were set aside.")
    levels = Levels(
        entry=entry, stop=stop, targets=targets[:2], source="alert" if source == "alert" else "atr"
    )
    return levels, price, notes


def _price_off_entry(
    inputs: GradingInputs, levels: Levels, bar_window: BarWindow, factor: float
) -> float | None:
    """Return the starting price nearest the entry, if the market was not at the entry."""
    traded = prices_at(bar_window, inputs.starts_at) if inputs.price_may_be_an_order else ()
    if not (prices := [factor * each for each in traded]):
        return None
    nearest = min(max(levels.entry, min(prices)), max(prices))
    is_apart = abs(nearest - levels.entry) > _SLIP_R * abs(levels.entry - levels.stop)
    return nearest if is_apart else None


def _pending(inputs: GradingInputs, coverage: Coverage, now: datetime, status: str) -> Pending:
    window, day, hold = inputs.window, coverage.missing_day, show_hold(hold_of(inputs.signal))
    if day and trading_hours(window.asset, day.date).closes <= now:
        so_far = f"; until then {status}" if coverage.bars else ""
        return Pending("bars", f"{_needed(window)} are missing for {show_date(day.date)}{so_far}")
    return Pending("open", f"{status}; its hold of {hold} ends {show_time(window.ends_at)}")


def _needed(window: Window) -> str:
    if window.longest_bar is None:
        return "bars"
    minutes = max(window.longest_bar // timedelta(minutes=1), 1)
    return f"bars of {counted(minutes, 'minute')} or less"


def _trade_status(trade: Trade) -> str:
    if trade.fill is None:
        return "price has not touched the entry"
    if trade.reached:
        return "it is at least a WIN, and may yet reach the second target"
    return "price has reached neither the stop nor a target"


def _build_grade(
    inputs: GradingInputs,
    levels: Levels,
    trade: Trade,
    coverage: Coverage,
    known_at: datetime,
    notes: list[str],
) -> Grade:
    unfilled = Grade(
        result=trade.result,
        r=None,
        levels=levels,
        starts_at=inputs.starts_at,
        known_at=known_at,
        notes=tuple(notes),
    )
    if trade.fill is None or trade.exit is None:
        return unfilled
    sign, at_once = sign_of(inputs.signal), trade.fill_bar < 0
    filled_on = 0 if at_once else coverage.day_numbers[trade.fill_bar]
    filled_at = inputs.starts_at if at_once else coverage.bars[trade.fill_bar].opens_at
    return replace(
        unfilled,
        r=trade.in_r(trade.exit),
        filled_at=max(filled_at, inputs.starts_at),
        exited_at=coverage.bars[trade.exit_bar].closes_at,
        fill=sign * trade.fill,
        exit=sign * trade.exit,
        best_r=trade.in_r(trade.best),
        worst_r=trade.in_r(trade.worst),
        days_held=coverage.day_numbers[trade.exit_bar] - filled_on,
    )

"""A signal's grade, or why it has none yet. It rests on the bars, not on when it is worked out."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from services.auditor.grading_input import GradingInputs
from services.auditor.simulate_trade import Trade, play
from services.auditor.splits import align
from services.auditor.window import TRADING_DAYS, Day, Seen, look, prices_at, window
from shared.events.outcomes import Grade, Levels, PendingKind
from shared.formats.numbers import show_number, show_price
from shared.formats.times import show_date, show_time
from shared.market.source import Bar, BarWindow
from shared.trading.indicators import ATR_DAYS, average_true_range
from shared.trading.levels import sign_of, stop_for, targets_for, valid_targets

_ATR_KEEPS = timedelta(days=7)
_SLIP_R = 0.1  # Feeds differ a little, and price moves while an alert travels.


class Pending(NamedTuple):
    kind: PendingKind
    reason: str


def hindrance(terms: GradingInputs, now: datetime) -> Pending | None:
    """Why bars would be of no use, if that is so."""
    signal = terms.signal
    if signal.foreign_venue:
        listed = f"{signal.ticker} is listed on {signal.foreign_venue}"
        return Pending("bars", f"{listed}, and only US listings are looked up")
    if terms.awaits_card_until and now < terms.awaits_card_until:
        return Pending("card", "its card is still being made")
    return None


def grade(terms: GradingInputs, bar_window: BarWindow, now: datetime) -> Grade | Pending:
    """`aftermath` holds no bar that closes after `now`."""
    asset = terms.signal.asset
    days = window(asset, terms.starts_at)
    seen = look(bar_window, days, asset, terms.starts_at)
    if terms.enters_at_next_open:
        seen = seen.opening_from(terms.starts_at)
    if not seen.bars:
        return _unfinished(seen, days, now, "no bar has closed since the signal")
    before, bars, doubt, factor = align(terms, bar_window, seen.bars)
    if doubt and not bars:
        return Pending("prices", doubt)

    notes = [] if factor == 1 else [_split_note(factor)]
    if terms.levels is None:
        levelled = _with_levels(terms, before, bars[0].open)
        if isinstance(levelled, Pending):
            return levelled
        levels, price, of_levels = levelled
        notes += of_levels
    else:
        levels, price = terms.levels, terms.price
    if terms.price_may_be_an_order and (market := _market_apart(terms, levels, bar_window, factor)):
        price = market
        notes.append(f"The market was near {show_price(market)}, so the entry had to be touched.")

    trade = play(levels, sign_of(terms.signal), terms.starts_at, price, bars)
    known_at = max(bar.closes_at for bar in bars[: trade.bar + 1])
    if not trade.is_over:
        if doubt:
            return Pending("prices", doubt)
        if seen.stops_on:
            return _unfinished(seen, days, now, _standing(trade))
        trade.close_out()
        known_at = max(known_at, days[-1].hours.closes)
    if trade.result == "LOSS" and bars[trade.bar].opens_at < terms.starts_at:
        notes.append("The signal's own bar reached the stop, and no finer bars rule that out.")
    elif trade.result == "LOSS" and trade.may_have_filled and trade.fill_bar == trade.bar:
        notes.append("The signal's own bar reached the entry, and no finer bars rule out a fill.")
    elif trade.may_have_won and not trade.reached:
        notes.append("One bar reached the first target, but perhaps before the entry.")
    if trade.is_over and trade.fill is None:
        notes.append("Price gapped past both the entry and the first target.")
    elif trade.fill is not None and trade.fill <= trade.stop:
        notes.append("Price gapped past both the entry and the stop, so it was in and out at once.")
    return _final(terms, levels, trade, seen, known_at, notes)


def _with_levels(
    terms: GradingInputs, before: Sequence[Bar], first_open: float
) -> tuple[Levels, float | None, list[str]] | Pending:
    """The levels that a card would have given, the price at the start, and what to say of them."""
    signal, price, notes = terms.signal, terms.price, []
    entry = signal.entry or signal.price
    if entry is None:
        entry = price = first_open
        notes.append("The signal had no price, so its entry is the first open after it.")
    is_recent = before and terms.starts_at - before[-1].closes_at <= _ATR_KEEPS
    atr = average_true_range(before) if is_recent else None
    stop, source = stop_for(signal, entry, atr) if entry > 0 else (None, "atr")
    if stop is None:
        lack = "the ATR does not fit" if atr else f"an ATR needs the {ATR_DAYS + 1} days before it"
        return Pending("levels", f"the signal has no stop that fits its side, and {lack}")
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


def _market_apart(
    terms: GradingInputs, levels: Levels, bar_window: BarWindow, factor: float
) -> float | None:
    """The price at the start that is nearest the entry, if the bars show that they were apart."""
    if not (prices := [factor * each for each in prices_at(bar_window, terms.starts_at)]):
        return None
    nearest = min(max(levels.entry, min(prices)), max(prices))
    is_apart = abs(nearest - levels.entry) > _SLIP_R * abs(levels.entry - levels.stop)
    return nearest if is_apart else None


def _unfinished(seen: Seen, days: Sequence[Day], now: datetime, standing: str) -> Pending:
    if (day := seen.stops_on) and day.hours.closes <= now:
        so_far = f"; until then {standing}" if seen.bars else ""
        return Pending("bars", f"bars are missing for {show_date(day.date)}{so_far}")
    ends = show_time(days[-1].hours.closes)
    return Pending("open", f"{standing}; its {TRADING_DAYS} trading days end {ends}")


def _standing(trade: Trade) -> str:
    if trade.fill is None:
        return "price has not touched the entry"
    if trade.reached:
        return "it is at least a WIN, and may yet reach the second target"
    return "price has reached neither the stop nor a target"


def _split_note(factor: float) -> str:
    times = show_number(round(factor, 4))
    return f"The bars look adjusted for a later split, and were multiplied by {times}."


def _final(
    terms: GradingInputs,
    levels: Levels,
    trade: Trade,
    seen: Seen,
    known_at: datetime,
    notes: list[str],
) -> Grade:
    if trade.fill is None or trade.exit is None:
        return Grade(
            result=trade.result,
            r=None,
            levels=levels,
            starts_at=terms.starts_at,
            known_at=known_at,
            notes=tuple(notes),
        )
    sign, at_once = sign_of(terms.signal), trade.fill_bar < 0
    filled_on = 0 if at_once else seen.day_numbers[trade.fill_bar]
    filled_at = terms.starts_at if at_once else seen.bars[trade.fill_bar].opens_at
    return Grade(
        result=trade.result,
        r=trade.in_r(trade.exit),
        levels=levels,
        starts_at=terms.starts_at,
        known_at=known_at,
        filled_at=max(filled_at, terms.starts_at),
        fill=sign * trade.fill,
        exit=sign * trade.exit,
        best_r=trade.in_r(trade.best),
        worst_r=trade.in_r(trade.worst),
        days_held=seen.day_numbers[trade.exit_bar] - filled_on,
        notes=tuple(notes),
    )

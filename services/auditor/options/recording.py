"""Decides which options to quote, and when.

A quote is most useful just as the underlying reaches the entry, the stop or the target. A routine
one gives the model that day's volatility, in case price only touches a level between two checks.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from services.auditor.levels_and_start import GradingInputs
from services.auditor.options.card_option import CardOption
from shared.events.outcomes import OptionQuoted, OptionTracked
from shared.market.quotes import QUOTE_LAG
from shared.options.contracts import last_trades_at
from shared.trading.holding import hold_of, intraday_length
from shared.trading.hours import sessions_from

ROUND = timedelta(minutes=5)
PRICES_A_ROUND = 10  # Tickers. With more, they take turns.
QUOTES_A_ROUND = 5  # Structures, each of one expiry.
PAUSE_AFTER_FAILURE = timedelta(minutes=30)
_DAILY_FROM = timedelta(minutes=10)  # Before the close. A delayed quote is then still near it.
_MIN_SPACING, _QUOTES_A_HOLD = timedelta(minutes=15), 20  # For an intraday hold.

Cause = Literal["entry", "exit", "routine"]


class Tracking(NamedTuple):
    option: OptionTracked
    quoted: Sequence[OptionQuoted]  # Oldest first.

    def has(self, cause: Cause) -> bool:
        return any(each.cause == cause for each in self.quoted)


def track(option: CardOption, inputs: GradingInputs, now: datetime) -> OptionTracked | None:
    """None if the hold is over."""
    signal, levels = inputs.signal, inputs.levels
    ends_at = min(inputs.window.ends_at, last_trades_at(option.structure.long, signal.ticker))
    if levels is None or ends_at <= now:
        return None
    length = intraday_length(hold_of(signal))
    spacing = max(length / _QUOTES_A_HOLD, _MIN_SPACING) if length else None
    return OptionTracked(
        at=now,
        signal_id=signal.id,
        ticker=signal.ticker,
        asset=signal.asset,
        legs=option.symbols,
        levels=levels,
        price=inputs.price or option.inputs.spot,
        every_minutes=spacing // timedelta(minutes=1) if spacing else None,
        until=ends_at + QUOTE_LAG,
    )


def next_round(after: datetime) -> datetime:
    """Rounds are at fixed times, so that all cards share one timer."""
    seconds = ROUND.total_seconds()
    at = datetime.fromtimestamp((after.timestamp() // seconds + 1) * seconds, UTC)
    return max(at, next(sessions_from("stock", at - QUOTE_LAG)).opens + ROUND)


def is_quoting(now: datetime) -> bool:
    """From the open, until a delayed feed has reached the close."""
    return next(sessions_from("stock", now - QUOTE_LAG)).opens <= now


def tickers_to_check(trackings: Sequence[Tracking], now: datetime) -> list[OptionTracked]:
    """One option for each ticker whose price is wanted. Intraday holds go first."""
    waiting = [each.option for each in trackings if not each.has("exit")]
    turn = int(now.timestamp() // ROUND.total_seconds()) * PRICES_A_ROUND
    chosen: dict[str, OptionTracked] = {}
    for is_intraday in (True, False):
        found = {each.ticker: each for each in waiting if bool(each.every_minutes) == is_intraday}
        names = sorted(found.keys() - chosen.keys())
        room = min(PRICES_A_ROUND - len(chosen), len(names))
        for name in (names[(turn + n) % len(names)] for n in range(room)):
            chosen[name] = found[name]
    return list(chosen.values())


def quotes_wanted(
    trackings: Sequence[Tracking], prices: dict[str, float], now: datetime
) -> list[tuple[OptionTracked, Cause]]:
    """The most useful first: at a level, then of intraday holds, then the longest unquoted."""
    wanted = [
        (each, cause)
        for each in trackings
        if (cause := _level_reached(each, prices.get(each.option.ticker)) or _routine(each, now))
    ]
    wanted.sort(
        key=lambda pair: (pair[1] == "routine", not pair[0].option.every_minutes, _last_at(pair[0]))
    )
    return [(each.option, cause) for each, cause in wanted[:QUOTES_A_ROUND]]


def _level_reached(tracking: Tracking, price: float | None) -> Cause | None:
    if price is None or tracking.has("exit"):
        return None
    levels, start = tracking.option.levels, tracking.option.price
    if start != levels.entry and not tracking.has("entry"):
        return "entry" if min(start, price) <= levels.entry <= max(start, price) else None
    low, high = sorted((levels.stop, levels.targets[0]))
    return None if low < price < high else "exit"


def _routine(tracking: Tracking, now: datetime) -> Cause | None:
    option, since = tracking.option, _last_at(tracking)
    last = tracking.quoted[-1] if tracking.quoted else None
    if last and last.cause != "routine" and (delay := last.at - last.quoted_at) > ROUND:
        # A delayed feed shows the moment at the level only later.
        is_due = now - since >= min(delay, QUOTE_LAG) - ROUND / 2
    elif tracking.has("exit"):
        is_due = False
    elif option.every_minutes:
        is_due = now - since >= timedelta(minutes=option.every_minutes) - ROUND / 2
    else:
        is_due = since < next(sessions_from("stock", now - QUOTE_LAG)).closes - _DAILY_FROM <= now
    return "routine" if is_due else None


def _last_at(tracking: Tracking) -> datetime:
    return tracking.quoted[-1].at if tracking.quoted else tracking.option.at

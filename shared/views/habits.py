"""Finds the trades that show a habit, and what each made against a fair comparison.

A trade is picked by what was known when the trader acted, and never by its result. Losses beyond
the stop, or winners that later rose, would show a cost for every trader.
"""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from statistics import median

from shared.trading.confidence_intervals import day_of
from shared.views.real_trades import Moment, PlanExit, RealTrade

STRAIGHT_AFTER = timedelta(minutes=30)
STOP_GRACE = timedelta(minutes=15)
OVERSIZED = 1.5  # Times the usual size.
USUAL_OF = 20  # The usual size is the median of this many earlier trades.

_MIN_EARLIER = 5
_NEAR_TARGET = 0.9  # Of the way there. Selling this close to it is following the plan.
_MAX_ENTRY_GAP = 0.25  # Further from the plan's entry, a price is an option's or from past a split.

Results = list[tuple[RealTrade, float]]  # Each trade with its dollars.


def after_a_loss(trades: Sequence[RealTrade]) -> tuple[Results, Results]:
    """The trades that were opened straight after a loss, and the others with a time of day."""
    losses = sorted(
        each.closed.at
        for each in trades
        if each.closed and each.closed.has_time and each.profit_usd < 0
    )
    found: tuple[Results, Results] = [], []
    for trade in trades:
        if trade.opened.has_time:
            # Strictly earlier, so that neither a trade's own loss nor a roll counts.
            earlier = bisect_left(losses, at := trade.opened.at)
            is_after = earlier > 0 and at - losses[earlier - 1] <= STRAIGHT_AFTER
            found[not is_after].append((trade, trade.profit_usd))
    return found


def oversized(trades: Sequence[RealTrade]) -> tuple[Results, Results]:
    """The oversized trades, and the others as if they had been as large. `trades` is oldest first.

    The others are scaled to the oversized trades' mean size, so that the two compare fairly.
    """
    earlier = defaultdict[str, deque[float]](lambda: deque(maxlen=USUAL_OF))
    large: list[RealTrade] = []
    others: list[RealTrade] = []
    for trade in trades:
        if not trade.size:
            continue
        if len(sizes := earlier[trade.size_kind]) >= _MIN_EARLIER:
            (large if trade.size > OVERSIZED * median(sizes) else others).append(trade)
        sizes.append(trade.size)
    counts, totals = Counter(each.size_kind for each in large), defaultdict[str, float](float)
    for trade in large:
        totals[trade.size_kind] += trade.size
    scaled = [
        (each, each.profit_usd / each.size * totals[kind] / counts[kind])
        for each in others
        if (kind := each.size_kind) in counts
    ]
    return [(each, each.profit_usd) for each in large], scaled


def held_past_the_stop(trades: Iterable[RealTrade], plans: Mapping[str, PlanExit]) -> Results:
    """What each such trade made after the stop, counted from the price at the stop."""
    found = []
    for trade in trades:
        plan = plans.get(trade.signal_id or "")
        if not (plan and plan.is_stop and _follows(trade, plan)):
            continue
        late = plan.at + STOP_GRACE
        held, after_usd = defaultdict[str, float](float), 0.0
        for moment, units, cost_usd in trade.orders:
            if moment.at > late and (moment.has_time or moment.day > day_of(plan.at)):
                after_usd -= cost_usd
            else:
                for symbol, count in units.items():
                    held[symbol] += count
        if (at_stop_usd := _value_at_exit(held, plan)) is not None:
            found.append((trade, after_usd - at_stop_usd))
    return found


def cut_winners(trades: Iterable[RealTrade], plans: Mapping[str, PlanExit]) -> Results:
    """What each first sale at a profit brought, over what the plan's exit would have, stops too."""
    found = []
    for trade in trades:
        plan = plans.get(trade.signal_id or "")
        if not (plan and trade.orders):
            continue
        symbol = next(iter(trade.orders[0].units))
        held = paid_usd = 0.0
        for moment, units, cost_usd in trade.orders:
            if not (count := units.get(symbol)):
                break
            if held * count >= 0:
                held, paid_usd = held + count, paid_usd + cost_usd
                continue
            is_winner = -cost_usd > paid_usd * -count / held
            is_cut = is_winner and _is_early(moment, plan, symbol, cost_usd / count)
            if is_cut and _follows(trade, plan):
                sold = {each: -number for each, number in units.items()}
                if (by_plan_usd := _value_at_exit(sold, plan)) is not None:
                    found.append((trade, -cost_usd - by_plan_usd))
            break
    return found


def _is_early(moment: Moment, plan: PlanExit, symbol: str, price: float) -> bool:
    way = plan.target - plan.entry
    if symbol == plan.ticker and (price - plan.entry) * way >= _NEAR_TARGET * way**2:
        return False
    return moment.at < plan.at if moment.has_time else moment.day < day_of(plan.at)


def _follows(trade: RealTrade, plan: PlanExit) -> bool:
    """Whether it opened with the card's own shares or structure, which the grade has priced."""
    if not trade.orders or _value_at_exit((first := trade.orders[0]).units, plan) is None:
        return False
    count = first.units.get(plan.ticker)
    return not count or abs(first.cost_usd / count - plan.entry) <= _MAX_ENTRY_GAP * abs(plan.entry)


def _value_at_exit(units: Mapping[str, float], plan: PlanExit) -> float | None:
    """None unless the units are the card's shares or structure, on the card's side."""
    held = {symbol: count for symbol, count in units.items() if abs(count) > 1e-9}
    if held.keys() == {plan.ticker} and (held[plan.ticker] > 0) == plan.is_long:
        return held[plan.ticker] * plan.exit
    count = held.get(plan.legs[0], 0) if plan.legs else 0
    if count > 0 and held == dict(zip(plan.legs, (count, -count), strict=False)):
        return count * plan.option_exit
    return None

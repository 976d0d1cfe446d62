"""The part of a chain that a trade can use, which is small enough to store in an event."""

import math
from bisect import bisect
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta

from shared.events.options import Contract, Right
from shared.options.contracts import last_trades_at, root_of, settles_at
from shared.options.straddle import straddle

NEAREST_STRIKES = 7  # Of both rights: for put-call parity, and for the narrowest spreads.
# The most strikes of one expiry: for long options and debit spreads, and for credit spreads.
MOST_BOUGHT, MOST_SOLD = 22, 14
# Further out, one strike is kept in each of these bands, in standard deviations from the price.
_BANDS = (-2, -1.4, -1, -0.7, -0.45, -0.2, 0, 0.2, 0.45, 0.7, 1, 1.4, 2)
_USUAL_VOLATILITY = 0.4  # Only to space the strikes, where no straddle is quoted.
_STRADDLE_DEVIATIONS = math.sqrt(2 / math.pi)


def tradable_series(
    contracts: Iterable[Contract], ticker: str, now: datetime
) -> list[list[Contract]]:
    """The quoted contracts of each expiry that still trades, soonest first.

    SPX and SPXW share an expiry but settle hours apart, so a spread must not have a leg in each.
    The one that trades longer is kept.
    """
    by_root: dict[tuple[date, str | None], list[Contract]] = {}
    for each in contracts:
        if each.bid:
            by_root.setdefault((each.expiry, each.root), []).append(each)
    ordered = sorted(
        by_root.values(),
        key=lambda series: (settles_at(series[0], ticker), -len(root_of(series[0], ticker))),
    )
    live = {each[0].expiry: each for each in ordered if last_trades_at(each[0], ticker) > now}
    return list(live.values())


def at_the_money(series: Sequence[Contract], price: float) -> list[Contract]:
    """Both rights of one expiry, at the nearest strikes."""
    strikes = sorted({each.strike for each in series}, key=lambda strike: abs(strike - price))
    nearest = set(strikes[:NEAREST_STRIKES])
    return [each for each in series if each.strike in nearest]


def around_trade(
    series: Sequence[Contract], bought: Right, price: float, levels: Sequence[float], now: datetime
) -> list[Contract]:
    """One expiry's strikes: dense near the price and the trade's levels, and sparse beyond.

    The spacing follows the move that the expiry prices in, so a 0DTE keeps every strike nearby.
    """
    if move := straddle(series, price):
        deviation = move.price / _STRADDLE_DEVIATIONS / price
    else:
        years = max(series[0].expiry - now.date(), timedelta(1)) / timedelta(365)
        deviation = _USUAL_VOLATILITY * math.sqrt(years)
    nearest = {each.strike for each in at_the_money(series, price)}
    side = 1 if bought == "call" else -1
    same = [each for each in series if each.right == bought]
    # A credit spread is sold out of the money, on the side of the stop.
    other = [
        each
        for each in series
        if each.right != bought and (each.strike in nearest or side * (price - each.strike) > 0)
    ]
    kept = [
        *_pick(same, price, levels, deviation, MOST_BOUGHT),
        *_pick(other, price, levels, deviation, MOST_SOLD),
    ]
    return sorted(kept, key=lambda each: (each.right, each.strike))


def _pick(
    series: Sequence[Contract], price: float, levels: Sequence[float], deviation: float, most: int
) -> list[Contract]:
    if len(series) <= most:
        return list(series)

    def band(contract: Contract) -> int:
        return bisect(_BANDS, math.log(contract.strike / price) / deviation)

    nearest_first = sorted(series, key=lambda each: abs(each.strike - price))
    kept = nearest_first[:NEAREST_STRIKES]
    kept += [min(series, key=lambda each: abs(each.strike - level)) for level in levels]
    covered = {0, len(_BANDS), *map(band, kept)}
    # Open interest is zero early in the day and on a new strike, so volume counts too.
    for each in sorted(nearest_first, key=lambda c: -max(c.open_interest or 0, c.volume or 0)):
        if (place := band(each)) not in covered:
            covered.add(place)
            kept.append(each)
    return list(dict.fromkeys([*kept, *nearest_first]))[:most]

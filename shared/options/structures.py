"""Long options and vertical spreads: what they cost to open, and what closing them brings."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from shared.config.rules import OptionRules
from shared.events.options import SHARES, Contract, Kind
from shared.options.contracts import is_cash_settled
from shared.options.legs import PricedLeg
from shared.options.quotes import bid_ask
from shared.options.timing import Trade
from shared.trading.hours import trading_time_between

MIN_PRICE = 0.10  # Of a structure, for one share.
MAX_SOLD_DELTA = 0.55  # A sold leg that is in the money may be assigned at any time.
MIN_SAVING = 0.10  # Of the bought leg's price. A sold leg that brings less only caps the gain.
# A spread's price as a share of its width. Outside this, it is a long shot or a stale quote.
PRICE_OF_WIDTH = {"debit_spread": (0.10, 0.80), "credit_spread": (0.15, 0.65)}
_DELTA_MARGIN = 0.05  # `PricedLeg.delta` is rough, so the rules' bounds are checked again later.
_TICKS_IN_CENTS = (10, 5, 1)
_TICK_CHANGES_AT = 3  # Dollars.


@dataclass(eq=False)
class Position:
    """One contract of a structure, opened at its limit price."""

    kind: Kind
    long: PricedLeg
    short: PricedLeg | None
    debit: float  # For one share. Negative for a credit.
    fees_usd: float  # To open and to close.

    def __post_init__(self) -> None:
        sold = self.short.contract if self.short else None
        self._closing = _closing_terms(self.long.contract, sold)
        at_risk = self.debit + (self.width if self.kind == "credit_spread" else 0)
        self.max_loss_usd = round(at_risk * SHARES + self.fees_usd, 2)
        self._profits: dict[tuple[float, datetime], float] = {}

    @property
    def legs(self) -> list[tuple[PricedLeg, int]]:
        return [(self.long, 1), (self.short, -1)] if self.short else [(self.long, 1)]

    @property
    def main(self) -> PricedLeg:
        """The leg that makes the money, and whose delta the rules bound."""
        return self.short if self.short and self.kind == "credit_spread" else self.long

    @property
    def width(self) -> float:
        return abs(self.long.contract.strike - self.short.contract.strike) if self.short else 0

    @property
    def max_gain_usd(self) -> float | None:
        return round(self.width * SHARES - self.max_loss_usd, 2) if self.short else None

    def profit_usd(self, price: float, at: datetime) -> float:
        """If it is closed with the underlying at `price` at that time."""
        if (profit := self._profits.get((price, at))) is None:
            middle = self.long.worth(price, at) - (self.short.worth(price, at) if self.short else 0)
            gain = _close(middle, *self._closing) - self.debit
            profit = self._profits[price, at] = round(gain * SHARES - self.fees_usd, 2)
        return profit


def closing_price(long: Contract, short: Contract | None, middle: float) -> float:
    """What one share of a structure sells for: its middle, less half of each leg's quoted spread.

    Negative for a credit spread. Nobody closes at a price worse than the worst at expiry.
    """
    return _close(middle, *_closing_terms(long, short))


def _closing_terms(long: Contract, short: Contract | None) -> tuple[float, float, float]:
    """Half of the quoted spreads, and the least and the most that it can be worth."""
    if short is None:
        return bid_ask(long) / 2, 0.0, math.inf
    at_expiry = (short.strike - long.strike) * (1 if long.right == "call" else -1)
    return (bid_ask(long) + bid_ask(short)) / 2, min(0.0, at_expiry), max(0.0, at_expiry)


def _close(middle: float, half_spreads: float, least: float, most: float) -> float:
    price = middle - half_spreads
    return least if price < least else most if price > most else price


def positions(
    legs: Sequence[PricedLeg], ticks: tuple[float, float], trade: Trade, rules: OptionRules
) -> Iterator[Position]:
    """Every structure of these legs that suits the trade. They are of one expiry and one right."""
    times = _entry_times(legs[0].quoted.at, trade) if legs else ()
    for main in legs:
        if not rules.min_delta - _DELTA_MARGIN <= main.delta <= rules.max_delta + _DELTA_MARGIN:
            continue
        outward = 1 if main.contract.right == "call" else -1
        further = [
            each for each in legs if outward * (each.contract.strike - main.contract.strike) > 0
        ]
        shapes: list[tuple[Kind, PricedLeg, PricedLeg | None]]
        if outward == trade.sign:
            shapes = [("long", main, None), *(("debit_spread", main, each) for each in further)]
        else:
            shapes = [("credit_spread", each, main) for each in further]
        for kind, long, short in shapes:
            if kind in rules.kinds and (short is None or short.delta <= MAX_SOLD_DELTA):
                fees_usd = round(rules.fee_usd * (4 if short else 2), 2)
                debit = _limit_price(long, short, ticks, trade.entry, times)
                if _is_sensible(kind, long, short, debit):
                    yield Position(kind, long, short, debit, fees_usd)


def ticks_of(contracts: Iterable[Contract]) -> tuple[float, float]:
    """The price steps that the quotes use: under $3, and from $3."""
    cents = {round(price * 100) for each in contracts for price in (each.bid, each.ask) if price}
    cheap = {each for each in cents if each < _TICK_CHANGES_AT * 100}
    under, over = (
        next(tick for tick in _TICKS_IN_CENTS if not any(each % tick for each in prices)) / 100
        for prices in (cheap or cents, cents - cheap or cents)
    )
    return min(under, 0.05), over


def _entry_times(quoted_at: datetime, trade: Trade) -> tuple[datetime, ...]:
    """How much of a night's decay the open will show is unknown, so both cases are tried."""
    if trading_time_between("stock", quoted_at, trade.starts) < trade.starts - quoted_at:
        return trade.starts, quoted_at
    return (max(trade.starts, quoted_at),)


def _limit_price(
    long: PricedLeg,
    short: PricedLeg | None,
    ticks: tuple[float, float],
    entry: float,
    times: Sequence[datetime],
) -> float:
    """The ask less the bid, moved by the model's change from the quotes to the dearest entry."""
    quoted = long.quoted

    def middle(price: float, at: datetime) -> float:
        return long.worth(price, at) - (short.worth(price, at) if short else 0)

    moved = max([middle(entry, at) for at in times]) - middle(quoted.price, quoted.at)
    debit = (long.contract.ask or 0) - ((short.contract.bid or 0) if short else 0) + moved
    if short:
        tick = ticks[0] if is_cash_settled(quoted.ticker) else 0.01
    else:
        tick = ticks[debit >= _TICK_CHANGES_AT]
    return round(math.ceil(debit / tick - 0.3) * tick, 2)  # Up, unless it is only just past a tick.


def _is_sensible(kind: Kind, long: PricedLeg, short: PricedLeg | None, debit: float) -> bool:
    price = -debit if kind == "credit_spread" else debit
    if short is None or price < MIN_PRICE:
        return price >= MIN_PRICE
    least, most = PRICE_OF_WIDTH[kind]
    saves_enough = (short.contract.bid or 0) >= MIN_SAVING * (long.contract.ask or 0)
    width = abs(long.contract.strike - short.contract.strike)
    return saves_enough and least <= price / width <= most

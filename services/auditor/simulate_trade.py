"""Simulates one trade over bars, assuming the worse order of events within a bar."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from shared.events.outcomes import Levels, Result
from shared.market.source import Bar


@dataclass(slots=True)
class Trade:
    """Prices are multiplied by the side's sign, so that up is a gain for a short too."""

    entry: float
    stop: float
    targets: list[float]
    last: float | None  # While it is not filled, this says from which side price will come.
    bar: int = -1  # The latest one applied; -1 is the moment of the signal.
    fill: float | None = None
    fill_bar: int = -1
    exit: float | None = None  # In full, at the first target, the stop or the last close.
    exit_bar: int = -1
    best: float = 0
    worst: float = 0
    reached: int = 0  # The number of targets reached.
    is_over: bool = False
    may_have_won: bool = False  # A bar reached the first target, but perhaps before the fill.
    may_have_filled: bool = False  # The signal's own bar reached the entry, but perhaps too early.

    @property
    def result(self) -> Result:
        """The result if nothing more happens."""
        if self.fill is None:
            return "NOT_FILLED"
        if self.reached:
            return "BIG_WIN" if self.reached > 1 else "WIN"
        return "LOSS" if self.is_over else "EXPIRED"

    def in_r(self, price: float) -> float | None:
        """A gain in units of the risk that was planned, wherever the fill was."""
        if self.fill is None:
            return None
        return round((price - self.fill) / (self.entry - self.stop), 4) + 0.0  # Never -0.0.

    def follow(self, bars: Sequence[Bar], sign: int, starts_at: datetime) -> None:
        """Apply bars until the trade is over. One that reaches no level only moves the extremes."""
        stop, target = self.stop, self.targets[0]
        for opens_at, _, opening, high, low, close, _ in bars:
            if not low <= opening <= high >= close >= low:  # A settlement can lie outside them.
                high, low = max(opening, high, low, close), min(opening, high, low, close)
            if sign < 0:
                opening, high, low, close = -opening, -low, -high, -close
            if opens_at < starts_at:
                self.apply_partial_bar(high, low, close)
            elif stop < low and high < target and self.fill is not None:
                self.bar, self.last = self.bar + 1, close
                if high > self.best:
                    self.best = high
                if low < self.worst:
                    self.worst = low
                continue
            else:
                self.apply_bar(opening, high, low, close)
            if self.is_over:
                return

    def apply_bar(self, opening: float, high: float, low: float, close: float) -> None:
        self.bar += 1
        is_stopped = low <= self.stop and opening < self.targets[0]
        if self.fill is None and self.may_have_filled and is_stopped:
            self.fill_at(self.entry)
        if self.fill is None:
            before = opening if self.last is None else self.last
            if min(before, opening) <= self.entry <= max(before, opening):
                if opening >= self.targets[0]:  # It gapped past the whole trade.
                    self.is_over = True
                    return
                self.fill_at(opening)
            elif low <= self.entry <= high:
                if opening > self.entry:  # The high may have come first. The close did not.
                    self._flag_possible_win(high)
                    high = max(self.entry, close)
                self.fill_at(opening := self.entry)
        if self.fill is not None:
            self._move_to(opening, gapped=True)
            self._move_to(low)
            self._move_to(high)
        self.last = close

    def apply_partial_bar(self, high: float, low: float, close: float) -> None:
        """Apply the bar in which the signal fired. Only its close surely came after the signal."""
        self.may_have_filled |= self.fill is None and low <= self.entry <= high
        if low <= self.stop and (self.fill is not None or self.may_have_filled):
            self.apply_bar(self.stop, self.stop, self.stop, close)
            return
        start = close if self.last is None else self.last
        self.apply_bar(start, max(start, close), min(start, close), close)
        if self.fill is not None:
            self._flag_possible_win(high)

    def fill_at(self, price: float) -> None:
        self.fill = self.best = self.worst = price
        self.fill_bar = self.bar

    def close_out(self) -> None:
        if self.fill is not None and self.last is not None:
            self._exit_at(self.last)

    def _flag_possible_win(self, high: float) -> None:
        """Such a high is not a win, but the trade may have exited there, so it caps a gap."""
        self.may_have_won = high >= self.targets[0]

    def _move_to(self, price: float, *, gapped: bool = False) -> None:
        """Move price here. Unless it gapped, it trades at each level on the way."""
        if self.is_over:
            return
        if price <= self.stop:
            price, self.is_over = price if gapped else self.stop, True
            self._exit_at(price)
        elif price >= self.targets[0]:
            self._exit_at(price if gapped and not self.may_have_won else self.targets[0])
            self.reached = max(self.reached, bisect_right(self.targets, price))
            if self.reached == len(self.targets):
                price, self.is_over = price if gapped else self.targets[-1], True
        if price > self.best:
            self.best = price
        elif price < self.worst:
            self.worst = price

    def _exit_at(self, price: float) -> None:
        if self.exit is None:
            self.exit, self.exit_bar = price, self.bar


def simulate(
    levels: Levels, sign: int, starts_at: datetime, price: float | None, bars: Sequence[Bar]
) -> Trade:
    """`price` is the price at `starts_at`, if that is known."""
    targets = [sign * target for target in levels.targets]
    trade = Trade(sign * levels.entry, sign * levels.stop, targets, price and sign * price)
    if price == levels.entry:
        trade.fill_at(trade.entry)
    trade.follow(bars, sign, starts_at)
    return trade

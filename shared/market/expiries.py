"""Which expiries of an option chain to read."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from shared.options.contracts import is_monthly
from shared.trading.option_expiries import ExpiryWindow


class Expiries(NamedTuple):
    """A window of expiry dates, both ends included. The default is every listed expiry."""

    first: date = date.min
    last: date = date.max
    most: int | None = None  # A source may need a request for each.
    latest: date | None = None  # If none is in the window, the next will do, up to this day.

    @classmethod
    def first_after(cls, report: date) -> "Expiries":
        """The report's own day is left out, since its options may expire before the report."""
        return cls(report + timedelta(days=1), most=1)

    def pick(self, listed: Iterable[date]) -> list[date]:
        """The soonest in the window, then monthlies, which are the most liquid, then the rest.

        Each further one is the farthest from those already picked. The result is in date order.
        """
        rest = ExpiryWindow(self.first, self.last, self.latest or self.last).fitting(listed)
        if self.most is None or len(rest) <= self.most:
            return rest
        picked = [rest.pop(0)]
        while len(picked) < self.most:
            best = max(rest, key=lambda day: (is_monthly(day), min(abs(day - p) for p in picked)))
            picked.append(best)
            rest.remove(best)
        return sorted(picked)

    def none_listed(self, today: date) -> str:
        """Why there is no chain, when no expiry is in the window."""
        soonest = max((self.first - today).days, 0)
        if self.last == date.max:
            return f"no expiry is on or after {max(self.first, today)}"
        if self.last == today:
            return "no option expires today"
        return f"no expiry is {soonest} to {(self.last - today).days} days out"

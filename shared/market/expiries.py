"""Which expiries of an option chain to read."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from shared.options.contracts import is_monthly


class Expiries(NamedTuple):
    """A window of expiry dates, both ends included. The default is every listed expiry."""

    first: date = date.min
    last: date = date.max
    most: int | None = None  # A source may need a request for each.
    # Also the nearest expiry if the window is empty, and the next monthly if it has none.
    with_fallback: bool = False
    around: date | None = None  # If given, only the nearest expiry on each side of this day.

    @classmethod
    def first_after(cls, report: date) -> "Expiries":
        """The report's own day is left out, since its options may expire before the report."""
        return cls(report + timedelta(days=1), most=1)

    def pick(self, listed: Iterable[date]) -> list[date]:
        """The two soonest, then monthlies, which are the most liquid, then the rest.

        Each further one is the farthest from those already picked. The result is in date order.
        """
        days = sorted(set(listed))
        rest = [day for day in days if self.first <= day <= self.last]
        if self.with_fallback:
            later = [day for day in days if day >= self.first]
            rest = rest or later[:1] or days[-1:]
            rest = sorted({*rest, *[day for day in later if is_monthly(day)][:1]})
        if day := self.around:
            before = [each for each in rest if each <= day][-1:]
            return before if day in before else before + [each for each in rest if each > day][:1]
        if self.most is None or len(rest) <= self.most:
            return rest
        soonest = min(self.most, 2)
        picked, rest = rest[:soonest], rest[soonest:]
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

"""Which option expiries fit a trade's hold."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import NamedTuple

from shared.config.rules import OptionRules
from shared.events.alerts import Asset
from shared.trading.holding import hold_ends
from shared.trading.hours import new_york_date

_MOST_SPARE_DAYS = 180
_LONGEST_GAP = timedelta(days=371)  # Far out, a ticker may list only one expiry a year.


class ExpiryWindow(NamedTuple):
    first: date  # An option that expires earlier would not last the hold, or `min_days`.
    last: date
    latest: date  # If nothing is listed up to `last`, the next expiry will do, up to this day.

    def fitting(self, listed: Iterable[date]) -> list[date]:
        """The listed expiries that fit, soonest first."""
        allowed = sorted({day for day in listed if self.first <= day <= self.latest})
        return [day for day in allowed if day <= self.last] or allowed[:1]


def expiry_window(asset: Asset, now: datetime, hold: str, rules: OptionRules) -> ExpiryWindow:
    """From the hold's last day to a week and three more holds after it, unless the rules say."""
    today, last_day = new_york_date(now), new_york_date(hold_ends(asset, now, hold))
    first = max(last_day, today + timedelta(days=rules.min_days))
    if rules.max_days is not None:
        last = today + timedelta(days=rules.max_days)
        return ExpiryWindow(first, last, last)
    last = first + timedelta(days=min(7 + 3 * (last_day - today).days, _MOST_SPARE_DAYS))
    return ExpiryWindow(first, last, last + _LONGEST_GAP)

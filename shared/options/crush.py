"""The fall in implied volatility after an earnings report.

An option that spans a report holds a fixed amount of variance for it, on top of the ordinary
variance that grows with time. Two expiries are enough to tell the two apart.
"""

import math
from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

from shared.trading.hours import new_york_date, sessions_from, trading_hours

USUAL_REPORT_YEARS = 14 / 365  # With no term structure, a report counts as two ordinary weeks.
MIN_SHARE_LEFT = 0.25  # Of a volatility, after the report.
_WEEK_YEARS = 6.5 / 365
_NOISE = 0.01  # Of an expiry's variance. A smaller share is not a report's.


class Term(NamedTuple):
    """One expiry's volatility at the money."""

    expiry: date
    years: float
    iv: float

    @property
    def variance(self) -> float:
        return self.iv**2 * self.years


class Report(NamedTuple):
    at: datetime  # Volatility is taken to fall at the first open that may follow it.
    out_by: datetime  # The open at which it surely is.
    variance: float
    is_measured: bool  # From the term structure. Otherwise it is the usual amount.


def measure_report(
    day: date, quoted_at: datetime, enters_at: datetime, terms: Sequence[Term]
) -> Report | None:
    """What the quotes hold for a report on `day`. None if no expiry spans it, or it is out.

    A calendar gives no hour, so a report comes before that day's open or after its close.
    """
    sessions = sessions_from("stock", trading_hours("stock", day).opens)
    first_open, second_open = next(sessions).opens, next(sessions).opens
    out_by = second_open if new_york_date(first_open) == day else first_open
    at = out_by if first_open <= max(quoted_at, enters_at) else first_open
    spanning = [each for each in terms if each.expiry >= new_york_date(at)]
    if at <= quoted_at or not spanning:
        return None
    surely = [each for each in spanning if each.expiry > day] or spanning
    first, ordinary = surely[0], _ordinary_variance(surely, [t for t in terms if t.expiry < day])
    most = first.variance * (1 - MIN_SHARE_LEFT**2)
    if ordinary is not None:
        if (variance := first.variance - ordinary * first.years) > _NOISE * first.variance:
            return Report(at, out_by, min(variance, most), is_measured=True)
        if first_open <= quoted_at:
            return None
    usual = first.variance * USUAL_REPORT_YEARS / (USUAL_REPORT_YEARS + first.years)
    return Report(at, out_by, min(usual, most), is_measured=False)


def volatility_after(report: Report, iv: float, years: float) -> float:
    """What is left of a volatility that was quoted `years` before its option settles."""
    return math.sqrt(max(iv**2 - report.variance / years, (iv * MIN_SHARE_LEFT) ** 2))


def volatility_before(report: Report, iv: float, years: float, years_left: float) -> float:
    """A report's variance does not decay, so volatility rises until it. A guess adds nothing."""
    if not report.is_measured or years_left <= 0:
        return iv
    ordinary = volatility_after(report, iv, years) ** 2
    return math.sqrt(ordinary + (iv**2 - ordinary) * years / years_left)


def _ordinary_variance(after: Sequence[Term], before: Sequence[Term]) -> float | None:
    """For a year. Expiries less than a week apart differ too much by their weekends."""
    first = after[0]
    later = next((each for each in after if each.years - first.years >= _WEEK_YEARS), None)
    if later and later.variance > first.variance:
        return (later.variance - first.variance) / (later.years - first.years)
    if before and before[-1].years >= 1 / 365:
        return before[-1].iv ** 2
    return None

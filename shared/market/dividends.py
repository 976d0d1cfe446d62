"""Coming dividends: those that are announced, and then a projection of the past ones."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import pairwise
from statistics import median, median_low

from shared.events.options import Dividend
from shared.options.contracts import is_monthly
from shared.trading.hours import session, sessions_from, trading_hours

_YEAR = timedelta(weeks=52)  # Keeps the day of the week.
_HISTORY = timedelta(days=800)  # Enough to see a yearly payer twice.
_FURTHEST = timedelta(days=4 * 365)  # No option runs longer.
_WEEKS_APART = (1, 4, 13, 26, 52)
_SPECIAL = 2.5  # A payment of this many times the usual one is not expected again.


def coming_dividends(
    known: Iterable[Dividend], as_of: datetime, until: date, announced: date | None = None
) -> list[Dividend]:
    """Those that go ex after `as_of`, up to `until`. `announced` is a date that has no amount."""
    today, until = as_of.date(), min(until, as_of.date() + _FURTHEST)
    recent = [each for each in known if each.ex_date > today - _HISTORY]
    recent.sort(key=lambda each: each.ex_date)
    if not (paid := [each for each in recent if each.amount > 0]):
        return []
    usual = median_low(each.amount for each in paid[-5:])
    regular = [each for each in paid if each.amount < _SPECIAL * usual]
    days, amount = [each.ex_date for each in regular], regular[-1].amount
    gap = _usual_gap(days)
    if announced and announced > paid[-1].ex_date + timedelta(days=3):
        paid.append(Dividend(ex_date=announced, amount=amount))
        days.append(announced)
    # It has stopped paying if it is long overdue, or its last stated amount is zero.
    if gap and today - days[-1] <= gap * 1.5 and recent[-1].amount > 0:
        opens = (each.opens for each in sessions_from("stock", as_of) if each.opens > as_of)
        soonest = next(opens).date()  # One that is a little late may come on any day.
        paid += [
            Dividend(ex_date=max(day, soonest), amount=amount, projected=True)
            for day in _projected(days, gap, until)
        ]
    coming = (each for each in paid if trading_hours("stock", each.ex_date).opens > as_of)
    return sorted((each for each in coming if each.ex_date <= until), key=lambda each: each.ex_date)


def _usual_gap(days: Sequence[date]) -> timedelta | None:
    if not (gaps := [(later - day).days for day, later in pairwise(days[-5:])]):
        return None
    return timedelta(weeks=min(_WEEKS_APART, key=lambda weeks: abs(weeks * 7 - median(gaps))))


def _projected(past: Sequence[date], gap: timedelta, until: date) -> Iterator[date]:
    """A year after an earlier one, since few payers space theirs evenly, or else a gap on."""
    days, on_third_fridays = list(past), all(map(is_monthly, past[-4:]))  # As SPY's are.
    while days[-1] <= until:
        due = days[-1] + gap
        day = min((each + _YEAR for each in days), key=lambda each: abs(each - due))
        if abs(day - due) >= gap / 2:
            day = due
        if on_third_fridays:
            day = day.replace(day=15) + timedelta((4 - day.replace(day=15).weekday()) % 7)
        days.append(max(day, days[-1] + gap / 2))
        while not session(day):
            day -= timedelta(1)
        yield day

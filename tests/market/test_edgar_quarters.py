"""Every release is found, on its own day and in hindsight, whatever the fiscal calendar."""

from datetime import date, timedelta
from itertools import accumulate

import pytest

from shared.market.edgar.earnings_releases import Filing, one_a_quarter


def in_weeks(*weeks):
    return [date(2022, 8, 28) + timedelta(weeks=each) for each in accumulate(weeks)]


def month_ends(first):
    starts = (date(2022 + month // 12, month % 12 + 1, 1) for month in range(first, first + 36, 3))
    return [each - timedelta(days=1) for each in starts]


CALENDARS = {
    "to June": month_ends(6),
    "to January": month_ends(1),
    "to May": month_ends(5),
    "52 or 53 weeks": in_weeks(*[13] * 7, 14, *[13] * 4),
    "a long last quarter": in_weeks(12, 12, 12, 16, 12, 12, 12, 17, 12, 12, 12, 16),
    "a long first quarter": in_weeks(16, 12, 12, 12, 16, 12, 12, 13, 16, 12, 12, 12),
}


@pytest.mark.parametrize("calendar", CALENDARS)
@pytest.mark.parametrize("days_to_release", [9, 29, 55])
@pytest.mark.parametrize("days_to_report", [-1, 0, 14])
def test_every_release_is_found(calendar, days_to_release, days_to_report):
    filings, wanted = [], []
    for number, end in enumerate(CALENDARS[calendar]):
        day = end + timedelta(days=days_to_release)
        wanted.append(Filing(f"r{number}", "8-K", day, day, frozenset({"2.02"})))
        reported_on = day + timedelta(days=days_to_report)
        filings += [wanted[-1], Filing(f"q{number}", "10-Q", reported_on, end, frozenset())]

    assert one_a_quarter(filings) == wanted
    for number, release in enumerate(wanted[4:], 4):  # With a year of filings behind it.
        by_then = [each for each in filings if each.filed < release.filed]
        assert one_a_quarter([*by_then, release]) == wanted[: number + 1]

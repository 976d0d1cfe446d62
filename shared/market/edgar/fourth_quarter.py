"""The fourth quarter, which few companies file: the year less its first three quarters."""

import math
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from shared.market.edgar.figure import QUARTER_DAYS, FiledFigure

# Not EPS: each period has its own count of shares, so the quarters do not add up to the year.
_ADDITIVE = ("Revenue", "Net income", "Gross profit", "Operating income", "Operating cash flow")
_SAME_START = timedelta(days=3)  # Filings differ by a day or two on when a period began.
_ROUNDING = 0.001  # A filer that goes from thousands to millions has restated nothing.


def fourth_quarters(
    current: Sequence[FiledFigure], versions: Sequence[FiledFigure]
) -> Iterator[FiledFigure]:
    """For one item in one currency, from each period's figure and every filing's version of it."""
    if not current or current[0].item not in _ADDITIVE:
        return
    filed_quarters = {each.end for each in current if each.span == "quarter"}
    restated_on = _days_of_restatements(versions)
    for year in current:
        if year.span != "year" or year.end in filed_quarters:
            continue
        if not (part := next((each for each in current if _is_first_three(each, year)), None)):
            continue
        # After a restatement, such as for a business that was sold, the two count different things.
        earlier, later = sorted((part.filed, year.filed))
        if any(earlier < day <= later for day in restated_on):
            continue
        value = year.value - part.value
        if _concepts(year, versions) & _concepts(part, versions) and (
            value >= 0 or year.item != "Revenue"
        ):
            start = part.end + timedelta(days=1)
            yield year._replace(span="quarter", start=start, value=value, is_derived=True)


def _is_first_three(part: FiledFigure, year: FiledFigure) -> bool:
    if part.span != "part of a year" or part.start is None or year.start is None:
        return False
    days_left = (year.end - part.end).days - 1
    return abs(part.start - year.start) <= _SAME_START and days_left in QUARTER_DAYS


def _concepts(figure: FiledFigure, versions: Sequence[FiledFigure]) -> set[str]:
    """The XBRL concepts that it was filed under. Only matching ones may be subtracted."""
    same = (figure.span, figure.end, figure.value)
    return {each.concept for each in versions if (each.span, each.end, each.value) == same}


def _days_of_restatements(versions: Sequence[FiledFigure]) -> set[date]:
    """The dates of the filings that changed any period's figure."""
    days = set()
    last_values: dict[object, float] = {}
    for each in sorted(versions, key=lambda version: version.filed):
        key = (each.concept, each.span, each.end)
        if not math.isclose(last_values.get(key, each.value), each.value, rel_tol=_ROUNDING):
            days.add(each.filed)
        last_values[key] = each.value
    return days

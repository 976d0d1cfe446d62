"""Which of a company's filings are its earnings releases, one to a fiscal quarter."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

from shared.formats.dates import read_date
from shared.trading.hours import last_close, new_york_date

RESULTS = "2.02"  # The 8-K's item "Results of Operations and Financial Condition".
REPORTS = ("10-Q", "10-K", "10-QT", "10-KT")

_QUARTER = timedelta(weeks=13)
_YEAR = timedelta(weeks=52)
_SHORTEST_QUARTER = timedelta(weeks=11)
_SAME_NEWS = timedelta(days=6)  # An 8-K is due within four business days of its event.
_MIN_REPORTING_LAG = timedelta(days=5)  # The quickest companies take over a week.
_ONLY_RESULTS = {RESULTS, "9.01"}  # The other is its list of exhibits.
_OPENING_CHARS = 3000  # A dateline may follow a list of highlights.
_WORDED_DATE = re.compile(r"\b[A-Za-z]{3,9}\.?\s+[0-9]{1,2}(?:st|nd|rd|th)?,?\s+[0-9]{4}\b")


class Filing(NamedTuple):
    accession: str
    form: str
    filed: date  # The next business day, for one accepted after 17:30.
    period: date | None  # The end of a report's period, or the day of an 8-K's earliest event.
    items: frozenset[str]

    @property
    def has_results(self) -> bool:
        return self.form in ("8-K", "8-K/A") and RESULTS in self.items


def one_a_quarter(filings: Iterable[Filing]) -> list[Filing]:
    """The release of each quarter, oldest first. Within a day, `filings` are oldest first too."""
    in_order = sorted(filings, key=lambda each: each.filed)
    reported: dict[date, date] = {}
    for each in in_order:
        if each.form in REPORTS and each.period:
            reported.setdefault(each.period, each.filed)
    quarters = defaultdict(list)
    for each in _news([each for each in in_order if not _is_preview(each, reported)]):
        end = _quarter_before(each.filed, reported)
        # A late filer's release comes with its report, perhaps after the next quarter has ended.
        with_it = [period for period, day in reported.items() if day == each.filed]
        if with_it and max(with_it) not in quarters:
            end = max(with_it)
        quarters[end].append(each)
    return [_release_among(news, reported.get(end)) for end, news in quarters.items()]


def may_be_late(filing: Filing, accepted_at: datetime) -> bool:
    """Whether a whole session had traded since the earliest event that the filing reports."""
    return filing.period is not None and _has_traded_since(filing.period, accepted_at)


def late_news_day(filing: Filing, accepted_at: datetime, text: str) -> date | None:
    """For a filing that may be late: the day of its results, if a session has traded since.

    The filing's own date may be another item's, as when Microsoft's 8-K of 2025-10-29 also held
    the day before's news, or the end of the quarter. So the press release's dateline comes first.
    """
    day = _dateline(text, new_york_date(accepted_at))
    if day is None and filing.period:
        is_recent = filing.filed - filing.period <= _SAME_NEWS
        if (is_recent and filing.items <= _ONLY_RESULTS) or filing.form == "8-K/A":
            day = filing.period
    return day if day and _has_traded_since(day, accepted_at) else None


def _has_traded_since(day: date, at: datetime) -> bool:
    return day < new_york_date(last_close(at))


def _dateline(text: str, accepted_on: date) -> date | None:
    """The first date in a release's opening on which it can have been issued."""
    for written in _WORDED_DATE.findall(text[:_OPENING_CHARS]):
        with suppress(ValueError):
            if accepted_on - _SAME_NEWS <= (day := read_date(written)) <= accepted_on:
                return day
    return None


def _news(in_order: Sequence[Filing]) -> list[Filing]:
    """The filings of results, without follow-ups such as a transcript or a correction."""
    news: list[Filing] = []
    for each in in_order:
        if not each.has_results or (news and each.filed - news[-1].filed <= _SAME_NEWS):
            continue
        if each.form == "8-K" or (each.period and each.filed - each.period <= _SAME_NEWS):
            news.append(each)
    return news


def _is_preview(filing: Filing, reported: Mapping[date, date]) -> bool:
    """Whether it came too soon after the quarter to be more than a preview, such as deliveries."""
    if not any(end < filing.filed for end in reported):
        return False  # Its fiscal quarters are not known.
    if any(abs(filing.filed - day) <= _SAME_NEWS for day in reported.values()):
        return False  # It came with a report, perhaps a late one.
    return filing.filed - _quarter_before(filing.filed, reported) <= _MIN_REPORTING_LAG


def _quarter_before(day: date, ends: Iterable[date]) -> date:
    """The last end of a fiscal quarter: reported, a year on from one, or 13 weeks on from those.

    The year comes first, since some quarters have 12 or 16 weeks. With no report, the calendar's.
    """
    if known := [each for each in ends if each < day]:
        last = max(known)
        again = [each + _YEAR for each in known if last + _SHORTEST_QUARTER <= each + _YEAR < day]
        end = max(again, default=last)
        return end + (day - end - timedelta(days=1)) // _QUARTER * _QUARTER
    return date(day.year, day.month - (day.month - 1) % 3, 1) - timedelta(days=1)


def _release_among(news: Sequence[Filing], reported_on: date | None) -> Filing:
    """The last up to the 10-Q or 10-K: earlier ones are previews, and later ones updates."""
    news = [each for each in news if each.form == "8-K"] or news
    in_time = [each for each in news if not reported_on or each.filed <= reported_on + _SAME_NEWS]
    return in_time[-1] if in_time else news[0]

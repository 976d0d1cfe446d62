"""Headlines and filings in words. Having none reads differently from not knowing."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from shared.events.contexts import Fact, NewsItem
from shared.formats.times import show_time

HEADLINE_WINDOW = timedelta(days=3)  # So that Friday's news is on Monday's card.
FILING_WINDOW = timedelta(days=7)
_INNER_QUOTES = str.maketrans("“”", "‘’")  # So that a title cannot end its own quotation.

NewsFact = Fact[tuple[NewsItem, ...]]


class NewsRow(NamedTuple):
    text: str
    url: str | None = None
    is_warning: bool = False


def news_rows(
    headlines: NewsFact | None, filings: NewsFact | None, most: int | None = None
) -> Iterator[NewsRow]:
    """Filings first, and at most `most` headlines, each in quotation marks."""
    if filings:
        for item in filings.value or ():
            yield NewsRow(f"{item.title} ({item.publisher}, {show_time(item.at)})", item.url)
        yield from _status(filings, "8-K filings", FILING_WINDOW)
    if headlines:
        for item in (headlines.value or ())[:most]:
            title = item.title.translate(_INNER_QUOTES)
            yield NewsRow(f"“{title}” ({item.publisher}, {show_time(item.at)})", item.url)
        yield from _status(headlines, "headlines", HEADLINE_WINDOW)


def news_lines(headlines: NewsFact | None, filings: NewsFact | None) -> list[str]:
    """Plain lines, each followed by its link."""
    return [f"{row.text} {row.url or ''}".rstrip() for row in news_rows(headlines, filings)]


def _status(fact: NewsFact, what: str, window: timedelta) -> Iterator[NewsRow]:
    if fact.value is None:
        yield NewsRow(f"Could not read {what}: {fact.note}", is_warning=True)
    elif fact.status != "ok" and fact.at:
        text = f"Could not read {what} since {show_time(fact.at)}: {fact.note}"
        yield NewsRow(text, is_warning=True)
    elif not fact.value:
        yield NewsRow(f"No {what} found in the last {window.days} days ({fact.source})")

"""Find the columns and the time zone of a file of bars."""

import re
from collections.abc import Sequence
from datetime import tzinfo
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from shared.formats.dates import is_date, read_zone
from shared.formats.tables import Header, NoHeader, find_header, header_candidates
from shared.formats.text import one_line
from shared.market.source import Bar

PRICES = ("open", "high", "low", "close")
TIME_ZONE_HINT = 'put a line such as "Time zone: Europe/Athens" at the top'

_HEADINGS = {
    "open": ("open( price)?",),
    "high": ("high( price)?",),
    "low": ("low( price)?",),
    "close": ("close( last| price| close price .*)?|closing price", "last( price)?", "price"),
    "volume": ("volume|vol|total volume",),
    "date": (
        "(trade |trading )?date|dtyyyymmdd",
        "date ?time|timestamp|(open |local )?time",
        "day",
    ),
    "time": ("time",),
    "ticker": ("ticker",),
}
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?|[0-2]\d[0-5]\d[0-5]\d")
_ZONE = re.compile(r"#? ?time ?zone ?[:=] ?(.+)", re.IGNORECASE)
_ADJUSTED = re.compile(r"#? ?split[- ]?adjusted ?[:=] ?yes", re.IGNORECASE)
_STOOQ_5_MINUTES = re.compile(r"^[\w-]+\.US,5,\d{8},", re.MULTILINE)


class Layout(NamedTuple):
    header: Header
    zone: tzinfo | None  # For times with no zone, if the file states one.

    @property
    def has_headings(self) -> bool:
        return bool(self.header.written)

    @property
    def is_adjusted(self) -> bool:
        """Whether the file states that none of its gaps is a split."""
        return any(map(_ADJUSTED.fullmatch, self.header.titles))

    @property
    def has_unknown_zone(self) -> bool:
        """MetaTrader writes its broker's time and Stooq Warsaw's, and neither says so."""
        return not self.has_headings or self.header.written[0].startswith("<")


def find_layout(text: str) -> Layout:
    """Raises ValueError with the cause."""
    try:
        header = find_header(text, _HEADINGS, PRICES, "Date, Open, High, Low and Close")
    except NoHeader:
        if (implied := _implied_header(text)) is None:
            raise
        header = implied
    zone = _stated_zone(header.titles)
    if zone is None and _STOOQ_5_MINUTES.search(text[:1000]):
        zone = ZoneInfo("Europe/Warsaw")
    return Layout(header, zone)


def check_implied_order(bars: Sequence[Bar]) -> None:
    """With no headings, the prices themselves must show that they are open, high, low, close."""
    outside = sum(not b.low <= min(b.open, b.close) <= max(b.open, b.close) <= b.high for b in bars)
    # A bar opens near the last one's close. With the two swapped, it is two bars' moves away.
    as_read = sum(abs(bar.open - last.close) for last, bar in pairwise(bars))
    swapped = sum(abs(bar.close - last.open) for last, bar in pairwise(bars))
    if outside * 10 > len(bars) or (len(bars) >= 10 and as_read > 1.25 * swapped):
        raise ValueError(
            "has no headings, and its prices are not in the order open, high, low, close: "
            "add a line of headings"
        )


def _implied_header(text: str) -> Header | None:
    """A date, perhaps a time, and four prices, with no row of headings above them."""
    ruled_out = set()
    for delimiter, line, width, _, cells, titles in header_candidates(text):
        if width >= 5 and is_date(cells[0]) and delimiter not in ruled_out:
            has_time = width > 5 and bool(_CLOCK.fullmatch(cells[1]))
            names = ["date", *["time"] * has_time, *PRICES, "volume"]
            columns = {name: index for index, name in enumerate(names[:width])}
            return Header(delimiter, line - 1, width, columns, titles=titles)
        if sum(map(bool, cells)) >= 5:  # Headings that we do not know, in any order.
            ruled_out.add(delimiter)
    return None


def _stated_zone(titles: Sequence[str]) -> tzinfo | None:
    for found in filter(None, map(_ZONE.fullmatch, titles)):
        if zone := read_zone(found[1]):
            return zone
        raise ValueError(
            f"names the unknown time zone {one_line(found[1], 40)!r}: {TIME_ZONE_HINT}"
        )
    return None

"""Fetches signals from the upstream API's pending or active lists."""

from collections.abc import AsyncIterator
from typing import Any, NamedTuple

from shared.net.upstream import NoSuchRoute, Upstream, UpstreamError

PENDING = "/api/signals/pending"  # Lists a row until it is marked processed.
ACTIVE = "/api/signals/active"  # The newest few, one for each ticker. Never marked.
PAGED = "/api/signals/active/paged"  # Every active row, newest first.

PAGE_ROWS, MAX_PAGES = 50, 10
_ACTIVE_ROWS = 10  # The most that the active list holds.
_OVERLAP_ROWS = 5  # A row that is dismissed between two pages moves the rest up.


class Listing(NamedTuple):
    route: str
    rows: list[Any]
    has_more: bool
    listed: int  # How many of the rows are in the main list, which comes first.

    @property
    def may_be_cut(self) -> bool:
        return self.listed >= (1 if self.has_more else _ACTIVE_ROWS)


async def first_listing(upstream: Upstream) -> Listing:
    try:
        return await _listing(upstream, PENDING)
    except NoSuchRoute:
        return await _listing(upstream, ACTIVE)


async def pages(upstream: Upstream) -> AsyncIterator[list[Any]]:
    """Yield pages of rows; none if the server lacks the route. Raises past MAX_PAGES."""
    offset = 0
    for _ in range(MAX_PAGES):
        try:
            page = await _listing(upstream, PAGED, f"?limit={PAGE_ROWS}&offset={offset}")
        except NoSuchRoute:
            if offset:
                raise
            return
        if page.rows:
            yield page.rows
        if not (page.rows and page.has_more):
            return
        offset += max(1, len(page.rows) - _OVERLAP_ROWS)
    raise UpstreamError(f"{PAGED} has over {MAX_PAGES} pages of new signals, so some were not read")


async def _listing(upstream: Upstream, route: str, query: str = "") -> Listing:
    reply = await upstream.get(route + query)
    fields = reply if isinstance(reply, dict) else {"signals": reply}
    if not isinstance(rows := fields.get("signals"), list):
        raise UpstreamError(f"GET {route} did not answer with a list of signals")
    listed = len(rows)
    # Signals against the bias that did not fit in the first list come in one of their own.
    if isinstance(counter_trend := fields.get("counter_trend_signals"), list):
        rows += counter_trend
    return Listing(route, rows, fields.get("has_more") is True, listed)

"""Values the book in the background, so that no page waits for a market source."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from shared.core.clock import Clock
from shared.core.log import log
from shared.events.book import Holding, MergedBook
from shared.portfolio.valuation import Valuation

_REFRESH_AFTER = timedelta(seconds=30)
_DISCARD_AFTER = timedelta(minutes=2)


class _Result(NamedTuple):
    holdings: tuple[Holding, ...]
    at: datetime
    valuation: Valuation | None


class BookValuer:
    """It asks for prices only while a page shows them."""

    def __init__(
        self,
        value: Callable[[MergedBook], Awaitable[Valuation]],
        clock: Clock,
        on_change: Callable[[], None],
    ) -> None:
        self.value, self._clock, self._on_change = value, clock, on_change
        self._last: _Result | None = None
        self._wanted: MergedBook | None = None
        self._is_wanted = asyncio.Event()

    def latest(self, book: MergedBook) -> Valuation | None:
        """A recent valuation of these very holdings, or None while one is being made."""
        last = self._last if self._last and self._last.holdings == book.holdings else None
        age = abs(self._clock() - last.at) if last else timedelta.max
        if age > _REFRESH_AFTER:
            self._wanted = book
            self._is_wanted.set()
        return last.valuation if last and age < _DISCARD_AFTER else None

    async def run(self) -> None:
        while await self._is_wanted.wait() and (book := self._wanted):
            try:
                valuation = await self.value(book)
            except Exception:  # The desk must go on serving cards.
                log.exception("the book could not be valued")
                valuation = None
            self._last = _Result(book.holdings, self._clock(), valuation)
            self._is_wanted.clear()
            self._on_change()  # A page with newer holdings then asks again.

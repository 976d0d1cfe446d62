"""Polling the upstream API for signals: storing each row, and knowing how far back to read."""

import asyncio
import json
from contextlib import suppress
from datetime import timedelta
from typing import Any
from urllib.parse import quote

import structlog

from services.ingestor.parsing import read_alert
from services.ingestor.store_alerts import Intake
from services.ingestor.upstream_lists import ACTIVE, PENDING, first_listing, pages
from shared.core.clock import Clock
from shared.core.errors import Outage
from shared.net.upstream import Upstream, UpstreamError

log = structlog.get_logger()


class Poller:
    """It may take a row twice: the intake knows each one that it has stored, on any replica."""

    def __init__(
        self, upstream: Upstream, intake: Intake, clock: Clock, max_age: timedelta
    ) -> None:
        self._upstream, self._intake = upstream, intake
        self._clock, self._max_age = clock, max_age
        self._caught_up_to: list[str] = []  # The first page of the last round that left no gap.
        self._troubled = False

    async def poll(self) -> str | None:
        """One round, and why it failed. Trouble is logged when it starts and when it ends."""
        try:
            await self._take_rows()
        except Exception as error:
            foreseen = isinstance(error, UpstreamError | Outage)
            if not self._troubled:
                log.warning("polling is failing", cause=str(error) if foreseen else repr(error))
            self._troubled = True
            if isinstance(error, Outage):  # No fault of the upstream's.
                return None
            return str(error) if foreseen else type(error).__name__
        if self._troubled:
            log.info("polling works again")
        self._troubled = False
        return None

    async def _take_rows(self) -> None:
        listing = await first_listing(self._upstream)
        await self._take_all(listing.rows, mark=listing.route == PENDING)
        # Whatever its `has_more` says, since that counts tickers and not signals.
        if listing.route == ACTIVE:
            await self._read_on()

    async def _read_on(self) -> None:
        """Page back to where the last whole round began, or to what is too old for the gates.

        A row that is merely stored proves nothing of older ones: its round may have been cut short.
        """
        newest: list[str] = []
        async for rows in pages(self._upstream):
            ids = await self._take_all(rows, mark=False)
            newest = newest or ids
            if ids[-1] in self._caught_up_to or all(map(self._is_too_old, rows)):
                break
        self._caught_up_to = newest

    def _is_too_old(self, row: Any) -> bool:
        now = self._clock()
        fired_at = read_alert(_body(row), now).fired_at
        return fired_at is not None and now - fired_at > self._max_age

    async def _take_all(self, rows: list[Any], *, mark: bool) -> list[str]:
        """The id of each, once every one has had its try."""
        if not all(map(_id_in_url, rows)):
            with suppress(Outage):  # A row taken twice is better than none taken.
                await self._intake.polled.load()
        takes = (self._take(row, mark) for row in rows)
        ids = []
        for result in await asyncio.gather(*takes, return_exceptions=True):
            if isinstance(result, BaseException):
                raise result
            ids.append(result)
        return ids

    async def _take(self, row: Any, mark: bool) -> str:
        outcome = await self._intake.submit(_body(row), "poll")
        if mark and (segment := _id_in_url(row)):
            await self._upstream.post(f"/api/signals/{segment}/processed")
        return outcome.signal_id


def _body(row: Any) -> bytes:
    return json.dumps(row, ensure_ascii=False).encode(errors="replace")


def _id_in_url(row: Any) -> str | None:
    row_id = row.get("id", row.get("signal_id")) if isinstance(row, dict) else None
    # However they are escaped, dots alone would name another route.
    if type(row_id) not in (str, int) or row_id in (".", ".."):
        return None
    return quote(str(row_id), safe="", errors="replace")

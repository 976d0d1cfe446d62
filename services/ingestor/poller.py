"""Polls the upstream API for signals and stores each row."""

import asyncio
import json
from contextlib import suppress
from datetime import timedelta
from typing import Any
from urllib.parse import quote

from services.ingestor.decide import Outcome
from services.ingestor.parsing import read_alert
from services.ingestor.store_alerts import Intake
from services.ingestor.upstream_lists import ACTIVE, PENDING, first_listing, pages
from shared.bus import Bus
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.notices import NoticeRequested
from shared.net.upstream import Upstream, UpstreamError


class Poller:
    """May submit a row twice, which is safe: the intake deduplicates across replicas."""

    def __init__(self, upstream: Upstream, intake: Intake, bus: Bus, max_age: timedelta) -> None:
        self._upstream, self._intake = upstream, intake
        self._bus, self._max_age = bus, max_age
        self._caught_up_to: list[str] = []  # The first page of the last poll that left no gap.
        self._failing = False

    async def poll(self) -> str | None:
        """Poll once and return the failure, if any. Logs when failures start and stop."""
        try:
            await self._poll_once()
        except Exception as error:
            expected = isinstance(error, UpstreamError | Outage)
            if not self._failing:
                log.warning("polling is failing", cause=str(error) if expected else repr(error))
            self._failing = True
            if isinstance(error, Outage):  # Redis failed, not the upstream API.
                return None
            return str(error) if expected else type(error).__name__
        if self._failing:
            log.info("polling works again")
        self._failing = False
        return None

    async def _poll_once(self) -> None:
        listing = await first_listing(self._upstream)
        stored = await self._store_all(listing.rows, mark=listing.route == PENDING)
        # Whatever its `has_more` says, since that counts tickers and not signals.
        if listing.route == ACTIVE and not await self._read_pages() and listing.may_be_cut:
            last = listing.listed - 1
            if not (stored[last].duplicate or self._is_too_old(listing.rows[last])):
                await self._report_gap(listing.listed)

    async def _report_gap(self, listed: int) -> None:
        """Even the oldest row of a full list was new, so others may have come before it."""
        title = "Alerts may have been lost"
        text = (
            f"The upstream API lists only its newest {listed} signals, and even the oldest was "
            "new. Look there for earlier ones. To lose none, update it or send alerts by webhook."
        )
        await self._bus.append(
            NoticeRequested(at=self._bus.clock(), topic="upstream", title=title, text=text)
        )

    async def _read_pages(self) -> bool:
        """Page back to where the last complete poll began, or to rows too old for the gates.

        A stored row proves nothing about older ones: its poll may have been interrupted.
        Returns whether there were any pages.
        """
        newest: list[str] = []
        async for rows in pages(self._upstream):
            ids = [each.signal_id for each in await self._store_all(rows, mark=False)]
            newest = newest or ids
            if ids[-1] in self._caught_up_to or all(map(self._is_too_old, rows)):
                break
        self._caught_up_to = newest
        return bool(newest)

    def _is_too_old(self, row: Any) -> bool:
        now = self._bus.clock()
        fired_at = read_alert(_body(row), now, patterns=self._intake.patterns).fired_at
        return fired_at is not None and now - fired_at > self._max_age

    async def _store_all(self, rows: list[Any], *, mark: bool) -> list[Outcome]:
        """A failure is raised only after every row has been tried."""
        if not all(map(_id_in_url, rows)):
            with suppress(Outage):  # Better to store a row twice than not at all.
                await self._intake.polled.load()
        stores = (self._store(row, mark) for row in rows)
        outcomes = []
        for result in await asyncio.gather(*stores, return_exceptions=True):
            if isinstance(result, BaseException):
                raise result
            outcomes.append(result)
        return outcomes

    async def _store(self, row: Any, mark: bool) -> Outcome:
        outcome = await self._intake.submit(_body(row), "poll")
        if mark and (segment := _id_in_url(row)):
            await self._upstream.post(f"/api/signals/{segment}/processed")
        return outcome


def _body(row: Any) -> bytes:
    return json.dumps(row, ensure_ascii=False).encode(errors="replace")


def _id_in_url(row: Any) -> str | None:
    row_id = row.get("id", row.get("signal_id")) if isinstance(row, dict) else None
    # However they are escaped, dots alone would name another route.
    if type(row_id) not in (str, int) or row_id in (".", ".."):
        return None
    return quote(str(row_id), safe="", errors="replace")

"""Keeps a running process on the recorded rules, and records each edit of the rules file."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from math import inf
from typing import Any

from shared.api.rules import adopt, read_file, read_record
from shared.bus import Bus, ConsumerConfig, Transaction, transact
from shared.bus.periodic import repeat
from shared.config.rules import Rules
from shared.config.rules_source import RulesSource
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.base import Event
from shared.events.control import RULES_TRAIL, RulesRecorded
from shared.views.rules import is_change, notices_of, record_file

Work = Callable[[], Coroutine[Any, Any, None]]

LOOK_SECONDS = 1.0  # An edit counts once two looks agree, so a save in progress is never read.
_FIRST_LOOK_SECONDS = 2


class RulesFollower:
    """A look costs one `stat`, unless something has changed.

    With `takes_over`, this process's file replaces the recorded one even if it is older.
    """

    def __init__(self, bus: Bus, source: RulesSource, *, takes_over: bool = False) -> None:
        self._bus, self._source, self._takes_over = bus, source, takes_over
        self._stamp = self._read_stamp()
        self._is_file_due = True
        self._marks: object = None
        self._followed_at = -inf
        self._record: RulesRecorded | None = None

    async def look(self) -> None:
        if (stamp := self._read_stamp()) != self._stamp:
            self._stamp, self._is_file_due, self._takes_over = stamp, True, True
        elif self._is_file_due:
            await transact(self._bus, self._record_file)
            self._is_file_due = self._takes_over = False
        elif self._bus.is_unchanged_since(self._followed_at):
            return
        began, self._followed_at = time.monotonic(), -inf
        await self.follow()
        self._followed_at = began
        if self._marks is None:  # Redis has lost the record.
            self._is_file_due = True

    async def follow(self) -> None:
        if (marks := await self._bus.trail_marks(RULES_TRAIL, 1)) == self._marks:
            return
        if record := await read_record(self._bus):
            if self._record and record.rules_id != self._record.rules_id:
                log.info("the rules have changed", rules_id=record.rules_id)
            adopt(self._source, record)
            self._record = record
        self._marks = marks if record else None

    async def _record_file(self, transaction: Transaction) -> list[Event]:
        last = await read_record(transaction)
        reading = read_file(self._source)
        if self._read_stamp() != self._stamp:  # The next look sees that it is being written.
            return []
        if not is_change(last, reading.file, takes_over=self._takes_over):
            return []
        new = record_file(last or self._record, *reading, transaction.now())
        return [new, *notices_of(last or self._record, new)]

    def _read_stamp(self) -> object:
        try:
            found = self._source.path.stat()
        except OSError as error:
            return error.errno
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


@asynccontextmanager
async def following_rules(
    bus: Bus,
    source: RulesSource,
    *,
    takes_over: bool = False,
    records_edits: bool = True,
    while_waiting: Work | None = None,
) -> AsyncIterator[None]:
    """Raises UserError if the file is broken and no good rules were ever recorded.

    If it is broken and Redis is down, this waits for Redis, and runs `while_waiting` meanwhile.
    """
    follower, config = RulesFollower(bus, source, takes_over=takes_over), ConsumerConfig()
    look = follower.look if records_edits else follower.follow
    waiting = None
    try:
        while not await _answers(look):
            if source.recorded or not isinstance(source.from_file, str) or not records_edits:
                break
            log.warning("waiting for Redis, which has the last good rules", cause=source.from_file)
            if while_waiting and not waiting:
                waiting = asyncio.create_task(while_waiting())
            await asyncio.sleep(config.heartbeat)
    finally:
        if waiting:
            waiting.cancel()
    task = asyncio.create_task(
        repeat("reading the rules", look, LOOK_SECONDS, config, aligned=True)
    )
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


async def _answers(look: Work) -> bool:
    try:
        async with asyncio.timeout(_FIRST_LOOK_SECONDS):
            await look()
    except (Outage, TimeoutError):
        return False
    return True


async def restart_on_change(
    source: RulesSource,
    part: Callable[[Rules], object],
    work: Work,
) -> None:
    """Run `work`, and restart it whenever that part of the rules changes. Runs until cancelled."""
    changed = asyncio.Event()
    source.listeners.append(changed.set)
    while True:
        before = part(source.current())
        async with asyncio.TaskGroup() as tasks:
            running = tasks.create_task(work())
            while part(source.current()) == before:
                await changed.wait()
                changed.clear()
            running.cancel()

"""Watch `intents/acting/`, and store each file once it is complete. Halts go first.

The folder is the queue. The only state kept here is how long each file has been unchanged.
"""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path

from services.assistant.intake.inbox import Contents, Inbox, Stamp, original_name
from services.assistant.intake.schema import (
    Parsed,
    Refused,
    is_halt,
    may_be_partial,
    peek,
    read_intent,
    safe_name,
)
from services.assistant.intake.submit import store
from services.assistant.notices import unless_recent
from shared.bus import Bus, transact
from shared.bus.archive.segments import ArchiveUnreadable
from shared.config.settings import Settings
from shared.core.errors import Outage, UserError
from shared.events.notices import NoticeRequested

FLOOD_FILES = 1_000
BATCH_FILES = 200

_BATCH_SECONDS = 0.25  # Then the folder is scanned again, for a halt.
_NOTICE_EVERY = timedelta(hours=1)
# What editors and copying tools call a file that they are about to rename or delete.
_DRAFT = re.compile(r"\A[.#~]|(~|\.(tmp|temp|part|partial|crdownload|sw.))\Z|\.tmp\.", re.I)


@dataclass(frozen=True)
class Delays:
    """In seconds."""

    settle: float = 0.4  # How long a file must be unchanged.
    grace: float = 3  # The same, if it looks unfinished, or is named like a draft.
    held_open: float = 60  # How long a file may be open before the trader is notified.
    retry: float = 60  # For one that could not be stored or moved.
    sweep: float = 2  # Between scans of a quiet folder, since a mount may report no changes.


@dataclass(slots=True)
class _PendingFile:
    name: str
    stamp: Stamp
    since: float
    due: float
    screened: bool = False  # It has been searched for a halt.
    is_halt: bool = False
    timestamp: str = ""
    deferred: bool = False  # Later files need not wait for it.

    @property
    def order(self) -> tuple[bool, int, str, int]:
        """The last two decide between files written in one tick of the file system's clock."""
        return not self.is_halt, self.stamp.written_ns, self.timestamp, self.stamp.inode


async def watch(bus: Bus, settings: Settings, delays: Delays | None = None) -> None:
    """Runs until cancelled."""
    delays = delays or Delays()
    inbox, changed = Inbox(settings.data_dir), asyncio.Event()
    watcher = Watcher(bus, inbox, settings.desk_token(), delays)
    pause = await watcher.sweep()  # Which makes the folder.
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(_listen(inbox.acting, changed, delays.sweep))
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await changed.wait()
            changed.clear()
            pause = await watcher.sweep()


async def _listen(folder: Path, changed: asyncio.Event, retry_seconds: float) -> None:
    from watchfiles import awatch

    while True:
        changed.set()  # For files that arrived while there was no watch.
        try:
            # Its thread wakes at every `step`, in milliseconds, even if nothing has changed.
            async for _ in awatch(folder, watch_filter=None, recursive=False, debounce=1, step=150):
                changed.set()
        except* RuntimeError:  # A name that is not UTF-8 is enough to end a watch.
            await asyncio.sleep(retry_seconds / 10)
        except* OSError:  # No such folder yet, or no watches left: the sweeps find the files.
            await asyncio.sleep(retry_seconds)


class Watcher:
    def __init__(self, bus: Bus, inbox: Inbox, secret: str, delays: Delays) -> None:
        self._bus, self._inbox, self._secret, self._delays = bus, inbox, secret, delays
        self._pending: dict[str, _PendingFile] = {}

    async def sweep(self) -> float:
        """Store any halts and one batch. Returns the seconds until the next sweep is due."""
        try:
            await self._sweep()
        except Outage:
            return self._delays.sweep / 4  # The files wait.
        now = time.monotonic()
        dues = (file.due - now if file.screened else 0 for file in self._pending.values())
        return max(0, min([self._delays.sweep, *dues]))

    async def _sweep(self) -> None:
        try:
            await asyncio.to_thread(self._scan)
        except (OSError, UserError) as error:
            self._pending = {}
            cause = error.strerror if isinstance(error, OSError) else error
            await self._notify("Intents cannot be read", f"intents/acting is unreadable: {cause}.")
            return
        await self._store_halts()
        if len(self._pending) > FLOOD_FILES:
            await self._notify(
                "A flood of intents",
                f"{len(self._pending):,} files wait in intents/acting. They are taken in order, "
                f"at most {BATCH_FILES} at a time, and a halt goes first.",
            )
        if all(each.screened for each in self._pending.values()):
            await self._store_batch()

    def _scan(self) -> None:
        listing, now = self._inbox.listing(), time.monotonic()
        self._pending = {
            name: known
            if (known := self._pending.get(name)) and known.stamp == stamp
            else _PendingFile(name, stamp, since=now, due=now + self._delays.settle)
            for name, stamp in listing.items()
        }

    async def _store_halts(self) -> None:
        until = time.monotonic() + _BATCH_SECONDS
        fresh = sorted((w for w in self._pending.values() if not w.screened), key=lambda w: w.order)
        while fresh and time.monotonic() < until:
            if halt := await asyncio.to_thread(self._next_halt, fresh, until):
                await self._process(halt)
                halt.screened = True

    def _next_halt(self, fresh: list[_PendingFile], until: float) -> _PendingFile | None:
        """The newest first, and only a file with the word in it is parsed."""
        while fresh and time.monotonic() < until:
            file = fresh.pop()
            with suppress(OSError):
                data = self._inbox.read(file.name).data
                file.timestamp = peek(data, "timestamp", "[0-9TZ:.+ -]{8,40}") or ""
                may_halt = b"halt" in data.replace(b"\0", b"").lower()
                if may_halt and is_halt(read_intent(data, self._secret)):
                    file.is_halt = True
                    return file
            file.screened = True
        return None

    async def _store_batch(self) -> None:
        now = time.monotonic()
        for file in self._due(now)[:BATCH_FILES]:
            await self._process(file)
            if time.monotonic() > now + _BATCH_SECONDS:
                return

    def _due(self, now: float) -> list[_PendingFile]:
        """In order of writing. A file that is still settling holds back those after it."""
        due, held_until = [], 0.0
        for file in sorted(self._pending.values(), key=lambda file: file.order):
            if not file.deferred:
                file.due = held_until = max(file.due, held_until)
            if file.due <= now:
                due.append(file)
        return due

    async def _process(self, file: _PendingFile) -> None:
        try:
            await self._process_if_complete(file)
        except ArchiveUnreadable as error:  # It may be a resend, so this file alone waits.
            self._defer(file, self._delays.retry)
            cause = f"its id was used before, and {error}"
            await self._notify("An intent waits for the archive", _describe(file, cause))

    async def _process_if_complete(self, file: _PendingFile) -> None:
        try:
            contents, parsed = await asyncio.to_thread(self._read, file.name)
        except OSError:
            self._defer(file, self._delays.sweep)  # Gone, as the next scan will find.
            return
        if contents.stamp != file.stamp:
            self._defer(file, 0)  # The next scan starts its wait afresh.
        elif contents.has_writer:
            if is_halt(parsed):  # Whatever more is written, it is a halt.
                await self._store(file, contents, parsed)
            await self._wait_for_writer(file)
        elif (left := file.since + self._delay_for(file, contents, parsed) - time.monotonic()) > 0:
            self._defer(file, left)
        else:
            await self._store(file, contents, parsed)
            await self._move(file, contents)

    def _read(self, name: str) -> tuple[Contents, Parsed | Refused]:
        contents = self._inbox.read(name)
        return contents, contents.refused or read_intent(contents.data, self._secret)

    def _delay_for(self, file: _PendingFile, contents: Contents, parsed: Parsed | Refused) -> float:
        if is_halt(parsed):
            return 0
        if _DRAFT.search(file.name) or may_be_partial(contents.data, parsed):
            return self._delays.grace
        return self._delays.settle

    async def _wait_for_writer(self, file: _PendingFile) -> None:
        waited = time.monotonic() - file.since
        self._defer(file, min(0.05 + waited / 10, self._delays.sweep))
        if waited > self._delays.held_open:
            cause = "a program still has it open for writing, and it is read when that ends"
            await self._notify("An intent is still being written", _describe(file, cause))

    async def _store(
        self, file: _PendingFile, contents: Contents, parsed: Parsed | Refused
    ) -> None:
        name, waited = original_name(file.name), contents.stamp.age_seconds()
        await store(self._bus, parsed, name=name, arrival=contents.arrival, waited_seconds=waited)
        if isinstance(parsed, Refused) and parsed.error_type == "INFRA_ERROR":
            await self._notify("An intent cannot be read", _describe(file, parsed.cause))

    async def _move(self, file: _PendingFile, contents: Contents) -> None:
        try:
            await asyncio.to_thread(self._inbox.move_to_processed, file.name, contents)
        except FileNotFoundError:
            pass  # A replica was first.
        except OSError as error:
            self._defer(file, self._delays.retry)
            cause = f"it was stored, but cannot be moved to .processed ({error.strerror})"
            await self._notify("An intent cannot be moved", _describe(file, cause))
            return
        del self._pending[file.name]

    def _defer(self, file: _PendingFile, seconds: float) -> None:
        file.due, file.deferred = time.monotonic() + seconds, True

    async def _notify(self, title: str, text: str) -> None:
        notice = NoticeRequested(at=self._bus.clock(), topic="intents", title=title, text=text)
        await transact(self._bus, partial(unless_recent, notice=notice, within=_NOTICE_EVERY))


def _describe(file: _PendingFile, cause: str) -> str:
    return f"{safe_name(original_name(file.name))} in intents/acting: {cause}."

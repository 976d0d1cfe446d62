"""Watching `intents/acting/`: each file is taken in once it is whole, and a halt before any.

The folder is the queue. All that is remembered here is how long each file has lain unchanged.
"""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from services.assistant.intake.inbox import Contents, Inbox, Stamp, given_name
from services.assistant.intake.schema import (
    Refused,
    Understood,
    glimpse,
    is_halt,
    may_go_on,
    read_intent,
    safe_name,
)
from services.assistant.intake.store import store
from services.assistant.notices import unless_told
from shared.bus import Bus, transact
from shared.bus.archive.segments import ArchiveUnreadable
from shared.config.settings import Settings
from shared.core.errors import Outage, UserError
from shared.events.notices import NoticeRequested

FLOOD_FILES = 1_000
BATCH_FILES = 200

_BATCH_SECONDS = 0.25  # Then the folder is looked at again, for a halt.
_NOTICE_EVERY = timedelta(hours=1)
# What editors and copying tools call a file that they are about to rename or delete.
_DRAFT = re.compile(r"\A[.#~]|(~|\.(tmp|temp|part|partial|crdownload|sw.))\Z|\.tmp\.", re.I)


@dataclass(frozen=True)
class Patience:
    """In seconds."""

    settle: float = 0.4  # For so long a file must lie unchanged.
    grace: float = 3  # If it looks unfinished, or is named like a draft.
    held_open: float = 60  # Then the trader is told.
    retry: float = 60  # For one that could not be stored or put away.
    sweep: float = 2  # Between looks at a quiet folder, since a mount may report no changes.


@dataclass(slots=True)
class _Waiting:
    name: str
    stamp: Stamp
    since: float
    due: float
    screened: bool = False  # It has been searched for a halt.
    halts: bool = False
    timestamp: str = ""
    stands_aside: bool = False  # Later files need not wait for it.

    @property
    def order(self) -> tuple[bool, int, str, int]:
        """The last two decide between files written in one tick of the file system's clock."""
        return not self.halts, self.stamp.written_ns, self.timestamp, self.stamp.inode


async def watch(bus: Bus, settings: Settings, patience: Patience | None = None) -> None:
    """Runs until cancelled."""
    patience = patience or Patience()
    inbox, stirred = Inbox(settings.data_dir), asyncio.Event()
    watcher = Watcher(bus, inbox, settings.desk_token(), patience)
    pause = await watcher.sweep()  # Which makes the folder.
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(_listen(inbox.acting, stirred, patience.sweep))
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await stirred.wait()
            stirred.clear()
            pause = await watcher.sweep()


async def _listen(folder: Path, stirred: asyncio.Event, retry_seconds: float) -> None:
    from watchfiles import awatch

    while True:
        stirred.set()  # For whatever came while nobody listened.
        try:
            async for _ in awatch(folder, watch_filter=None, recursive=False, debounce=100):
                stirred.set()
        except* RuntimeError:  # A name that is not UTF-8 is enough to end a watch.
            await asyncio.sleep(retry_seconds / 10)
        except* OSError:  # No such folder yet, or no watches left: the sweeps find the files.
            await asyncio.sleep(retry_seconds)


class Watcher:
    def __init__(self, bus: Bus, inbox: Inbox, secret: str, patience: Patience) -> None:
        self._bus, self._inbox, self._secret, self._patience = bus, inbox, secret, patience
        self._waiting: dict[str, _Waiting] = {}

    async def sweep(self) -> float:
        """Take in any halts and one batch. Returns the seconds until the next sweep is due."""
        try:
            await self._sweep()
        except Outage:
            return self._patience.sweep / 4  # The files wait.
        now = time.monotonic()
        dues = (file.due - now if file.screened else 0 for file in self._waiting.values())
        return max(0, min([self._patience.sweep, *dues]))

    async def _sweep(self) -> None:
        try:
            await asyncio.to_thread(self._survey)
        except (OSError, UserError) as error:
            self._waiting = {}
            cause = error.strerror if isinstance(error, OSError) else error
            await self._tell("Intents cannot be read", f"intents/acting is out of reach: {cause}.")
            return
        await self._take_halts()
        if len(self._waiting) > FLOOD_FILES:
            await self._tell(
                "A flood of intents",
                f"{len(self._waiting):,} files wait in intents/acting. They are taken in order, "
                f"at most {BATCH_FILES} at a time, and a halt goes first.",
            )
        if all(each.screened for each in self._waiting.values()):
            await self._take_batch()

    def _survey(self) -> None:
        listing, now = self._inbox.listing(), time.monotonic()
        self._waiting = {
            name: known
            if (known := self._waiting.get(name)) and known.stamp == stamp
            else _Waiting(name, stamp, since=now, due=now + self._patience.settle)
            for name, stamp in listing.items()
        }

    async def _take_halts(self) -> None:
        until = time.monotonic() + _BATCH_SECONDS
        fresh = sorted((w for w in self._waiting.values() if not w.screened), key=lambda w: w.order)
        while fresh and time.monotonic() < until:
            if halt := await asyncio.to_thread(self._next_halt, fresh, until):
                await self._take(halt)
                halt.screened = True

    def _next_halt(self, fresh: list[_Waiting], until: float) -> _Waiting | None:
        """The newest first, and only a file with the word in it is parsed."""
        while fresh and time.monotonic() < until:
            file = fresh.pop()
            with suppress(OSError):
                data = self._inbox.read(file.name).data
                file.timestamp = glimpse(data, "timestamp", "[0-9TZ:.+ -]{8,40}") or ""
                may_halt = b"halt" in data.replace(b"\0", b"").lower()
                if may_halt and is_halt(read_intent(data, self._secret)):
                    file.halts = True
                    return file
            file.screened = True
        return None

    async def _take_batch(self) -> None:
        now = time.monotonic()
        for file in self._due(now)[:BATCH_FILES]:
            await self._take(file)
            if time.monotonic() > now + _BATCH_SECONDS:
                return

    def _due(self, now: float) -> list[_Waiting]:
        """In order of writing. A file that is still settling holds back those after it."""
        due, held_until = [], 0.0
        for file in sorted(self._waiting.values(), key=lambda file: file.order):
            if not file.stands_aside:
                file.due = held_until = max(file.due, held_until)
            if file.due <= now:
                due.append(file)
        return due

    async def _take(self, file: _Waiting) -> None:
        try:
            await self._take_if_whole(file)
        except (
            ArchiveUnreadable
        ) as error:  # It may be a resend, so it waits; but no other file need.
            self._set_aside(file, self._patience.retry)
            cause = f"its id was used before, and {error}"
            await self._tell("An intent waits for the archive", _about(file, cause))

    async def _take_if_whole(self, file: _Waiting) -> None:
        try:
            contents, reading = await asyncio.to_thread(self._read, file.name)
        except OSError:
            self._set_aside(file, self._patience.sweep)  # Gone, as the next survey will find.
            return
        if contents.stamp != file.stamp:
            self._set_aside(file, 0)  # The next survey starts its wait afresh.
        elif contents.has_writer:
            if is_halt(reading):  # Whatever more is written, it is a halt.
                await self._store(file, contents, reading)
            await self._wait_for_writer(file)
        elif (left := file.since + self._wait(file, contents, reading) - time.monotonic()) > 0:
            self._set_aside(file, left)
        else:
            await self._store(file, contents, reading)
            await self._put_away(file, contents)

    def _read(self, name: str) -> tuple[Contents, Understood | Refused]:
        contents = self._inbox.read(name)
        return contents, contents.refused or read_intent(contents.data, self._secret)

    def _wait(self, file: _Waiting, contents: Contents, reading: Understood | Refused) -> float:
        if is_halt(reading):
            return 0
        if _DRAFT.search(file.name) or may_go_on(contents.data, reading):
            return self._patience.grace
        return self._patience.settle

    async def _wait_for_writer(self, file: _Waiting) -> None:
        waited = time.monotonic() - file.since
        self._set_aside(file, min(0.05 + waited / 10, self._patience.sweep))
        if waited > self._patience.held_open:
            cause = "a program still has it open for writing, and it is read when that ends"
            await self._tell("An intent is still being written", _about(file, cause))

    async def _store(
        self, file: _Waiting, contents: Contents, reading: Understood | Refused
    ) -> None:
        name, waited = given_name(file.name), contents.stamp.age_seconds()
        await store(self._bus, reading, name=name, arrival=contents.arrival, waited_seconds=waited)
        if isinstance(reading, Refused) and reading.error_type == "INFRA_ERROR":
            await self._tell("An intent cannot be read", _about(file, reading.cause))

    async def _put_away(self, file: _Waiting, contents: Contents) -> None:
        try:
            await asyncio.to_thread(self._inbox.put_away, file.name, contents)
        except FileNotFoundError:
            pass  # A replica was first.
        except OSError as error:
            self._set_aside(file, self._patience.retry)
            cause = f"it was stored, but cannot be moved to .processed ({error.strerror})"
            await self._tell("An intent cannot be put away", _about(file, cause))
            return
        del self._waiting[file.name]

    def _set_aside(self, file: _Waiting, seconds: float) -> None:
        file.due, file.stands_aside = time.monotonic() + seconds, True

    async def _tell(self, title: str, text: str) -> None:
        notice = NoticeRequested(at=self._bus.clock(), topic="intents", title=title, text=text)
        await transact(
            self._bus, lambda transaction: unless_told(transaction, notice, _NOTICE_EVERY)
        )


def _about(file: _Waiting, cause: str) -> str:
    return f"{safe_name(given_name(file.name))} in intents/acting: {cause}."

"""Read the trader's own files: SESSION-STATE.md and the calendar folder."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from services.context.calendars.parse_file import CalendarFile, read_calendar
from services.context.decide import book_fact, defcon_reading
from shared.core.errors import UserError, disk_errors
from shared.core.files import read_text
from shared.events.contexts import Book, Fact
from shared.events.regime import Defcon, Reading
from shared.formats.text import one_line
from shared.trading.hours import new_york_date

if TYPE_CHECKING:
    from services.context.book.markdown import Line

MAX_POSITIONS_BYTES = 512 * 1024
MAX_CALENDAR_BYTES = 4 * 1024 * 1024
MAX_CALENDAR_FILES = 200

# A replay's placeholder for the positions file and calendar folder, which have no history.
NOT_KEPT = Path("your files")

T = TypeVar("T")

# Threads of our own: a stalled network library may hold every one of the loop's.
_READERS = ThreadPoolExecutor(4, thread_name_prefix="context-files")
# Cards that arrive together wait for one parse of the positions file, and share it.
_PARSING = threading.Lock()
_CALENDARS: dict[Path, tuple[object, CalendarFile]] = {}  # Each file, with the version parsed.


async def load_book(path: Path, now: datetime) -> Fact[Book]:
    if path is NOT_KEPT:
        raise UserError("a replay cannot know what you held then")

    def read() -> Fact[Book]:
        text, saved_at = _read(path, MAX_POSITIONS_BYTES)
        with _PARSING:
            book = _book_in(text, new_york_date(min(saved_at, now)), new_york_date(now))
        if isinstance(book, str):
            raise UserError(f"{path.name}: {book}")
        return book_fact(book, path.name, saved_at, now)

    return await _in_thread(read)


async def is_missing(path: Path) -> bool:
    """Whether there is no such file, as opposed to one that cannot be read."""

    def check() -> bool:
        try:
            path.lstat()
        except OSError as error:
            return isinstance(error, FileNotFoundError)
        return False

    return path is not NOT_KEPT and await _in_thread(check)


async def load_defcon(path: Path, now: datetime, *, expected: bool) -> Reading | None:
    """None if there is no DEFCON line. A missing file is an error only if one was `expected`."""
    if path is NOT_KEPT:
        return None

    def read() -> Reading | None:
        if not expected and not path.exists():
            return None
        text, saved_at = _read(path, MAX_POSITIONS_BYTES)
        if expected and not text.strip():  # As it is for a moment whenever it is saved.
            raise UserError(f"{path.name} is empty")
        with _PARSING:
            levels = _defcons_in(text)
        return defcon_reading(levels, saved_at, now)

    return await _in_thread(read)


async def load_calendars(folder: Path) -> list[CalendarFile]:
    """Every JSON file in the folder. A folder that does not exist holds none."""
    if folder is NOT_KEPT:
        raise UserError("a replay cannot know what it listed then")

    def read() -> list[CalendarFile]:
        try:
            paths = sorted(folder.iterdir())
        except FileNotFoundError:
            return []
        except OSError as error:
            raise UserError(f"it cannot be read: {error.strerror}") from None
        paths = [p for p in paths if p.suffix.lower() == ".json" and not p.name.startswith(".")]
        if len(paths) > MAX_CALENDAR_FILES:
            raise UserError(f"it has more than {MAX_CALENDAR_FILES} JSON files")
        for gone in set(_CALENDARS).difference(paths):
            _CALENDARS.pop(gone, None)
        return [_load_calendar(path) for path in paths]

    return await _in_thread(read)


@lru_cache(maxsize=1)  # The file seldom changes between signals.
def _lines_in(text: str) -> tuple["Line", ...]:
    from services.context.book.markdown import read_lines  # A backtest reads no such file.

    return read_lines(text)


@lru_cache(maxsize=1)
def _book_in(text: str, written_on: date, today: date) -> Book | str:
    """The book, or the error as text, so that errors are cached too."""
    from services.context.book.positions import parse_book

    try:
        return parse_book(_lines_in(text), written_on, today)
    except UserError as error:
        return str(error)


@lru_cache(maxsize=1)
def _defcons_in(text: str) -> Sequence[Defcon]:
    from services.context.book.session_state import stated_defcons

    return stated_defcons(_lines_in(text))


def _load_calendar(path: Path) -> CalendarFile:
    name = one_line(path.name)
    try:
        text, saved_at = _read(path, MAX_CALENDAR_BYTES)
        version = (hash(text), saved_at)
        if (known := _CALENDARS.get(path)) is None or known[0] != version:
            known = _CALENDARS[path] = (version, read_calendar(name, text, saved_at))
        return known[1]
    except UserError as error:
        return CalendarFile(name, fault=one_line(str(error), 200))


def _read(path: Path, limit_bytes: int) -> tuple[str, datetime]:
    """The text and when it was saved. A card may show the error, so it has no local path."""
    with disk_errors(f"{path.name} cannot be read"):
        if path.is_fifo():  # Opening it would hold a thread until something wrote to it.
            raise UserError(f"{path.name} is not a file")
        text = read_text(path, limit_bytes, path.name)
        return text, datetime.fromtimestamp(path.stat().st_mtime, UTC)


async def _in_thread(read: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_READERS, read)

"""Read the user's folder. Each file is converted to text, or listed with why it was not."""

import csv
import io
import time
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from services.research.materials.manifest import Task, UnreadFile
from services.research.materials.pdf import Unreadable, pages_of
from services.research.materials.tables import as_table
from services.research.materials.task import read_task
from shared.core.errors import UserError
from shared.core.files import read_stream, read_text
from shared.formats.passages import PAGE_BREAK
from shared.formats.text import one_line, printable

MAX_ENTRIES = 500
MAX_DOCUMENTS = 50
MAX_FILE_MIB = 25
MAX_TOTAL_MIB = 200
MAX_CHARS = 2_000_000
MAX_TASK_BYTES = 32 * 1024
MAX_SECONDS = 300

MATERIALS = Path("reference_materials")
ORIGINALS, PROCESSED = MATERIALS / "originals", MATERIALS / "processed"
MANIFEST = MATERIALS / "manifest.json"

_TABLES = (".csv", ".tsv")
_SUFFIXES = (".pdf", ".txt", ".text", ".md", ".markdown", *_TABLES)
_TASK_NAMES = ("task.md", "task.md.txt", "task.txt")  # Notepad appends ".txt".
_SYSTEM_FILES = (".ds_store", "thumbs.db", "desktop.ini", "__macosx")


class Original(NamedTuple):
    name: str
    data: bytes
    text: str


@dataclass
class Contents:
    task: Task = field(default_factory=Task)
    originals: list[Original] = field(default_factory=list)
    unread: list[UnreadFile] = field(default_factory=list)


def read_folder(folder: Path) -> Contents:
    if not folder.is_dir():
        raise UserError(f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}")
    paths = list(islice(_walk(folder, folder), MAX_ENTRIES + 1))
    if len(paths) > MAX_ENTRIES:
        raise UserError(
            f"{folder} holds over {MAX_ENTRIES} files: give a folder of this task's own"
        )
    if not paths:
        raise UserError(f"{folder} holds no task.md and no documents")
    contents, deadline = Contents(), time.monotonic() + MAX_SECONDS
    tasks = (each for each in paths if each.parent == folder and each.name.lower() in _TASK_NAMES)
    if task := next(tasks, None):
        contents.task = _read_task(task)
        paths.remove(task)
    for path in paths:
        name = _name(path.relative_to(folder))
        try:
            _check_limits(contents, deadline)
            data = _load(path)
            text, textless = _extract_text(data, path.suffix.lower())
        except (Unreadable, UserError) as error:
            contents.unread.append(UnreadFile(name, str(error)))
        except OSError as error:
            contents.unread.append(UnreadFile(name, f"it cannot be read: {error.strerror}"))
        else:
            contents.originals.append(Original(name, data, text))
            if textless:
                pages = one_line(", ".join(map(str, textless)))
                cause = f"these pages have no text, and may be scans: {pages}. The rest was read"
                contents.unread.append(UnreadFile(name, cause))
    return contents


def _walk(folder: Path, top: Path) -> Iterator[Path]:
    """Yield every file, and each folder that is hidden, a link or unreadable."""
    for path in sorted(folder.iterdir()):
        if path.name.lower() in _SYSTEM_FILES or path.relative_to(top) in (MANIFEST, PROCESSED):
            continue
        try:
            should_enter = path.is_dir() and not (path.is_symlink() or path.name.startswith("."))
            yield from _walk(path, top) if should_enter else [path]
        except OSError:
            yield path


def _read_task(path: Path) -> Task:
    """Raise if it is unreadable, since a run without the user's constraints would be wrong."""
    if path.is_symlink() or not path.is_file():
        raise UserError(f"{path} is a link or not a plain file: put a copy in its place")
    return read_task(_clean(read_text(path, MAX_TASK_BYTES)))


def _name(relative: Path) -> str:
    relative = relative.relative_to(ORIGINALS) if ORIGINALS in relative.parents else relative
    return one_line(relative.as_posix(), 200)


def _check_limits(contents: Contents, deadline: float) -> None:
    if len(contents.originals) >= MAX_DOCUMENTS:
        raise Unreadable(f"the limit of {MAX_DOCUMENTS} documents was reached before it")
    if sum(len(each.data) for each in contents.originals) >= MAX_TOTAL_MIB << 20:
        raise Unreadable(f"the limit of {MAX_TOTAL_MIB} MiB in all was reached before it")
    if time.monotonic() > deadline:
        raise Unreadable(f"the limit of {MAX_SECONDS} s for the folder was reached before it")


def _load(path: Path) -> bytes:
    if path.is_symlink():
        raise Unreadable("it is a link, and links are not followed: put a copy in its place")
    if path.name.startswith("."):
        raise Unreadable("it is hidden")
    if not path.is_file():
        raise Unreadable("it is not a plain file, nor a folder that can be listed")
    if path.suffix.lower() not in _SUFFIXES:
        raise Unreadable("its type is not supported: save it as PDF, text, Markdown or CSV")
    with path.open("rb") as file:
        data = file.read((MAX_FILE_MIB << 20) + 1)
    if len(data) > MAX_FILE_MIB << 20:
        raise Unreadable(f"it is over the limit of {MAX_FILE_MIB} MiB")
    return data


def _extract_text(data: bytes, suffix: str) -> tuple[str, list[int]]:
    """Return a file's text, and the numbers of the pages that have none."""
    is_pdf = bool(data) and (suffix == ".pdf" or data.startswith(b"%PDF-"))
    if is_pdf:
        pages = pages_of(data, MAX_CHARS)
    else:
        pages = [read_stream(io.BytesIO(data), "it", len(data))]
    if sum(map(len, pages)) > MAX_CHARS:
        raise Unreadable(f"its text is over the limit of {MAX_CHARS:,} characters")
    try:
        is_table = suffix in _TABLES and not is_pdf
        text = PAGE_BREAK.join(_clean(as_table(page) if is_table else page) for page in pages)
    except csv.Error as error:
        raise Unreadable(f"it is not valid CSV, perhaps due to a stray quote: {error}") from None
    if not text.strip():
        raise Unreadable(
            "it has no text, as with a scan: run OCR on it" if is_pdf else "it is empty"
        )
    return text.rstrip(), [number for number, page in enumerate(pages, 1) if not page.strip()]


def _clean(text: str) -> str:
    lines = unicodedata.normalize("NFC", text).replace("\xa0", " ").splitlines()
    return printable("\n".join(line.rstrip() for line in lines)).strip()

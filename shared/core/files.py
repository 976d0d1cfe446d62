"""Read a user's file as text, write a file atomically, and create the data folder."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from shared.core.errors import UserError, disk_errors

T = TypeVar("T")


def read_text(path: Path, limit_bytes: int, name: str | None = None) -> str:
    """Read a user's file, whatever its encoding and line endings. Errors call it `name`."""
    name = name or str(path)
    try:
        if path.exists() and not (path.is_file() or path.is_fifo()):
            raise UserError(f"{name} is not a file")
        with path.open("rb") as file:
            return read_stream(file, name, limit_bytes)
    except FileNotFoundError:
        raise UserError(f"{name} does not exist") from None
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror}") from None


def read_stream(stream: BinaryIO, name: str, limit_bytes: int) -> str:
    if len(data := stream.read(limit_bytes + 1)) > limit_bytes:
        raise UserError(f"{name} is over the limit of {limit_bytes // 1024:,} KiB")
    import charset_normalizer  # Most processes read no file.

    # A one-byte sample turns off its statistics, which misread short files such as a UTF-8 "€5".
    found = charset_normalizer.from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    if found is None or "\0" in str(found):
        raise UserError(f"{name} is not text: save it as UTF-8, or a workbook as CSV")
    return io.StringIO(str(found), newline=None).read()  # With "\n" for every line ending.


def read_saved(path: Path, kind: type[T]) -> T | None:
    """Read a JSON file that we wrote. None if it is missing, unreadable or damaged."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=kind)
    return None


def write_atomically(path: Path, data: bytes) -> None:
    with atomic_writer(path) as temporary:
        temporary.write(data)


def write_if_changed(path: Path, data: bytes) -> None:
    """Like `write_atomically`, but creates the folder and leaves an identical file untouched."""
    if not path.is_file() or path.read_bytes() != data:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)


def create_atomically(path: Path, data: bytes) -> None:
    """Like `write_atomically`, but raises FileExistsError rather than replace a file."""
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".draft-") as temporary:
        temporary.write(data)
        temporary.flush()
        os.fsync(temporary.fileno())
        path.hardlink_to(temporary.name)


def sync(path: Path) -> None:
    """Flush a file or a folder to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """Write a temporary file of mode 600, which replaces `path` unless the block raises.

    A reader finds the old file or the new one, never a part of either.
    """
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with os.fdopen(handle, "wb") as temporary:
            yield temporary
            temporary.flush()
            os.fsync(handle)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def make_data_dir(path: Path) -> None:
    """Create the folder, readable by its owner alone."""
    with disk_errors(f"the data folder {path} cannot be made"):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)

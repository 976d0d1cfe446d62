"""Read a user's file as text, and write a file atomically."""

import codecs
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from shared.core.errors import UserError


def read_text(path: Path, limit_bytes: int) -> str:
    """Read a user's file, whatever its encoding and line endings."""
    try:
        if path.exists() and not (path.is_file() or path.is_fifo()):
            raise UserError(f"{path} is not a file")
        with path.open("rb") as file:
            return read_stream(file, str(path), limit_bytes)
    except FileNotFoundError:
        raise UserError(f"{path} does not exist") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}") from None


def read_stream(stream: BinaryIO, name: str, limit_bytes: int) -> str:
    if len(data := stream.read(limit_bytes + 1)) > limit_bytes:
        raise UserError(f"{name} is over the limit of {limit_bytes // 1024:,} KiB")
    return _decode(data, name)


def write_atomically(path: Path, data: bytes) -> None:
    with atomic_writer(path) as temporary:
        temporary.write(data)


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


def _decode(data: bytes, name: str) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252, leaving no byte-order mark and only `\\n`.

    Statistical detectors misread short files: charset-normalizer takes a UTF-8 `€5` for `â‚¬5`.
    """
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in data[:2]:
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise UserError(f"{name} is not text: save it as UTF-8")

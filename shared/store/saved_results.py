"""Results that are slow to work out, kept in files with a checksum of all that they depend on.

A file that is missing, damaged or of another key is ignored, so any of them may be deleted.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec

from shared.core.files import write_atomically

T = TypeVar("T")


def saved_result(path: Path | None, key: object, kind: type[T], compute: Callable[[], T]) -> T:
    """The saved result if its key is the same, or else a new one, which replaces it."""
    if path and (body := read_checked(path, key)):
        return msgspec.msgpack.decode(body, type=kind)
    body = msgspec.msgpack.encode(compute())
    if path:
        write_checked(path, key, body)
    return msgspec.msgpack.decode(body, type=kind)  # So that a 0 is 0.0 either way.


def read_checked(path: Path, key: object) -> bytes | None:
    with suppress(OSError), path.open("rb") as file:
        if file.read(36) == _header(key, body := file.read()):
            return body
    return None


def write_checked(path: Path, key: object, body: bytes) -> None:
    with suppress(OSError):  # A full or read-only folder only makes the next read slower.
        write_atomically(path, _header(key, body) + body)


def _header(key: object, body: bytes) -> bytes:
    return sha256(msgspec.msgpack.encode(key)).digest() + zlib.crc32(body).to_bytes(4)

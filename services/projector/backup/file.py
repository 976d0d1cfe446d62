"""The backup file: a zip of the stored keys, the data folder's files, and their checksums."""

import hashlib
import io
import os
import shutil
import zipfile
import zlib
from collections.abc import AsyncIterable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Annotated, cast

import msgspec

from shared.bus import format_version as stored
from shared.bus.snapshot import SnapshotChunk
from shared.core.errors import UserError
from shared.core.files import atomic_writer, sync
from shared.core.tasks import in_thread

FORMAT = 1
MAX_MANIFEST_BYTES = 64 * 1024 * 1024

_MANIFEST, _KEYS, _FILES = "committee-backup.json", "keys.msgpack", "data/"
_MB = 1024 * 1024
_READ_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    RuntimeError,
    ValueError,
    OSError,
    msgspec.DecodeError,
)


class BadBackup(UserError):
    """A backup that cannot be restored."""


class _SourceError(Exception):
    """A file that was to be copied cannot be read. An OSError is then about the backup itself."""


class _Version(msgspec.Struct):
    format: Annotated[int, msgspec.Meta(ge=1)]


class Manifest(_Version):
    made_at: datetime
    namespace: str
    seq: int
    data_format: int
    keys: str = ""  # This and each file's value is a SHA-256.
    files: dict[str, str] = {}
    unreadable: dict[str, str] = {}  # Files and folders that were left out, each with the cause.


class Writer:
    """Fills in the manifest as it writes. It stops before the disk has under `reserve_mb` free."""

    def __init__(self, file: IO[bytes], manifest: Manifest, disk: Path, reserve_mb: float) -> None:
        self._file, self._manifest, self._disk, self._reserve_mb = file, manifest, disk, reserve_mb

    async def write(
        self, chunks: AsyncIterable[SnapshotChunk], folder: Path, names: Iterable[str]
    ) -> None:
        with zipfile.ZipFile(self._file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as zipped:
            with zipped.open(_KEYS, "w", force_zip64=True) as member:
                digest = hashlib.sha256()
                async for frames in _framed(chunks):
                    await in_thread(self._append, member, frames)
                    digest.update(frames)
            self._manifest.keys = digest.hexdigest()
            for name in await in_thread(sorted, names):
                await in_thread(self._add_file, zipped, folder, name)
            zipped.writestr(_MANIFEST, msgspec.json.encode(self._manifest))
        self._file.flush()
        await in_thread(os.fsync, self._file.fileno())

    def _add_file(self, zipped: zipfile.ZipFile, folder: Path, name: str) -> None:
        digest = hashlib.sha256()
        try:
            with zipped.open(_FILES + name, "w", force_zip64=True) as member:
                for chunk in _read_blocks(folder / name):
                    self._append(member, chunk)
                    digest.update(chunk)
        except _SourceError as error:  # A member that the manifest does not list is never read.
            if not isinstance(error.__cause__, FileNotFoundError):  # Removed since it was listed.
                self._manifest.unreadable[name] = str(error)
        else:
            self._manifest.files[name] = digest.hexdigest()

    def _append(self, member: IO[bytes], data: bytes) -> None:
        if shutil.disk_usage(self._disk).free - len(data) < self._reserve_mb * _MB:
            least = f" and still have {self._reserve_mb:,.0f} MB free" if self._reserve_mb else ""
            raise UserError(f"the disk of {self._disk} has no room to hold a backup{least}")
        member.write(data)


async def _framed(chunks: AsyncIterable[SnapshotChunk]) -> AsyncIterable[bytes]:
    """Yield length-prefixed chunks, about a megabyte at a time."""
    frames = bytearray()
    async for chunk in chunks:
        body = msgspec.msgpack.encode(chunk)
        frames += len(body).to_bytes(4) + body
        if len(frames) >= _MB:
            yield bytes(frames)
            frames.clear()
    yield bytes(frames)


def _read_blocks(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            while chunk := file.read(_MB):
                yield chunk
    except OSError as error:
        raise _SourceError(error.strerror) from error


class Backup:
    """A file that has been checked from end to end."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        if not _has_signature(file):
            raise BadBackup(f"{path} is not a file that `committee backup` wrote")
        try:
            self._zip = zipfile.ZipFile(file)
            self.manifest = self._read_manifest(path)
            sums = {_FILES + name: each for name, each in self.manifest.files.items()}
            for name, expected in {_KEYS: self.manifest.keys, **sums}.items():
                with self._zip.open(name) as member:
                    if checksum(member) != expected:
                        raise ValueError(f"{name} does not match its checksum")
            for _ in self.chunks():
                pass
        except _READ_ERRORS as error:
            raise BadBackup(f"{path} is damaged or cut short ({error}): use another copy") from None

    def _read_manifest(self, path: Path) -> Manifest:
        with self._zip.open(_MANIFEST) as member:
            text = member.read(MAX_MANIFEST_BYTES)
        if (found := msgspec.json.decode(text, type=_Version).format) > FORMAT:
            raise UserError(
                f"{path} is in backup format {found}, and this version reads {FORMAT}: "
                "upgrade Committee first"
            )
        manifest = msgspec.json.decode(text, type=Manifest)
        if manifest.data_format > stored.FORMAT:
            raise stored.NewerFormat(str(path), manifest.data_format)
        return manifest

    def chunks(self) -> Iterator[SnapshotChunk]:
        decode = msgspec.msgpack.Decoder(SnapshotChunk).decode
        with self._zip.open(_KEYS) as member:
            while size := member.read(4):
                yield decode(member.read(int.from_bytes(size)))

    def read(self, name: str) -> bytes:
        return self._zip.read(_FILES + name)

    def extract(self, name: str, target: Path) -> None:
        with self._zip.open(_FILES + name) as member, durable_writer(target) as draft:
            shutil.copyfileobj(member, draft)


@contextmanager
def open_backup(path: Path) -> Iterator[Backup]:
    if not path.is_file():
        raise UserError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    with path.open("rb") as file:
        yield Backup(path, file)


def checksum(file: IO[bytes]) -> str:
    return hashlib.file_digest(cast(io.BufferedIOBase, file), "sha256").hexdigest()


@contextmanager
def durable_writer(path: Path) -> Iterator[IO[bytes]]:
    """Write atomically, and sync the folder so that the rename survives a power cut."""
    with atomic_writer(path) as draft:
        yield draft
    sync(path.parent)


def is_backup(path: Path) -> bool:
    with path.open("rb") as file:
        return _has_signature(file)


def _has_signature(file: IO[bytes]) -> bool:
    """Check only the first bytes, so that a damaged backup is recognised too."""
    file.seek(0)
    start = file.read(128)
    return start.startswith(b"PK") and _KEYS.encode() in start

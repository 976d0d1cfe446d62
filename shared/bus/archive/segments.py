"""A segment: a ZIP file with a run of entries from each stream, as JSON Lines."""

import hashlib
import io
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

import msgspec

from shared.bus.entries import Entry, RawEntry, StreamPosition, entries_from
from shared.bus.format_version import FORMAT, NewerFormat
from shared.core.errors import Outage, disk_errors
from shared.core.files import sync, write_atomically


class ArchiveUnreadable(Outage):
    """Part of history cannot be read. Work that needs it waits, rather than use partial data."""


class Row(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """An entry, with every field as it was in its stream."""

    id: str
    fields: list[str]  # Alternating names and values.
    seq: int = 0  # Zero for an entry added by hand.
    trails: dict[str, int] = {}  # Its position on each trail.
    encoding: str = "utf-8"

    @classmethod
    def from_raw(cls, raw: RawEntry, seq: int, trails: dict[str, int]) -> Self:
        entry_id, flat = raw[0].decode(), raw[1]
        try:
            return cls(entry_id, [each.decode() for each in flat], seq, trails)
        except UnicodeDecodeError:  # Latin-1 has a character for every byte.
            return cls(entry_id, [each.decode("latin-1") for each in flat], seq, trails, "latin-1")

    def entry(self, stream: str) -> Entry:
        flat = [each.encode(self.encoding) for each in self.fields]
        return entries_from(stream, [(self.id.encode(), flat)])[0]


class Segment(msgspec.Struct, frozen=True):
    """What Redis records of a segment. A file with no such record is not part of the archive."""

    number: int
    sha256: str
    entries: int
    ends: dict[str, StreamPosition]  # For each stream that it has entries of.
    format: int = 1

    def __hash__(self) -> int:
        return hash(self.sha256)

    @property
    def name(self) -> str:
        return f"{self.number:06}-{self.sha256[:16]}.zip"


def ends_of(segments: Iterable[Segment]) -> dict[str, StreamPosition]:
    """Each stream's last entry in these segments, which are oldest first."""
    return {stream: end for each in segments for stream, end in each.ends.items()}


def write(
    folder: Path, number: int, rows: Mapping[str, Sequence[Row]], ends: dict[str, StreamPosition]
) -> Segment:
    """Write a segment to disk, and verify that it reads back the same."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as zipped:  # No dates, so equal rows give equal files.
        zipped.writestr(zipfile.ZipInfo("format"), str(FORMAT))
        for stream, run in rows.items():
            lines = msgspec.json.Encoder().encode_lines(run)
            zipped.writestr(zipfile.ZipInfo(f"{stream}.jsonl"), lines, zipfile.ZIP_DEFLATED)
    data = packed.getvalue()
    count = sum(map(len, rows.values()))
    segment = Segment(number, hashlib.sha256(data).hexdigest(), count, ends, FORMAT)
    _store(folder / segment.name, data)
    if read(folder, segment, list(rows)) != rows:
        raise ArchiveUnreadable(f"{folder / segment.name} did not read back as it was written")
    return segment


def read(folder: Path, segment: Segment, streams: Sequence[str]) -> dict[str, list[Row]]:
    """Check the whole file, and unpack only these streams."""
    path = folder / segment.name
    if segment.format > FORMAT:
        raise NewerFormat(str(path), segment.format)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise missing(path, error) from None
    if hashlib.sha256(data).hexdigest() != segment.sha256:
        raise ArchiveUnreadable(
            f"the archive's segment {path} is damaged: copy it back from a backup"
        )
    decoder = msgspec.json.Decoder(Row)
    with zipfile.ZipFile(io.BytesIO(data)) as zipped:
        return {each: decoder.decode_lines(zipped.read(f"{each}.jsonl")) for each in streams}


def missing(path: Path, error: OSError) -> ArchiveUnreadable:
    return ArchiveUnreadable(
        f"the archive's segment {path} cannot be read ({error.strerror}): "
        "run this where the archive folder is, or copy the file back from a backup"
    )


def _store(path: Path, data: bytes) -> None:
    folder = path.parent
    with disk_errors(f"the archive in {folder} cannot be written", Outage):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for abandoned in (*folder.glob(".draft-*"), *folder.glob("*.draft")):
            abandoned.unlink(missing_ok=True)
        write_atomically(path, data)
        sync(folder)
        sync(folder.parent)

"""Works out, from the file alone, what a backup holds and what it lacks."""

import io
import zipfile
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import msgspec

from services.projector.backup.file import Backup, open_backup
from shared.bus.archive.segments import Segment
from shared.bus.entries import entries_from, id_sort_key
from shared.bus.recovery.watermark import SEQ_JUMP
from shared.bus.snapshot import Entries, Values
from shared.formats.text import counted, join_words, one_line

_COPIES = (b"archive:kept:", b"lost-entries")  # Hashes of entries that trails can still read.
_BLOCK = 4096
_MAX_NAMES = 3


class _Row(msgspec.Struct, gc=False):
    """The fields that identify a row of an archive segment."""

    id: str
    seq: int = 0


class _Events:
    """A set of events, in 8 bytes each.

    After Redis has lost history a sequence number may be used again, but not at the same time,
    so an event is known by both.
    """

    def __init__(self) -> None:
        self._blocks: dict[int, array[int]] = defaultdict(lambda: array("Q", bytes(8 * _BLOCK)))

    def add(self, seq: int, entry_id: str) -> None:
        block, ms = self._blocks[seq // _BLOCK], id_sort_key(entry_id)[0]
        block[seq % _BLOCK] = min(block[seq % _BLOCK] or ms, ms)  # A later one is a copy.

    def stored_at(self, seq: int) -> int:
        """Return when the event was stored, in milliseconds, or 0 if it is absent."""
        block = self._blocks.get(seq // _BLOCK)
        return block[seq % _BLOCK] if block else 0

    def __len__(self) -> int:
        return sum(_BLOCK - block.count(0) for block in self._blocks.values())

    def __iter__(self) -> Iterator[int]:
        for number, block in sorted(self._blocks.items()):
            yield from (seq for seq, ms in enumerate(block, number * _BLOCK) if ms)


class Contents:
    """Checks sequence numbers for gaps, trails against streams, and segments against records."""

    def __init__(self, backup: Backup) -> None:
        self.manifest = backup.manifest
        self.events = _Events()
        self._off_trail: set[int] = set()  # Events that their own trails do not list.
        self._dangling: dict[bytes, list[bytes]] = defaultdict(list)  # Trails, by missing entry.
        self._lost_segments: list[str] = []
        for segment in self._read_keys(backup):
            self._read_segment(backup, segment)
        self.lacks = tuple(self._describe_gaps())

    def not_in(self, other: "Contents") -> str | None:
        """Describe what would be lost if only `other` were kept; None if nothing."""
        ours, theirs = self.events, other.events
        if gone := sum(ours.stored_at(seq) != theirs.stored_at(seq) for seq in ours):
            return counted(gone, "event")
        if off := [seq for seq in other._off_trail - self._off_trail if ours.stored_at(seq)]:
            return f"the trails of {counted(len(off), 'event')}"
        # Events name images, which never change. Any other file is the trader's to delete.
        roots = ("images", *other.manifest.unreadable)
        files = [
            name
            for name in sorted(self.manifest.files.keys() - other.manifest.files.keys())
            if any(map(Path(name).is_relative_to, roots))
        ]
        return _list_names(files) if files else None

    def _read_keys(self, backup: Backup) -> list[Segment]:
        """Streams come before trails in the file."""
        subjects: dict[bytes, tuple[bytes, int]] = {}  # Of events not yet seen on their trails.
        stored: set[bytes] = set()
        segments = []
        for chunk in backup.chunks():
            match chunk:
                case Entries(name=stream):
                    for entry in entries_from(stream.decode(), chunk.entries):
                        stored.add(place := b"%b %b" % (stream, entry.id.encode()))
                        if seq := entry.seq:
                            self.events.add(seq, entry.id)
                            subjects[place] = (b"trail:" + entry.subject, seq)
                case Values(name=b"archive:segments"):
                    segments += [msgspec.json.decode(each, type=Segment) for each in chunk.items]
                case Values(name=name) if name.startswith(_COPIES):
                    stored.update(chunk.items[::2])
                case Values(name=name, kind="list") if name.startswith(b"trail:"):
                    for place in chunk.items:
                        if place in subjects and subjects[place][0] == name:
                            del subjects[place]
                        if place not in stored:
                            self._dangling[place].append(name)
        self._off_trail = {seq for _, seq in subjects.values()}
        for place in stored.intersection(self._dangling):
            del self._dangling[place]
        return segments

    def _read_segment(self, backup: Backup, segment: Segment) -> None:
        name = f"archive/{segment.name}"
        if (found := self.manifest.files.get(name)) != segment.sha256:
            self._lost_segments.append(f"{segment.name} ({'damaged' if found else 'missing'})")
            return
        decode = msgspec.json.Decoder(_Row).decode_lines
        with zipfile.ZipFile(io.BytesIO(backup.read(name))) as zipped:
            for stream in segment.ends:
                for row in decode(zipped.read(f"{stream}.jsonl")):
                    self._dangling.pop(f"{stream} {row.id}".encode(), None)
                    if row.seq:
                        self.events.add(row.seq, row.id)

    def _describe_gaps(self) -> Iterator[str]:
        missing, last, has_jump = 0, 0, False
        for seq in chain(self.events, [self.manifest.seq + 1]):
            if seq - last > SEQ_JUMP:  # Numbers that were skipped after Redis lost history.
                has_jump = True
            else:
                missing += max(0, seq - last - 1)
            last = seq
        if has_jump:
            yield "the events that were lost when Redis was emptied or rolled back"
        if missing:
            yield f"{counted(missing, 'event')} that the desk no longer had"
        if trails := {name for names in self._dangling.values() for name in names}:
            streams = {place.partition(b" ")[0] for place in self._dangling}
            named = _list_names(sorted(each.decode(errors="replace") for each in streams))
            yield f"entries of {named} that are on {counted(len(trails), 'trail')}"
        if self._off_trail:
            yield f"the trails of {counted(len(self._off_trail), 'event')}"
        if self._lost_segments:
            yield f"of the archive, {_list_names(self._lost_segments)}"
        if unreadable := sorted(self.manifest.unreadable.items()):
            yield _list_names([f"{name} ({cause})" for name, cause in unreadable])


def contents_of(path: Path) -> Contents:
    with open_backup(path) as backup:
        return Contents(backup)


def _list_names(names: list[str]) -> str:
    return join_words([one_line(name, 120) for name in names], _MAX_NAMES)

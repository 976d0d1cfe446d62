"""Events as stream entries, with the fields `seq`, `type`, `subject` and `data`."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from shared.events.base import Event, tag_of
from shared.formats.text import one_line

MAX_DATA_BYTES = 1024 * 1024

# Where the commit script is to put an event: its stream, its type, then each of its trails.
Label = tuple[str, ...]
# An entry as Redis returns it: its id, then alternating names and values.
RawEntry = tuple[bytes, list[bytes]]

FIELDS = [b"seq", b"type", b"subject", b"data"]
_encoder = msgspec.json.Encoder()


class Malformed(Exception):
    """An entry cannot be decoded as any event that this version knows."""


class Entry(msgspec.Struct, frozen=True, gc=False):
    """A stream entry. A missing field is empty; only entries added by hand miss any."""

    stream: str
    id: str
    stamp: bytes
    type: bytes
    subject: bytes
    data: bytes

    @property
    def seq(self) -> int | None:
        """The sequence number that a commit puts at the end of an id. None if added by hand."""
        number = self.id.partition("-")[2]
        return (int(number) or None) if number.encode() == self.stamp else None


class Batch(msgspec.Struct, frozen=True):
    """Entries of one stream, in ascending order."""

    stream: str
    entries: list[Entry]
    unbroken: bool = False  # No other entry of the stream lies between them.
    # Until this monotonic time, no entry is done and no replica can take one over.
    new_until: float = 0

    @property
    def ids(self) -> list[str]:
        return [entry.id for entry in self.entries]

    def without(self, ids: Collection[str]) -> "Batch":
        return Batch(self.stream, [e for e in self.entries if e.id not in ids]) if ids else self

    def singles(self) -> list["Batch"]:
        return [Batch(self.stream, [entry], unbroken=True) for entry in self.entries]


class StreamPosition(NamedTuple):
    """How far one stream has been read."""

    entry_id: str = "0-0"
    seq: int = 0

    def is_past(self, other: "StreamPosition") -> bool:
        return self.seq > other.seq and id_sort_key(self.entry_id) > id_sort_key(other.entry_id)


def id_sort_key(entry_id: str | bytes) -> tuple[int, int]:
    """An entry id as a pair of numbers, which sorts correctly."""
    ms, number = entry_id.split("-") if isinstance(entry_id, str) else entry_id.split(b"-")
    return int(ms), int(number)


def id_after(entry_id: str) -> str:
    """The lowest id that can follow this one."""
    ms, number = id_sort_key(entry_id)
    carry, following = divmod(number + 1, 2**64)
    return f"{ms + carry}-{following}"


def entries_from(stream: str, raw: Iterable[RawEntry]) -> list[Entry]:
    return [
        Entry(stream, entry_id.decode(), *(flat[1::2] if flat[::2] == FIELDS else _pick(flat)))
        for entry_id, flat in raw
    ]


def pairs_to_dict(flat: list[Any]) -> dict[bytes, Any]:
    """Convert a reply of alternating names and values."""
    return dict(zip(flat[::2], flat[1::2], strict=True))


def _pick(flat: list[bytes]) -> list[bytes]:
    fields = pairs_to_dict(flat)
    return [fields.get(name, b"") for name in FIELDS]


def encode(events: Sequence[Event]) -> tuple[list[Label], bytes]:
    """Each event's label, and their JSON one per line: Lua splits lines faster than it parses."""
    lines = _encoder.encode_lines(events)
    if len(lines) > MAX_DATA_BYTES and max(map(len, lines.splitlines())) > MAX_DATA_BYTES:
        raise ValueError("an event is over the limit of 1 MiB")
    return [(event.stream, tag_of(event), *event.trails) for event in events], lines


class EventRegistry:
    """The kinds of event that a bus carries."""

    def __init__(self, kinds: Iterable[type[Event]]) -> None:
        self.kinds = tuple(kinds)
        self._decoders = {
            (kind.stream, tag_of(kind).encode()): msgspec.json.Decoder(kind).decode
            for kind in self.kinds
        }
        self.streams = tuple(dict.fromkeys(stream for stream, _ in self._decoders))
        self._gap_trails = tuple({prefix for kind in self.kinds for prefix in kind.gap_trails})

    def shows_gaps(self, subject: str) -> bool:
        """Whether readers of this trail get an `EntryLost` in place of a deleted entry."""
        return not subject.startswith("@") or subject.startswith(self._gap_trails)

    def decode(self, entry: Entry) -> Event:
        decode = self._decoders.get((entry.stream, entry.type))
        if decode is None:
            kind = one_line(entry.type.decode(errors="replace"))
            raise Malformed(f"type {kind!r} is not an event of the {entry.stream} stream")
        if not 0 < len(entry.data) <= MAX_DATA_BYTES:
            raise Malformed("the data field is missing, or over the limit of 1 MiB")
        try:
            return decode(entry.data)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise Malformed(f"the data field is malformed: {error}") from None

"""Values that are stored compressed and decoded only when read, and lists made of such pages."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cache, cached_property
from heapq import heappush, heappushpop
from typing import Any, Generic, TypeVar, get_args

import msgspec

T = TypeVar("T")

PAGE_ROWS = 25

Row = tuple[tuple[int, ...], T]  # A rank, which orders items that have the same time, and the item.


class Packed(Generic[T]):
    """A value and its compressed JSON. Each is made from the other when it is first needed."""

    _decode: Callable[[bytes], T]

    @staticmethod
    def of(value: T) -> "Packed[T]":
        packed: Packed[T] = Packed()
        packed.value = value
        return packed

    @cached_property
    def value(self) -> T:
        return self._decode(zlib.decompress(self.data))

    @cached_property
    def data(self) -> bytes:
        return zlib.compress(msgspec.json.encode(self.value), 1)


def encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=lambda packed: packed.data)


def decode(data: bytes, kind: type[T]) -> T:
    """Every `Packed` value inside stays compressed."""

    def still_packed(packed_type: type, data: bytes) -> Packed[Any]:
        packed: Packed[Any] = Packed()
        packed.data, packed._decode = data, _decoder(packed_type)
        return packed

    return msgspec.msgpack.decode(data, type=kind, dec_hook=still_packed)


@cache
def _decoder(packed_type: type) -> Callable[[bytes], Any]:
    return msgspec.json.Decoder(get_args(packed_type)[0]).decode


class Page(msgspec.Struct, Generic[T], frozen=True, array_like=True):
    last_at: datetime  # No item in it is later.
    rows: Packed[list[Row[T]]]


def pages_of(rows: Iterable[Row[T]], time_of: Callable[[T], datetime]) -> list[Page[T]]:
    ordered = sorted(rows, key=lambda row: time_of(row[1]))
    parts = (ordered[n : n + PAGE_ROWS] for n in range(0, len(ordered), PAGE_ROWS))
    return [Page(time_of(part[-1][1]), Packed.of(part)) for part in parts]


def rows_in(pages: Iterable[Page[T]]) -> list[Row[T]]:
    return [row for page in pages for row in page.rows.value]


def latest_rows(
    pages: Sequence[Page[T]], count: int, time_of: Callable[[T], datetime]
) -> list[Row[T]]:
    """The rows of just enough pages to include the `count` latest items, in no order."""
    rows: list[Row[T]] = []
    times: list[datetime] = []  # A heap of the latest so far.
    for page in sorted(pages, key=lambda page: page.last_at, reverse=True):
        if len(times) == count and page.last_at < times[0]:
            break
        rows += page.rows.value
        for _, item in page.rows.value:
            (heappush if len(times) < count else heappushpop)(times, time_of(item))
    return rows

"""Finds missing or damaged segments, without reading the whole archive each time."""

import asyncio
import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from shared.bus.archive.segments import Segment
from shared.bus.bus import Bus
from shared.core.files import read_saved, write_atomically

_BYTES_PER_CHECK = 16 * 1024 * 1024
_READ_AGAIN_AFTER = timedelta(days=1)  # A disk can corrupt a file without changing its times.
_PAUSE_FACTOR = 1000  # Times the CPU time of a check, so checks use at most 0.1% of a core.


class _Checked(NamedTuple):
    stamp: tuple[int, int, int]  # The file's size, and when it and its inode last changed.
    at: datetime
    is_whole: bool


_last_check: WeakKeyDictionary[Bus, tuple[float, dict[str, str]]] = WeakKeyDictionary()


async def faulty_segments(bus: Bus, *, read_all: bool = False) -> dict[str, str]:
    """What is wrong with each faulty segment, by path. Empty if this machine never had any."""
    retry_at, faults = _last_check.get(bus, (0, {}))
    if time.monotonic() < retry_at and not read_all:
        return faults
    if not (bus.archive_reader.has_folder and (recorded := await bus.archive_reader.recorded())):
        return {}
    faults, cost = await asyncio.to_thread(
        _check, bus.archive_reader.folder, recorded, bus.clock(), read_all
    )
    _last_check[bus] = time.monotonic() + min(_PAUSE_FACTOR * cost, 60), faults
    return faults


def _check(
    folder: Path, recorded: Sequence[Segment], now: datetime, read_all: bool
) -> tuple[dict[str, str], float]:
    began, cache = time.thread_time(), folder.with_name(".archive.checked")
    if not any(path.exists() for path in (folder, cache, folder.with_name("archive.index"))):
        return {}, 0
    earlier = read_saved(cache, dict[str, _Checked]) or {}

    checked, faults, budget = {}, {}, _BYTES_PER_CHECK
    for segment in recorded:
        path, last = folder / segment.name, earlier.get(segment.name)
        try:
            stat = path.stat()
            stamp = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            has_changed = last is not None and last.stamp != stamp
            is_due = last is None or abs(now - last.at) > _READ_AGAIN_AFTER
            if read_all or (has_changed and budget > -_BYTES_PER_CHECK) or (is_due and budget > 0):
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                last, budget = _Checked(stamp, now, digest == segment.sha256), budget - stamp[0]
        except FileNotFoundError:
            faults[str(path)] = "is missing"
        except OSError as error:
            faults[str(path)] = f"cannot be read ({error.strerror})"
        if last:
            checked[segment.name] = last
            if not last.is_whole:
                faults.setdefault(str(path), "is damaged")
    if checked != earlier:
        with suppress(OSError):  # It is only a cache.
            write_atomically(cache, msgspec.json.encode(checked))
    return faults, time.thread_time() - began

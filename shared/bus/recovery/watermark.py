"""Detects lost history by comparing Redis with a watermark in the data folder, and recovers."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from math import inf
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from shared.bus.bus import Bus
from shared.bus.entries import id_sort_key
from shared.bus.periodic import next_multiple
from shared.bus.recovery.loss_records import Losses, read_losses, store_losses
from shared.bus.recovery.reattach import reregister_segments
from shared.bus.recovery.stream_counts import BusStats, read_bus_stats
from shared.bus.recovery.trail_copies import (
    Tail,
    find_lost,
    read_tail,
    reload_trail_tails,
    restore_copies,
)
from shared.bus.recovery.watermark_file import WatermarkFile, WatermarkState
from shared.bus.worker import ConsumerConfig
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.base import Event
from shared.events.health_records import Loss, LossKind, Reattached

# More numbers may have been used since the last check, so the sequence resumes well past it.
SEQ_JUMP = 1_000_000

_TIMEOUT_SECONDS = 1  # So that an unresponsive server cannot delay a command's start or end.
_ERROR_PAUSE_SECONDS = 30
_UNKNOWN = -1  # A count that the next check must read again.


class LossRules(Protocol):
    """What the application decides about lost history."""

    def safety_trails(self, now: datetime, /) -> dict[str, int]:
        """The trails to keep a copy of, and how many of the last events of each."""

    def describe(
        self,
        lost: Mapping[str, int],
        copied: Sequence[Event],
        segments: Reattached,
        now: datetime,
        /,
    ) -> str:
        """The text of the alarm."""


@asynccontextmanager
async def monitor_data_loss(
    bus: Bus, data_dir: Path, server: str, rules: LossRules, *, may_move: bool
) -> AsyncIterator[None]:
    """Check Redis against the folder's watermark: on entry, whenever it changes, and on exit.

    If the watermark belongs to another server, nothing is checked, unless `may_move` allows this
    process to move the watermark to its own server.
    """
    file = WatermarkFile(data_dir, bus.connection.prefix.removesuffix(":"))
    if file.mark.server not in ("", server) and not may_move:
        log.error(
            "the desk last ran on another server: check REDIS_URL",
            desk=file.mark.server,
            this_command=server,
        )
        yield
        return
    bus.watermark = watermark = Watermark(bus, file, server, rules)
    await watermark.check_if_reachable()
    checks = asyncio.create_task(watermark.run_checks())
    try:
        yield
    finally:
        checks.cancel()
        await asyncio.wait([checks])
        await watermark.check_if_reachable()
        bus.watermark = None


class Watermark:
    def __init__(self, bus: Bus, file: WatermarkFile, server: str, rules: LossRules) -> None:
        self._bus, self._file, self._server, self._rules = bus, file, server, rules
        self._checking = asyncio.Lock()
        self._lengths: list[int] = []
        self._changed_at = self._unchanged_at = -inf  # When a check last found each.
        self._reported = set(self._file.mark.losses.found)
        self._gaps: dict[str, tuple[int, int]] = {}  # The latest recorded gap of each stream.
        self.seq = self._file.mark.seq
        self.committed = asyncio.Event()
        self.next_loss = asyncio.Event()

    @property
    def open_losses(self) -> list[Loss]:
        return self._file.mark.losses.open

    def is_unchanged_since(self, moment: float) -> bool:
        """False also if the checks are late or failing."""
        is_recent = time.monotonic() - self._unchanged_at < 1.5 * ConsumerConfig.tick
        return is_recent and self._changed_at < moment and not self.committed.is_set()

    async def run_checks(self) -> None:
        """Check every second, and shortly after our own commits, but less often when busy."""
        cost = 0.0
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(next_multiple(ConsumerConfig.tick) - time.monotonic()):
                    await self.committed.wait()
                await asyncio.sleep(
                    min(max(ConsumerConfig.low_priority_delay, 20 * cost), ConsumerConfig.tick)
                )
            self.committed.clear()
            began = time.thread_time()
            if not await self._try_check():
                await asyncio.sleep(_ERROR_PAUSE_SECONDS)
            cost = time.thread_time() - began

    async def check_if_reachable(self) -> None:
        with suppress(Outage, TimeoutError):
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                await self._bus.connection.call("PING")
            await self._try_check()

    async def _try_check(self) -> bool:
        """False after any error but an outage, which the code that needs Redis reports."""
        try:
            with suppress(Outage):
                await self.check()
        except Exception as error:  # The rest of the process must keep running.
            log.error("the check for lost history failed", cause=f"{type(error).__name__}: {error}")
            return False
        return True

    async def record_gaps(self, gaps: Mapping[str, str]) -> bool:
        """Record a loss for ids that trails list and streams lack. False if already recorded."""
        if all(id_sort_key(gap) <= self._gaps.get(stream, ()) for stream, gap in gaps.items()):
            return False
        with suppress(Outage):  # A full server can still be read, gaps and all.
            await self.check(gaps)
            self._gaps |= {
                s: max(id_sort_key(i), self._gaps.get(s, (0, 0))) for s, i in gaps.items()
            }
        return True

    async def check(self, gaps: Mapping[str, str] | None = None) -> None:
        """Recover from any loss, and update the watermark. With no change, it is one round trip."""
        async with self._checking:
            seen, wanted = self.seq, self._rules.safety_trails(self._bus.clock())
            lengths = await self._read_lengths(wanted)
            if lengths == self._lengths and lengths[0] >= seen and not gaps:
                self._unchanged_at = time.monotonic()
                return
            self._unchanged_at = -inf
            async with self._file.locked(create=lengths[0] > 0):
                mark = self._file.mark
                if (
                    gaps
                    or (lengths, self._server) != (mark.lengths, mark.server)
                    or lengths[0] < seen
                ):
                    await self._compare(wanted, seen, gaps or {})
            mark = self._file.mark
            self._lengths, self.seq = mark.lengths, max(self.seq, mark.seq)
            self._changed_at = time.monotonic()  # The file's lengths may be newer than ours.
            if not self._reported.issuperset(mark.losses.found):
                self._reported.update(mark.losses.found)
                self.next_loss.set()
                self.next_loss = asyncio.Event()

    async def _compare(self, wanted: dict[str, int], seen: int, gaps: Mapping[str, str]) -> None:
        bus, mark = self._bus, self._file.mark
        seen = max(seen, mark.seq)
        # Read before the stream counts, which then show whether they are complete.
        lengths, tails = await self._read_tails(wanted, mark.tails)
        stats, stored = await read_bus_stats(bus, mark.counts), await read_losses(bus)
        losses = mark.losses.merged(stored)

        lost = _unrecorded(gaps, losses) | stats.lost
        # A timer leaves only by firing, and that uses up a sequence number.
        if 0 <= (committed := stats.seq - mark.seq) < mark.timers - stats.timers:
            lost["timers"] = mark.timers - stats.timers - committed
        is_behind = stats.seq < seen or lengths[1] < mark.segments
        has_shrunk = any(
            tails[subject].length < tail.length
            for subject, tail in mark.tails.items()
            if subject in tails
        )
        if lost or is_behind or has_shrunk:
            await self._recover(stats, lost, seen, stored)
            await self._compare(wanted, seen, {})  # A second loss may have followed the first.
            return

        await store_losses(bus, losses, stored)
        segments = mark.segments
        if lengths[1] != segments and await self._file.save_segments(
            await bus.archive_reader.recorded()
        ):
            segments = lengths[1]
        if stats.seq or mark.id:
            mark = WatermarkState(_new_id(), lengths, stats.seq, stats.counts, tails, segments)
            await self._file.save(
                replace(mark, losses=losses, server=self._server, timers=stats.timers)
            )

    async def _recover(
        self, stats: BusStats, lost: dict[str, int], seen: int, stored: Losses
    ) -> None:
        """Every step is safe to repeat. Commits wait for the last, which advances the sequence."""
        bus, mark, now = self._bus, self._file.mark, self._bus.clock()
        segments = await reregister_segments(bus, self._file.read_segments())
        if segments.recorded:
            await reload_trail_tails(bus, mark.tails)
        copied = await find_lost(bus, mark.tails)
        losses = mark.losses.merged(stored)

        # Another machine, or the one that made this backup, may have reported it already.
        reported = [loss for loss in stored.found.values() if loss.id not in mark.losses.found]
        is_reported = bool(reported) and set(lost) <= {
            stream for loss in reported for stream in loss.entries
        }
        name = mark.id or _new_id()
        if name not in losses.found and (stats.seq < seen or not is_reported):
            kind: LossKind = "rolled back" if stats.seq else "emptied"
            text = self._rules.describe(lost, [event for _, event in copied], segments, now)
            kind = kind if stats.seq < seen else "deleted"
            loss = Loss(name, now, kind, lost, text, stats.server_ms)
            losses = losses.merged(Losses({name: loss}))
            await self._file.save(replace(mark, losses=losses))
            log.error(f"history was lost: {loss.title}", detail=text)

        await restore_copies(bus, copied)
        await store_losses(bus, losses, stored)
        if stats.seq < seen:
            await bus.connection.call(
                "INCRBY", bus.connection.prefix + "seq", seen + SEQ_JUMP - stats.seq
            )
        counts = (await read_bus_stats(bus, {})).counts if segments.recorded else stats.counts
        tails = {subject: replace(tail, length=_UNKNOWN) for subject, tail in mark.tails.items()}
        await self._file.save(
            WatermarkState(_new_id(), [], seen, counts, tails, _UNKNOWN, losses, self._server)
        )

    async def _read_lengths(self, trails: Mapping[str, int]) -> list[int]:
        streams = self._bus.event_registry.streams
        lengths: list[int] = await self._bus.connection.script("lengths", streams, list(trails))
        return lengths

    async def _read_tails(
        self, wanted: Mapping[str, int], known: Mapping[str, Tail]
    ) -> tuple[list[int], dict[str, Tail]]:
        """The lengths, and each wanted trail's end. One that has not grown is not read again."""
        lengths, tails = await self._read_lengths(wanted), {}
        for (subject, last), length in zip(wanted.items(), lengths[-len(wanted) :], strict=True):
            tail = known.get(subject, Tail(0, []))
            is_same = tail.length == length
            tails[subject] = tail if is_same else await read_tail(self._bus, subject, last)
        return lengths, tails


def _new_id() -> str:
    return secrets.token_hex(4)


def _unrecorded(gaps: Mapping[str, str], losses: Losses) -> dict[str, int]:
    """Streams with gaps that no recorded loss covers, as when trimmed before the first check."""
    return {
        stream: 0
        for stream, gap in gaps.items()
        if not any(
            stream in loss.entries and id_sort_key(gap)[0] <= loss.server_ms
            for loss in losses.found.values()
        )
    }

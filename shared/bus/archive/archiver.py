"""Moved to `shared.bus.archiver.run`."""

from datetime import datetime

from shared.bus.archiver import run
from shared.bus.bus import Bus
from shared.views import retention


async def archive(bus: Bus, before: datetime) -> run.ArchiveResult:
    return await run.archive(bus, retention, before)


async def run_archiver(bus: Bus, after_days: float) -> None:
    await run.run_archiver(bus, retention, after_days)

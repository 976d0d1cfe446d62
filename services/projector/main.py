"""Runs the projector's three jobs: the logs, the archiver and the daily backup."""

import asyncio

from services.projector import worker
from services.projector.backup.daily import DailyBackup
from shared.bus import Bus
from shared.bus.archiver.run import run_archiver
from shared.config.settings import Settings
from shared.views import retention


async def run(bus: Bus, settings: Settings) -> None:
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(worker.run(bus, settings.data_dir))
        tasks.create_task(run_archiver(bus, retention, settings.rules.archive.after_days))
        tasks.create_task(DailyBackup(bus, settings).run())

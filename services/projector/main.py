"""Runs the projector's three jobs: the logs, the archiver and the daily backup."""

import asyncio
from operator import attrgetter

from services.projector import worker
from services.projector.backup.daily import DailyBackup
from shared.api.follow_rules import restart_on_change
from shared.bus import Bus
from shared.bus.archiver.run import run_archiver
from shared.config.settings import Settings
from shared.views import retention


async def run(bus: Bus, settings: Settings) -> None:
    async def archive() -> None:
        await run_archiver(bus, retention, settings.rules.archive.after_days)

    async def back_up() -> None:
        await DailyBackup(bus, settings).run()

    source = settings.rules_source
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(worker.run(bus, settings.data_dir))
        tasks.create_task(restart_on_change(source, attrgetter("archive"), archive))
        tasks.create_task(restart_on_change(source, attrgetter("backup"), back_up))

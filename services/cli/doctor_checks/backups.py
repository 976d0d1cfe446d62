"""Checks that the daily backup is on, and that the latest one succeeded."""

from services.cli.doctor_checks.finding import Finding, failure, ok, warning
from services.cli.wiring import open_bus
from shared.bus.consumer import hosts_running
from shared.bus.health_data import read_status
from shared.config.settings import Settings
from shared.core.errors import Outage
from shared.views.backups import BACKUP_STATUS, BackupStatus, backup_problem, show_backup

_CHECK = "backup"


async def check_backup(settings: Settings) -> list[Finding]:
    if not settings.rules.backup.keep:
        fix = "Set keep under [backup] in your rules, or schedule `committee backup FILE`"
        return [warning(_CHECK, "Daily backups are switched off", fix)]
    try:
        async with open_bus(settings) as bus:
            status, now = await read_status(bus, BACKUP_STATUS, BackupStatus), bus.clock()
            is_running = bool(await hosts_running(bus, "projector"))
    except Outage:
        return []  # The Redis check reports it.
    if status is None:
        return [ok(_CHECK, "The first daily backup is taken once the desk is running")]
    if problem := backup_problem(status, now):
        # A desk that has been switched off catches up when it starts.
        finding = failure if status.failure or is_running else warning
        return [finding(_CHECK, f"{problem.title}. {problem.text}", problem.fix)]
    return [ok(_CHECK, f"Latest: {show_backup(status, now)}")]

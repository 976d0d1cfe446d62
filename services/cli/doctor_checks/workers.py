"""Checks that a running desk has started every worker it needs, such as one added by an upgrade."""

from services.cli.doctor_checks.finding import Finding, failure
from services.cli.wiring import open_bus
from shared.api.health import read_health
from shared.config.settings import Settings
from shared.core.errors import Outage, UserError


async def check_workers(settings: Settings) -> list[Finding]:
    try:
        async with open_bus(settings) as bus:
            health = await read_health(bus, settings)
    except (Outage, UserError):
        return []  # The check of Redis reports it.
    missing = {f"worker:{worker.name}" for worker in health.workers if worker.state == "missing"}
    return [
        failure("workers", f"{problem.title}. {problem.text}", problem.mend)
        for problem in health.troubles
        if problem.key in missing
    ]

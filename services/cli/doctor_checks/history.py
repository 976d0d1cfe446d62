"""History: whether any was lost, and whether every segment of the archive is whole."""

from services.cli.doctor_checks.finding import Finding, failure, ok
from services.cli.wiring import open_bus
from shared.bus.archiver.verify_segments import faulty_segments
from shared.bus.recovery.loss_records import open_losses
from shared.config.settings import Settings
from shared.core.errors import Outage, UserError
from shared.views.problems import Problem, loss_problem, segments_problem


async def check_history(settings: Settings) -> list[Finding]:
    try:
        async with open_bus(settings) as bus:
            losses, faults = await open_losses(bus), await faulty_segments(bus, read_all=True)
    except (Outage, UserError):
        return []  # The check of Redis reports it.
    found = [_failure("history", loss_problem(loss)) for loss in losses]
    return [
        *(found or [ok("history", "No loss is waiting to be acknowledged")]),
        _failure("archive", segments_problem(faults))
        if faults
        else ok("archive", "No segment here is missing or damaged"),
    ]


def _failure(check: str, trouble: Problem) -> Finding:
    return failure(check, f"{trouble.title}. {trouble.text}", trouble.mend)

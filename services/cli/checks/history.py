"""History: whether any was lost, and whether every segment of the archive is whole."""

from services.cli.checks.finding import Finding, failure, ok
from services.cli.wiring import open_bus
from shared.bus.archive.checking import faulty_segments
from shared.bus.losses import open_losses
from shared.errors import Outage, UserError
from shared.settings import Settings
from shared.views.troubles import Trouble, loss_trouble, segments_trouble


async def check_history(settings: Settings) -> list[Finding]:
    try:
        async with open_bus(settings) as bus:
            losses, faults = await open_losses(bus), await faulty_segments(bus, read_all=True)
    except (Outage, UserError):
        return []  # The check of Redis reports it.
    found = [_failure("history", loss_trouble(loss)) for loss in losses]
    return [
        *(found or [ok("history", "No loss is waiting to be acknowledged")]),
        _failure("archive", segments_trouble(faults))
        if faults
        else ok("archive", "No segment here is missing or damaged"),
    ]


def _failure(check: str, trouble: Trouble) -> Finding:
    return failure(check, f"{trouble.title}. {trouble.text}", trouble.mend)

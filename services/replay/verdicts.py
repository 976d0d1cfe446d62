"""Loads the recorded verdicts and grades for a what-if."""

from shared.bus import Bus
from shared.bus.history import history
from shared.events.outcomes import Grade, SignalGraded
from shared.events.verdicts import SignalVerdict


async def read_verdicts(bus: Bus) -> tuple[list[SignalVerdict], dict[str, Grade]]:
    """Every verdict in order, and the grades by signal id."""
    verdicts: list[SignalVerdict] = []
    grades: dict[str, Grade] = {}
    async for page in history(bus, streams=[SignalVerdict.stream]):
        verdicts += (event for event in page if isinstance(event, SignalVerdict))
    async for page in history(bus, streams=[SignalGraded.stream]):
        grades |= {e.subject: e.grade for e in page if isinstance(e, SignalGraded)}
    return verdicts, grades

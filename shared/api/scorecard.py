"""Reading the scorecard's tally from history, a page at a time."""

from shared.bus import Bus
from shared.bus.history import history
from shared.views.scorecard import STREAMS, ScorecardBuilder


async def read_scorecard_builder(bus: Bus) -> ScorecardBuilder:
    tally = ScorecardBuilder()
    async for page in history(bus, streams=STREAMS):
        for event in page:
            tally.note(event)
    return tally

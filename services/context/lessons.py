"""Read the lessons that apply to a signal, at a cost that does not grow with history."""

from datetime import datetime

from shared.bus import Bus
from shared.events.alerts import Signal
from shared.events.lessons import Lesson, PastOutcomes, kind_trail, ticker_trail
from shared.views.lessons import (
    MAX_RECENT_LESSONS,
    card_lessons,
    kind_of,
    known_by,
    past_outcomes,
    ticker_of,
)


async def read_past_outcomes(bus: Bus, signal: Signal, now: datetime) -> PastOutcomes:
    subjects = [ticker_trail(ticker_of(signal)), kind_trail(kind_of(signal))]
    on_ticker, on_kind = await _known_by(now, bus, subjects)
    return past_outcomes(signal, on_ticker, on_kind)


async def _known_by(now: datetime, bus: Bus, subjects: list[str]) -> list[list[Lesson]]:
    """Lessons from the future or from a study are skipped, so read on until there are enough."""
    last = MAX_RECENT_LESSONS
    while True:
        trails = (await bus.trails(subjects, last)).values()
        known = [known_by(now, card_lessons(trail.events)) for trail in trails]
        if all(
            len(lessons) == MAX_RECENT_LESSONS or trail.length <= last
            for lessons, trail in zip(known, trails, strict=True)
        ):
            return known
        last *= 2

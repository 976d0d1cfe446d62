"""What an assistant may look up. No reading stores an event or acts on anything."""

from services.assistant.queries import current_state, memory
from services.assistant.queries.base import Payload, ReadBook, Reading, Sources

__all__ = ["READINGS", "ReadBook", "Reading", "Sources"]

READINGS: dict[tuple[str, str], Reading] = {
    ("READ", "STATUS"): Reading(Payload, "health, any halt and the regime", current_state.status),
    ("READ", "CARDS"): Reading(Payload, "the open cards", current_state.cards),
    ("READ", "POSITIONS"): Reading(Payload, "the trader's book", current_state.positions),
    ("READ", "TRAIL"): Reading(
        current_state.OneSignal, "a signal's card and story", current_state.trail
    ),
    ("READ", "JOB"): Reading(current_state.OneJob, "what came of a long job", current_state.job),
    ("QUERY_MEMORY", "SIGNALS"): Reading(memory.Search, "past signals", memory.signals),
    ("QUERY_MEMORY", "LESSONS"): Reading(memory.Topic, "what outcomes taught", memory.lessons),
    ("QUERY_MEMORY", "SCORECARD"): Reading(memory.Period, "who makes money", memory.scorecard),
}

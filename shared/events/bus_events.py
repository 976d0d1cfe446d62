"""The `answers` and `dead` streams, which the bus writes on any worker's behalf."""

from typing import Any

from shared.events.base import Event, SubjectEvent

DEAD_LETTERS_TRAIL = "@dead"


def answer_trail(step: str, name: str) -> str:
    """The trail that holds one step's one answer of this name."""
    return f"@answer/{step}/{name}"


class AnswerRecorded(SubjectEvent, frozen=True, kw_only=True, tag="answer.recorded.v1"):
    """The result of an external call was stored, so that a retry need not repeat the call."""

    stream = "answers"

    step: str
    name: str
    value: Any

    @property
    def trails(self) -> tuple[str, ...]:
        return (self.about, answer_trail(self.step, self.name))


class EntryLost(SubjectEvent, frozen=True, kw_only=True, tag="entry.lost.v1"):
    """Read from a trail in place of an entry that was deleted. It is never committed."""

    stream = "dead"

    source: str
    entry_id: str


class DeadLetterEvent(Event, frozen=True, kw_only=True):
    stream = "dead"

    about: str | None  # The entry's subject, if it names one.
    worker: str
    source: str
    entry_id: str

    @property
    def subject(self) -> str:
        return self.about or DEAD_LETTERS_TRAIL

    @property
    def trails(self) -> tuple[str, ...]:
        return (self.about, DEAD_LETTERS_TRAIL) if self.about else (DEAD_LETTERS_TRAIL,)


class EntryDeadLettered(DeadLetterEvent, frozen=True, kw_only=True, tag="entry.dead_lettered.v1"):
    """A worker failed to process an entry. The entry stays on its own stream."""

    entry_type: str
    error: str


class DeadLetterClosed(DeadLetterEvent, frozen=True, kw_only=True, tag="letter.closed.v1"):
    """The trader retried or dismissed a dead letter."""

    retried: bool

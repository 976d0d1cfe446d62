"""A session: one conversation with an assistant, and the notes that the next inherits. No I/O."""

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Literal

import msgspec

from services.assistant.replies import Reply
from shared.api.approval_tokens import without_tokens
from shared.events.base import Event
from shared.events.sessions import (
    CognitiveMomentum,
    ContextSnapshot,
    SessionCheckpointed,
    SessionClosed,
    SessionOpened,
)
from shared.formats.text import counted, one_line
from shared.formats.times import show_time

INHERITED_SNAPSHOTS = 5
_MAX_NOTE_CHARS = 1000

_Note = Annotated[str, msgspec.Meta(max_length=_MAX_NOTE_CHARS)]
_Notes = Annotated[tuple[_Note, ...], msgspec.Meta(max_length=10)]


class Stance(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    operator_stance: _Note = ""
    discarded_paths: _Notes = ()


class CheckpointNotes(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What a checkpoint is asked to keep. A momentum that is only text is the trader's stance."""

    hypothesis: _Note = ""
    intuitions: _Notes = ()
    questions: _Notes = ()
    cognitive_momentum: Stance | _Note = ""


@dataclass(frozen=True)
class Session:
    id: str
    started_at: datetime
    status: Literal["ACTIVE", "CHECKPOINTED", "CLOSED"] = "ACTIVE"
    snapshots: tuple[ContextSnapshot, ...] = ()  # Those that it inherited, oldest first.
    predecessor: str | None = None
    successor: str | None = None


def sessions_in(trail: Iterable[Event]) -> list[Session]:
    """Every session that a trail opens, oldest first."""
    found: dict[str, Session] = {}
    for event in trail:
        match event:
            case SessionOpened(session_id=key):
                found[key] = Session(key, event.at, "ACTIVE", event.snapshots, event.predecessor)
            case SessionCheckpointed(session_id=key) if key in found:
                found[key] = replace(found[key], status="CHECKPOINTED", successor=event.successor)
            case SessionClosed(session_id=key) if key in found:
                found[key] = replace(found[key], status="CLOSED")
    return list(found.values())


def session_of(trail: Iterable[Event]) -> Session | None:
    return next(iter(sessions_in(trail)), None)


def why_ended(session: Session) -> str:
    if session.successor:
        return f"session {session.id} was checkpointed, and continues as {session.successor}"
    return f"session {session.id} is closed"


def checkpoint_events(
    session: Session, notes: CheckpointNotes, now: datetime, cause: str
) -> tuple[list[Event], Reply]:
    """The end of an active session and the start of its successor, which go in one commit."""
    successor = str(uuid.uuid5(uuid.NAMESPACE_URL, f"checkpoint/{session.id}/{cause}"))
    snapshot = _snapshot(notes, now)
    snapshots = (*session.snapshots, snapshot)[-INHERITED_SNAPSHOTS:]
    events: list[Event] = [
        SessionCheckpointed(at=now, session_id=session.id, successor=successor, snapshot=snapshot),
        SessionOpened(at=now, session_id=successor, predecessor=session.id, snapshots=snapshots),
    ]
    lines = [f"Checkpointed. The session is now {successor}.", _show_count(snapshots)]
    return events, Reply(lines, _show_snapshots(snapshots), ["READ:SESSION"])


def header(session: Session) -> Reply:
    """The first thing that a conversation receives."""
    lines = [f"Session {session.id}, {session.status}, since {show_time(session.started_at)}."]
    if session.snapshots:
        lines += [_show_count(session.snapshots), *_notes(session.snapshots[-1])]
    return Reply(lines, _show_snapshots(session.snapshots))


def _snapshot(notes: CheckpointNotes, now: datetime) -> ContextSnapshot:
    def clean(note: str) -> str:
        return one_line(without_tokens(note), _MAX_NOTE_CHARS)

    given = notes.cognitive_momentum
    stance = Stance(given) if isinstance(given, str) else given
    return ContextSnapshot(
        taken_at=now,
        hypothesis=clean(notes.hypothesis),
        intuitions=tuple(map(clean, notes.intuitions)),
        questions=tuple(map(clean, notes.questions)),
        cognitive_momentum=CognitiveMomentum(
            operator_stance=clean(stance.operator_stance),
            discarded_paths=tuple(map(clean, stance.discarded_paths)),
        ),
    )


def _show_count(snapshots: tuple[ContextSnapshot, ...]) -> str:
    return f"It inherits {counted(len(snapshots), 'snapshot')}."


def _notes(snapshot: ContextSnapshot) -> Iterator[str]:
    notes = {
        "Hypothesis": snapshot.hypothesis,
        "Stance": snapshot.cognitive_momentum.operator_stance,
        "Questions": "; ".join(snapshot.questions),
        "Intuitions": "; ".join(snapshot.intuitions),
        "Discarded": "; ".join(snapshot.cognitive_momentum.discarded_paths),
    }
    return (f"{label}: {text}" for label, text in notes.items() if text)


def _show_snapshots(snapshots: tuple[ContextSnapshot, ...]) -> str:
    """Newest first, so that it is the oldest that a cut loses."""
    return "\n\n".join(
        "\n".join([f"Snapshot of {show_time(each.taken_at)}", *_notes(each)])
        for each in reversed(snapshots)
    )

"""The `sessions` stream: an assistant's conversations, and the context passed between them."""

from shared.events.base import Event, Record, Time

SESSIONS_TRAIL = "@sessions"


def session_trail(session_id: str) -> str:
    """The trail of one session: its start, and then its end."""
    return f"@session/{session_id}"


class CognitiveMomentum(Record, frozen=True, kw_only=True):
    """Where the trader's thinking was going."""

    operator_stance: str = ""
    discarded_paths: tuple[str, ...] = ()


class ContextSnapshot(Record, frozen=True, kw_only=True):
    """What a conversation had come to, in the assistant's own words."""

    taken_at: Time
    hypothesis: str = ""
    intuitions: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    cognitive_momentum: CognitiveMomentum = CognitiveMomentum()


class SessionEvent(Event, frozen=True, kw_only=True):
    stream = "sessions"

    session_id: str

    @property
    def subject(self) -> str:
        return session_trail(self.session_id)

    @property
    def trails(self) -> tuple[str, ...]:
        return (self.subject, SESSIONS_TRAIL)


class SessionOpened(SessionEvent, frozen=True, kw_only=True, tag="session.opened.v1"):
    """A session began, afresh or from a checkpoint."""

    predecessor: str | None = None
    snapshots: tuple[ContextSnapshot, ...] = ()  # The last five handed on, oldest first.


class SessionCheckpointed(SessionEvent, frozen=True, kw_only=True, tag="session.checkpointed.v1"):
    """A session ended, in the same commit in which its successor began."""

    successor: str
    snapshot: ContextSnapshot


class SessionClosed(SessionEvent, frozen=True, kw_only=True, tag="session.closed.v1"):
    """A session ended with no successor."""

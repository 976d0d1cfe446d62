"""The base classes of events, and the types that they share."""

from datetime import datetime, timedelta
from typing import Annotated, Any, ClassVar, Literal

import msgspec

Time = Annotated[datetime, msgspec.Meta(tz=True)]
Price = Annotated[float, msgspec.Meta(gt=0)]

# Subjects that are not signals start with "@", which a signal id cannot.
SIGNAL_ID_PATTERN = r"\A[A-Za-z0-9][A-Za-z0-9_.:-]{0,79}\Z"
SignalId = Annotated[str, msgspec.Meta(pattern=SIGNAL_ID_PATTERN)]

# Within this window, an identical alert with a firing time or a key counts as a resend.
ONE_OFF_RESEND_WINDOW = timedelta(days=30)

# The name under which `shared.store.images` keeps a picture.
IMAGE_PATTERN = r"\A[0-9a-f]{64}\.(png|jpg|gif|webp)\Z"
Image = Annotated[str, msgspec.Meta(pattern=IMAGE_PATTERN)]

TIMERS_TRAIL = "@timers"  # Fired timers that only trigger a recheck.

Direction = Literal["BULLISH", "BEARISH"]
Status = Literal["ok", "stale", "unavailable"]

_PLACES = {
    "discord": "in Discord",
    "cli": "on the command line",
    "desk": "at the desk",
    "assistant": "through an assistant",
}


class Record(msgspec.Struct, frozen=True, kw_only=True):
    """A value carried inside an event."""


class Requester(Record, frozen=True, kw_only=True):
    """Who asked for something, and where."""

    surface: Literal["discord", "cli", "desk", "assistant"]
    user_id: str
    name: str | None = None  # The user's own text.
    allowed: bool = True  # Whether the surface recognised this user as the trader.

    @property
    def label(self) -> str:
        return f"{self.name or self.user_id} {_PLACES[self.surface]}"


class Event(msgspec.Struct, frozen=True, kw_only=True, tag_field="type"):
    """Something that happened. Each kind has a hand-written tag and belongs to one stream."""

    stream: ClassVar[str]
    # Prefixes of its "@" trails whose readers get an `EntryLost` in place of a deleted entry.
    # Readers of other "@" trails skip it, and readers of a signal's trail always get one.
    gap_trails: ClassVar[tuple[str, ...]] = ()

    at: Time

    @property
    def subject(self) -> str:
        """What the event is about, and so the trail on which it is found."""
        raise TypeError(f"{type(self).__name__} names no subject")

    @property
    def trails(self) -> tuple[str, ...]:
        """Every trail that indexes the event: its subject's first, then any that rules read."""
        return (self.subject,)


class SubjectEvent(Event, frozen=True, kw_only=True):
    """An event that may be about anything, and so names its subject."""

    about: str

    @property
    def subject(self) -> str:
        return self.about


class SignalEvent(Event, frozen=True, kw_only=True):
    signal_id: SignalId

    @property
    def subject(self) -> str:
        return self.signal_id


class SignalTimerEvent(SignalEvent, frozen=True, kw_only=True):
    """A timer that rechecks a signal. It may change nothing, so is not on the signal's trail."""

    subject = TIMERS_TRAIL


class Timer(Record, frozen=True):
    """An event held back until its own `at`. Setting the same timer twice sets it once."""

    event: Event


Output = Event | Timer


def to_json(value: object) -> Any:
    """The value as plain JSON data, with lists for tuples, for an untyped event field."""
    return msgspec.json.decode(msgspec.json.encode(value))


def tag_of(event: Event | type[Event]) -> str:
    """The name under which a kind of event is stored."""
    return str(event.__struct_config__.tag)


def name_of(event: Event) -> str:
    """Its tag without the version, as in `signal.received`."""
    return tag_of(event).rpartition(".")[0]

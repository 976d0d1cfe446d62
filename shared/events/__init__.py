"""The events that services exchange, one module per stream. `streams.md` documents them."""

from importlib import import_module

from shared.events.base import Event, tag_of

_MODULES = (
    "alerts",
    "verdicts",
    "regime",
    "contexts",
    "recommendations",
    "model_calls",
    "notices",
    "posts",
    "requests",
    "lookups",
    "book",
    "decisions",
    "whales",
    "replies",
    "journal",
    "outcomes",
    "lessons",
    "control",
    "alarms",
    "jobs",
    "intents",
    "sessions",
    "earnings_studies",
    "bus_events",
)

# Every class with a hand-written tag. A base class has none, so msgspec tags it with its name.
EVENTS: tuple[type[Event], ...] = tuple(
    dict.fromkeys(
        value
        for name in _MODULES
        for value in vars(import_module(f"{__name__}.{name}")).values()
        if isinstance(value, type) and issubclass(value, Event) and "." in tag_of(value)
    )
)

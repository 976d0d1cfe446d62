"""Which sources really answered some reads, when a source may pass a read on to another."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from shared.core.context_vars import set_for_block
from shared.formats.text import join_words


@dataclass
class Origin:
    default: str  # The name to give if no read recorded one.
    names: set[str] = field(default_factory=set)
    fallback: str | None = None  # Why a source failed, if another answered in its place.

    @property
    def source(self) -> str:
        return join_words(sorted(self.names)) if self.names else self.default


_current: ContextVar[Origin | None] = ContextVar("origin", default=None)


@contextmanager
def track_origin(default: str) -> Iterator[Origin]:
    """Collect the sources of the block's reads, including those in the tasks that it starts."""
    with set_for_block(_current, origin := Origin(default)):
        yield origin


def record_origin(*names: str, fallback: str | None = None) -> None:
    if origin := _current.get():
        origin.names.update(names)
        origin.fallback = origin.fallback or fallback

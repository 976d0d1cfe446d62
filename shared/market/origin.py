"""Which sources really answered some reads, when a source may pass a read on to another."""

from contextvars import ContextVar
from typing import Self

from shared.formats.text import join_words


class Origin:
    """Collects the sources of a block's reads, including those in the tasks that it starts."""

    fallback: str | None = None  # Why a source failed, if another answered in its place.

    def __init__(self, default: str) -> None:
        self.default = default  # The name to give if no read recorded one.
        self.names: set[str] = set()

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)

    @property
    def source(self) -> str:
        return join_words(sorted(self.names)) if self.names else self.default


_current: ContextVar[Origin | None] = ContextVar("origin", default=None)


def track_origin(default: str) -> Origin:
    return Origin(default)


def record_origin(*names: str, fallback: str | None = None) -> None:
    if origin := _current.get():
        origin.names.update(names)
        origin.fallback = origin.fallback or fallback

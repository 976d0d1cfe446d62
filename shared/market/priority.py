"""Who is waiting for a read. A source that rations requests keeps some for cards and clicks."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Priority = Literal["click", "card", "background"]

_current: ContextVar[Priority] = ContextVar("priority", default="background")


@contextmanager
def reading_for(priority: Priority) -> Iterator[None]:
    token = _current.set(priority)
    try:
        yield
    finally:
        _current.reset(token)


def current_priority() -> Priority:
    return _current.get()

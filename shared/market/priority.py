"""Who is waiting for a read. A source that rations requests keeps some for cards and clicks."""

from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Literal

from shared.core.context_vars import set_for_block

Priority = Literal["click", "card", "background"]

_current: ContextVar[Priority] = ContextVar("priority", default="background")


def reading_for(priority: Priority) -> AbstractContextManager[None]:
    return set_for_block(_current, priority)


def current_priority() -> Priority:
    return _current.get()

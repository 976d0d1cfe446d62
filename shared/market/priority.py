"""Who is waiting for a read. A source that rations requests keeps some for cards and clicks."""

from collections.abc import Hashable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any, Literal

from shared.core.context_vars import set_for_block

Priority = Literal["click", "card", "background"]

_current: ContextVar[Priority] = ContextVar("priority", default="background")
shared_reads: ContextVar[dict[Hashable, Any] | None] = ContextVar("shared_reads", default=None)


def reading_for(priority: Priority) -> AbstractContextManager[None]:
    return set_for_block(_current, priority)


def sharing_reads() -> AbstractContextManager[None]:
    """Within the block, a source need not check again whether a file that it read has changed."""
    return set_for_block(shared_reads, {})


def current_priority() -> Priority:
    return _current.get()

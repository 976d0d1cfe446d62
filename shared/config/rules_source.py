"""Where a process gets its rules: its file at first, and then the desk's record."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from shared.config.rules import Rules
from shared.core.errors import UserError

_pinned: ContextVar[Rules | None] = ContextVar("pinned_rules", default=None)


@dataclass
class RulesSource:
    """One for each process, shared by every copy of its settings."""

    path: Path
    is_required: bool  # A setting names the file, so a missing one does not mean the defaults.
    from_file: Rules | str  # As at the start. Text is why the file is invalid.
    recorded: Rules | None = None  # Set when the bus is opened, and kept current in a worker.
    fault: str | None = None  # Why the recorded rules are not the file's, if it is broken.
    listeners: list[Callable[[], None]] = field(default_factory=list)  # Called after a change.

    def current(self) -> Rules:
        rules = _pinned.get() or self.recorded or self.from_file
        if isinstance(rules, str):
            raise UserError(rules)
        return rules


@contextmanager
def pinned(rules: Rules) -> Iterator[None]:
    """Within this block, and the tasks that it starts, `settings.rules` is these rules."""
    token = _pinned.set(rules)
    try:
        yield
    finally:
        _pinned.reset(token)

"""The log. Most commands write none, so structlog, which takes 50 ms to import, loads on use."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any


@cache
def _import_structlog() -> Any:
    """Hide rich meanwhile: structlog would load it, at 4 MB a process, for unused tracebacks."""
    hidden = sys.modules.setdefault("rich", None) is None  # type: ignore[arg-type]
    try:
        import structlog
    finally:
        if hidden:
            sys.modules.pop("rich", None)
    return structlog


class _Log:
    def __init__(self) -> None:
        self._configure: Callable[[], None] | None = None

    def configure_with(self, configure: Callable[[], None]) -> None:
        """Call `configure` before the next line is logged."""
        if "structlog" in sys.modules:
            configure()
        else:
            self._configure = configure

    def __getattr__(self, method: str) -> Any:
        structlog = _import_structlog()
        if configure := self._configure:
            configure()
            self._configure = None
        return getattr(structlog.get_logger(), method)


log = _Log()

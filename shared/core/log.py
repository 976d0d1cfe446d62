"""The log. Most commands write none, so structlog, which takes 50 ms to import, loads on use."""

import sys
from collections.abc import Callable
from typing import Any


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
        import structlog

        if configure := self._configure:
            configure()
            self._configure = None
        return getattr(structlog.get_logger(), method)


log = _Log()

"""The log. Most commands write none, so structlog, which takes 50 ms to import, loads on use."""

import sys
from collections.abc import Callable
from typing import Any


def load_without_rich() -> None:
    """Import structlog now, without the 4 MB of rich that it loads for unused tracebacks.

    Call it before any thread starts, since nothing can import rich meanwhile.
    """
    if "rich" not in sys.modules:
        sys.modules["rich"] = None  # type: ignore[assignment]
        try:
            import structlog  # noqa: F401
        finally:
            del sys.modules["rich"]


class _Log:
    def __init__(self) -> None:
        self.calls = 0
        self._configure: Callable[[], None] | None = None

    def configure_with(self, configure: Callable[[], None]) -> None:
        """Call `configure` before the next line is logged."""
        if "structlog" in sys.modules:
            configure()
        else:
            self._configure = configure

    def __getattr__(self, method: str) -> Any:
        import structlog

        self.calls += 1
        if configure := self._configure:
            configure()
            self._configure = None
        return getattr(structlog.get_logger(), method)


log = _Log()

"""What the head of every page says: whether the desk is halted, and what is wrong."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import structlog

from shared.api.halt_switch import read_halt
from shared.api.health import read_health
from shared.bus import Bus
from shared.config.settings import Settings
from shared.core.errors import Outage
from shared.events.control import DeskHalted
from shared.views.health import Health
from shared.views.problems import Problem

log = structlog.get_logger()

_EVERY_SECONDS = 5
_WHILE_DOWN_SECONDS = 1  # So that the warning goes as soon as the workers are back.
_PATIENCE_SECONDS = 1


class Pulse:
    """Health is read in the background, so that no card waits for it."""

    def __init__(self, bus: Bus, settings: Settings, on_change: Callable[[], None]) -> None:
        self._bus, self._settings, self._on_change = bus, settings, on_change
        self._is_away = False
        self.halt: DeskHalted | None = None  # While Redis is unreachable, the last known one.
        self.troubles: tuple[Problem, ...] = ()

    async def keep_up(self) -> None:
        while True:
            try:
                await self.take()
            except Exception:  # The cards matter more than the header does.
                log.exception("health could not be read")
            is_down = any(trouble.key.startswith("worker") for trouble in self.troubles)
            await asyncio.sleep(_WHILE_DOWN_SECONDS if is_down else _EVERY_SECONDS)

    async def take(self) -> Health:
        health = await read_health(self._bus, self._settings)
        is_news = _keys(health.troubles) != _keys(self.troubles)
        if self._is_away and not health.redis_outage:
            self.halt = health.halt
        self.troubles, self._is_away = health.troubles, health.redis_outage is not None
        if is_news:
            self._on_change()
        return health

    async def check_halt(self) -> None:
        """Before each page: one that follows a Halt must never look as if it had not worked."""
        if not self._is_away:
            with suppress(Outage, TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    self.halt = await read_halt(self._bus)


def _keys(troubles: tuple[Problem, ...]) -> set[str]:
    return {trouble.key for trouble in troubles}

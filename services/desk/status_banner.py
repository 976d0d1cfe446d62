"""Tracks the halt, the problems and the reminders that are shown at the top of every page."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from services.desk.notifications import Reminder, read_reminders
from shared.api.halt_switch import read_halt
from shared.api.health import read_health
from shared.bus import Bus
from shared.config.settings import Settings
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.control import DeskHalted
from shared.views.health import Health
from shared.views.problems import Problem

_REFRESH_SECONDS = 5
_WHILE_DOWN_SECONDS = 1  # So that the warning goes as soon as the workers are back.
_PAGE_TIMEOUT_SECONDS = 1


class StatusBanner:
    """Health is read in the background, so that no card waits for it."""

    def __init__(self, bus: Bus, settings: Settings, on_change: Callable[[], None]) -> None:
        self._bus, self._settings, self._on_change = bus, settings, on_change
        self._redis_down = False
        self.halt: DeskHalted | None = None  # While Redis is unreachable, the last known one.
        self.problems: tuple[Problem, ...] = ()
        self.reminders: list[Reminder] = []

    async def run(self) -> None:
        while True:
            try:
                await self.refresh()
            except Exception:  # The cards matter more than the header does.
                log.exception("health could not be read")
            is_down = any(problem.key.startswith("worker") for problem in self.problems)
            await asyncio.sleep(_WHILE_DOWN_SECONDS if is_down else _REFRESH_SECONDS)

    async def refresh(self) -> Health:
        health = await read_health(self._bus, self._settings)
        changed = {each.key for each in health.problems} != {each.key for each in self.problems}
        if self._redis_down and not health.redis_outage:
            self.halt = health.halt
        self.problems, self._redis_down = health.problems, health.redis_outage is not None
        if changed:
            self._on_change()
        return health

    async def before_page(self) -> None:
        """Read what events change, so that the page after a Halt, say, always shows it."""
        if self._redis_down:
            self.reminders = []
        else:
            with suppress(Outage, TimeoutError):
                async with asyncio.timeout(_PAGE_TIMEOUT_SECONDS):
                    self.halt = await read_halt(self._bus)
                    self.reminders = await read_reminders(self._bus)

"""Reads from the desk's record, for commands that also work with no desk."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from services.cli.output import warn
from shared.api.rules import RulesInForce, read_file, read_rules, use_copied_rules
from shared.bus import Bus
from shared.config.settings import Settings, load_settings
from shared.core.errors import Outage, UserError

T = TypeVar("T")

_RECORD_SECONDS = 2


async def read_from_desk(settings: Settings, read: Callable[[Bus], Awaitable[T]]) -> T | None:
    """None unless a desk has run here, or `REDIS_URL` names one that answers."""
    with suppress(Outage, UserError, TimeoutError):
        if settings.redis_url or (settings.data_dir / "server").is_dir():
            from services.cli.wiring import open_plain_bus

            async with open_plain_bus(settings) as bus, asyncio.timeout(_RECORD_SECONDS):
                return await read(bus)
    return None


async def kept_rules(settings: Settings) -> RulesInForce | None:
    """The desk's rules, if the file is broken, empty or missing. It warns of the cause."""
    source = settings.rules_source
    if (reading := read_file(source)).text.strip() and not reading.fault:
        return None
    kept = await read_from_desk(settings, lambda bus: read_rules(bus, source))
    kept = kept or use_copied_rules(settings)
    if kept and kept.fault:
        warn(f"{kept.fault}. Using the desk's last good rules, version {kept.id}.")
    return kept


async def load_desk_settings() -> Settings:
    """The settings, with the rules that the desk would use."""
    kept = await kept_rules(settings := load_settings())
    return settings.with_rules(kept.rules) if kept else settings

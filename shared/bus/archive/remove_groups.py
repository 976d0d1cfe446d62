"""Removing the groups that a setting has switched off, or they would hold their streams for ever.

A group's floor outlives it, so one that is switched on again repeats nothing.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

import structlog

from shared.bus.bus import Bus
from shared.bus.consumer import groups_of, heartbeats
from shared.views.health_data import Heartbeat

log = structlog.get_logger()

# The groups that run only under some setting, by how their names start, and whose they are.
_OPTIONAL = {"card-editor": "discord-publisher", "filings": "earnings", "alarms-": "watchdog"}
_A_WHILE = timedelta(minutes=2)  # A worker's groups do not all start at the same instant.


async def remove_disabled_groups(bus: Bus) -> None:
    beats, now = await heartbeats(bus), bus.clock()
    for stream in bus.event_registry.streams:
        for group in await groups_of(bus, stream):
            if is_group_disabled(group, beats, now):
                await bus.connection.call(
                    "XGROUP", "DESTROY", bus.connection.prefix + stream, group
                )
                log.info("removed a group that is switched off", group=group, stream=stream)


def is_group_disabled(group: str, beats: Sequence[Heartbeat], now: datetime) -> bool:
    """Whether its worker is running, and has been for a while with no sign of the group."""
    owner = next((name for start, name in _OPTIONAL.items() if group.startswith(start)), None)
    last_sign = max((beat.at for beat in beats if beat.group == group), default=None)
    for beat in beats:
        if beat.group == owner and beat.started:
            is_running = now - beat.at < _A_WHILE
            is_settled = beat.at - beat.started > _A_WHILE
            if is_running and is_settled and (last_sign is None or last_sign < beat.started):
                return True
    return False

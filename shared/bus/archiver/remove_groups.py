"""Removes consumer groups that a setting has switched off, so that their streams can be trimmed.

A group's floor is kept, so a group that is switched on again repeats nothing.
"""

import structlog

from shared.bus.archiver.rules import RetentionRules
from shared.bus.bus import Bus
from shared.bus.consumer import groups_of, heartbeats

log = structlog.get_logger()


async def remove_disabled_groups(bus: Bus, rules: RetentionRules) -> None:
    beats, now = await heartbeats(bus), bus.clock()
    for stream in bus.event_registry.streams:
        for group in await groups_of(bus, stream):
            if rules.is_group_disabled(group, beats, now):
                await bus.connection.call(
                    "XGROUP", "DESTROY", bus.connection.prefix + stream, group
                )
                log.info("removed a group that is switched off", group=group, stream=stream)

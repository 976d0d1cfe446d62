"""The file behind a container's health check, which then needs only to look at its age."""

import asyncio
import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from shared.api.health import worker_limits
from shared.bus import Bus
from shared.bus.health_data import read_health_data
from shared.config.settings import Settings
from shared.core.errors import Outage, UserError
from shared.views.worker_health import worker_health

_TOUCH_SECONDS = 20
_RETRY_SECONDS = 1


async def keep_touching(path: Path, bus: Bus, settings: Settings, names: Sequence[str]) -> None:
    """Touch the file for as long as all of this process's workers are working."""
    if not os.access(path.parent, os.W_OK):
        raise UserError(f"--health-file: cannot write in {path.parent}")
    pause = _RETRY_SECONDS
    while True:
        await asyncio.sleep(pause)
        with suppress(Outage, OSError):  # On a full disk the check fails, and the workers go on.
            if await are_working(bus, settings, names):
                await asyncio.to_thread(path.touch)
                pause = _TOUCH_SECONDS


async def are_working(bus: Bus, settings: Settings, names: Sequence[str]) -> bool:
    """Whether each has a heartbeat from this process, not from a replica, and is not stuck."""
    data, ours = await read_health_data(bus), f"{socket.gethostname()}-{os.getpid()}-"
    data = replace(data, beats={n: beat for n, beat in data.beats.items() if n.startswith(ours)})
    limits, now = worker_limits(settings), bus.clock()
    return all(worker_health(name, data, limits, now).state in ("ok", "behind") for name in names)

"""The `status`, `acknowledge` and `alive` commands."""

import socket

from services.cli.arguments import Json, ServiceName
from services.cli.output import say, say_json, say_wrapped
from services.cli.process import command
from services.cli.wiring import open_bus
from shared.api.health import read_health
from shared.bus.consumer import hosts_running
from shared.bus.recovery import loss_records
from shared.config.settings import Address, Settings, load_settings
from shared.core.errors import UserError
from shared.views.health import health_lines


@command
async def status(as_json: Json = False) -> None:
    settings = load_settings()
    async with open_bus(settings) as bus:
        health = await read_health(bus, settings)
    if as_json:
        say_json(health)
    else:
        say_wrapped(*health_lines(health))
    if health.redis_outage:
        raise UserError(health.redis_outage)


@command
async def acknowledge(as_json: Json = False) -> None:
    async with open_bus(load_settings()) as bus:
        found = await loss_records.acknowledge(bus)
    if as_json:
        say_json({"acknowledged": found})
    else:
        lines = [f"Acknowledged: {loss.title}. {loss.text}" for loss in found]
        say_wrapped(*lines or ["No loss of history is waiting to be acknowledged."])


@command
async def alive(service: ServiceName) -> None:
    settings = load_settings()
    address = {"ingestor": settings.listen, "desk": settings.desk_listen}.get(service)
    if not await (_is_healthy(address) if address else _has_heartbeat(settings, service)):
        raise UserError(f"no {service} is working on this machine")
    say(f"{service} is alive")


async def _has_heartbeat(settings: Settings, group: str) -> bool:
    async with open_bus(settings) as bus:
        return socket.gethostname() in await hosts_running(bus, group)


async def _is_healthy(address: Address) -> bool:
    import aiohttp

    url = f"http://{address.connect_address()}/healthz"
    try:
        async with aiohttp.request("GET", url, timeout=aiohttp.ClientTimeout(total=5)) as reply:
            return reply.status == 200
    except (aiohttp.ClientError, TimeoutError):
        return False

"""The `status`, `acknowledge` and `alive` commands."""

import socket

from services.cli.arguments import Json, ServiceName
from services.cli.output import say, say_result
from services.cli.wiring import open_bus
from shared.api.health import read_health
from shared.bus.consumer import hosts_running
from shared.bus.recovery import loss_records
from shared.config.settings import Address, Settings, load_settings
from shared.core.errors import UserError
from shared.views.health import health_lines


async def status(as_json: Json = False) -> None:
    settings = load_settings()
    async with open_bus(settings) as bus:
        health = await read_health(bus, settings)
    say_result(as_json, health, *health_lines(health), wrap=True)
    if health.redis_outage:
        raise UserError(health.redis_outage)


async def acknowledge(as_json: Json = False) -> None:
    async with open_bus(load_settings()) as bus:
        found = await loss_records.acknowledge(bus)
    lines = [f"Acknowledged: {loss.title}. {loss.text}" for loss in found]
    lines = lines or ["No loss of history is waiting to be acknowledged."]
    say_result(as_json, {"acknowledged": found}, *lines, wrap=True)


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

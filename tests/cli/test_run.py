"""`committee run` with several workers in one process, and the file behind its health check."""

import asyncio
import socket

from services.cli.health_file import are_working
from shared.bus import ConsumerConfig, Worker, consume
from shared.bus.consumer import heartbeats
from shared.events.alerts import SignalReceived
from tests.builders import received
from tests.processes import Running, committee
from tests.support import eventually, in_background


async def test_several_workers_share_a_process_and_stop_together(
    tmp_path, redis_url, real_bus, namespace
):
    env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    healthy = tmp_path / "healthy"

    with Running(
        "run", "gatekeeper", "replay", "replay", "--health-file", str(healthy), **env
    ) as run:
        await eventually(healthy.exists)

        assert sorted(beat.group for beat in await heartbeats(real_bus)) == ["gatekeeper", "replay"]
        assert committee("alive", "replay", **env).returncode == 0
        assert await run.stop() == 0
    assert await heartbeats(real_bus) == []


async def test_one_workers_failure_stops_the_others_cleanly(redis_url, real_bus, namespace):
    env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"

        done = committee("run", "gatekeeper", "ingestor", COMMITTEE_LISTEN=address, **env)

    assert done.returncode == 1
    assert address in done.stderr
    assert await heartbeats(real_bus) == []


async def test_a_worker_that_hangs_is_not_working_though_its_heartbeat_goes_on(
    real_bus, clock, make_settings
):
    settings = make_settings()

    async def hang(step):
        await asyncio.Future()

    async def is_working():
        return await are_working(real_bus, settings, ["gatekeeper"])

    async def is_busy():
        return any(beat.busy_since and beat.at == clock() for beat in await heartbeats(real_bus))

    await add_old_alert(real_bus)
    assert not await is_working()
    worker = Worker("gatekeeper", (SignalReceived,), hang)
    config = ConsumerConfig(tick=0.02, heartbeat=0.02, grace=0.1)
    async with in_background(consume(real_bus, worker, config)):
        await eventually(is_busy)
        assert await is_working()
        clock.advance(minutes=1)
        await eventually(is_busy)

        assert not await is_working()


async def add_old_alert(bus):
    """An entry's age is read from its id, so this stores an alert again under the first id."""
    key = f"{bus.connection.prefix}alerts"
    await bus.append(received())
    [(_, fields)] = await bus.connection.call("XRANGE", key, "-", "+")
    await bus.connection.call("DEL", key)
    await bus.connection.call("XADD", key, "1-1", *fields)

import asyncio
import os
import re
import signal
import stat
import sys
from contextlib import suppress

import pytest
from structlog.testing import capture_logs

from shared.bus import Bus
from shared.bus.server.embedded import EmbeddedServer
from shared.bus.server.find_binary import find_server
from shared.core.errors import Outage, UserError
from tests.bus.toys import TOYS, Pong, echo, ping, pong
from tests.support import arrival, eventually, stop, stored


async def pid_of(server):
    async with Bus(server.url) as bus:
        with suppress(Outage):
            return int(
                re.search(rb"process_id:(\d+)", await bus.connection.call("INFO", "server"))[1]
            )


async def test_the_server_is_durable_and_private(tmp_path):
    async with EmbeddedServer(tmp_path) as server, Bus(server.url, events=TOYS) as bus:
        await bus.append(ping("kept"))
        wanted = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
        for name, value in (wanted | {"port": "0"}).items():
            assert await bus.connection.call("CONFIG", "GET", name) == [
                name.encode(),
                value.encode(),
            ]
        assert stat.S_IMODE(server.socket.stat().st_mode) == 0o600
        os.kill(await pid_of(server), signal.SIGKILL)

    async with EmbeddedServer(tmp_path) as server, Bus(server.url, events=TOYS) as bus:
        assert await stored(bus) == [ping("kept")]


async def test_users_share_one_server_and_the_last_out_stops_it(tmp_path):
    users = [EmbeddedServer(tmp_path) for _ in range(3)]
    await asyncio.gather(*(user.__aenter__() for user in users))
    [pid] = {await pid_of(user) for user in users}

    for user in users:
        assert await pid_of(user) == pid
        await user.__aexit__()

    assert await pid_of(users[0]) is None


async def test_a_server_left_running_is_reused(tmp_path):
    orphan_it = (
        "import asyncio, os, pathlib, sys; from shared.bus.server.embedded import EmbeddedServer; "
        "asyncio.run(EmbeddedServer(pathlib.Path(sys.argv[1])).__aenter__()); os._exit(0)"
    )
    await (await asyncio.create_subprocess_exec(sys.executable, "-c", orphan_it, tmp_path)).wait()
    server = EmbeddedServer(tmp_path)
    orphan = await pid_of(server)

    async with server:
        assert await pid_of(server) == orphan

    assert await pid_of(server) is None


async def test_a_dead_server_is_restarted_and_its_workers_carry_on(tmp_path, start):
    async with EmbeddedServer(tmp_path) as server, Bus(server.url, events=TOYS) as bus:
        tasks = [await start(bus, echo()), await start(server.supervise())]
        await bus.append(ping("a"))
        await arrival(bus, Pong)
        first = await pid_of(server)

        os.kill(first, signal.SIGKILL)

        async def restarted():
            return await pid_of(server) not in (None, first)

        await eventually(restarted)
        await bus.append(ping("b"))
        assert await arrival(bus, Pong, 2) == [pong("a"), pong("b")]
        for task in tasks:
            await stop(task)


async def test_a_restart_that_fails_is_tried_again(tmp_path, start):
    async with EmbeddedServer(tmp_path) as server:
        first, unwritable = await pid_of(server), tmp_path / "server" / "server.log"
        unwritable.unlink()
        unwritable.mkdir()
        os.kill(first, signal.SIGKILL)
        with capture_logs() as logs:
            watching = await start(server.supervise())
            await eventually(lambda: any(each["log_level"] == "error" for each in logs))

        unwritable.rmdir()

        assert await eventually(lambda: pid_of(server)) != first
        await stop(watching)


async def test_a_full_server_is_an_outage_and_stores_nothing(tmp_path):
    async with EmbeddedServer(tmp_path) as server, Bus(server.url, events=TOYS) as bus:
        await bus.connection.call("CONFIG", "SET", "maxmemory", "1")

        with pytest.raises(Outage):
            await bus.check_writable()
        with pytest.raises(Outage):
            await bus.append(ping("a"))

        assert await bus.connection.call("DBSIZE") == 0


async def test_a_data_folder_too_deep_for_a_socket_still_works(tmp_path):
    async with EmbeddedServer(tmp_path / ("déep #?% " * 15)) as server:
        assert await pid_of(server)


async def test_a_server_that_cannot_start_says_why(tmp_path):
    async with EmbeddedServer(tmp_path):
        pass
    next(tmp_path.glob("server/appendonlydir/*.manifest")).write_text("damaged\n")

    with pytest.raises(UserError, match=r"did not start: .*manifest"):
        await EmbeddedServer(tmp_path).__aenter__()


def put_on_path(monkeypatch, folder, **versions):
    for name, version in versions.items():
        program = folder / f"{name}-server"
        program.write_text(f"#!/bin/sh\necho '{version}'\n")
        program.chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


async def test_a_folder_keeps_to_the_flavour_that_made_it(tmp_path, monkeypatch):
    put_on_path(monkeypatch, tmp_path, valkey="Valkey server v=9.1.0", redis="Redis server v=8.0.2")

    assert (await find_server()).flavour == "valkey"
    assert await find_server("redis") == (tmp_path / "redis-server", "redis")


@pytest.mark.parametrize("fake_server", ["Valkey server v=9.1.0", "Redis server v=6.2.1"])
async def test_redis_files_are_not_handed_to_another_server(tmp_path, monkeypatch, fake_server):
    put_on_path(monkeypatch, tmp_path, redis=fake_server)
    (tmp_path / "server").mkdir()
    (tmp_path / "server" / "made-by").write_text("redis\n")

    with pytest.raises(UserError, match="made by Redis"):
        await EmbeddedServer(tmp_path).__aenter__()


@pytest.mark.skipif(not os.environ.get("CI"), reason="it needs the network, so it runs in CI alone")
async def test_with_no_server_on_path_one_is_fetched_once_and_announced(
    tmp_path, monkeypatch, capsys
):
    put_on_path(monkeypatch, tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    first, second = await asyncio.gather(find_server(), find_server())

    assert first == second
    assert first.path.is_relative_to(tmp_path / "cache")
    assert capsys.readouterr().err.count("fetching Valkey") == 1
    async with EmbeddedServer(tmp_path) as server:
        assert await pid_of(server)

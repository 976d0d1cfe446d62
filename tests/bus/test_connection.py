"""How the connection treats a real server's replies."""

import asyncio
from contextlib import suppress

import pytest
from redis.asyncio.connection import AbstractConnection
from redis.exceptions import ResponseError

from shared.bus.consumer import Consumer
from shared.core.errors import Outage


def refuse(bus, error):
    return bus.connection.call("EVAL", "return redis.error_reply(ARGV[1])", 0, error)


@pytest.mark.parametrize(
    "code", ["LOADING", "OOM", "READONLY", "MISCONF", "BUSY", "MASTERDOWN", "NOREPLICAS", "NOPERM"]
)
async def test_a_server_state_error_is_an_outage(real_bus, code):
    with pytest.raises(Outage, match="its own words"):
        await refuse(real_bus, f"{code} its own words")


@pytest.mark.parametrize("code", ["ERR", "WRONGTYPE", "BUSYGROUP"])
async def test_a_request_error_is_not_an_outage(real_bus, code):
    with pytest.raises(ResponseError):
        await refuse(real_bus, f"{code} its own words")


async def test_a_server_that_has_become_read_only_makes_every_connection_reconnect(real_bus):
    async def lines():
        return set(
            await asyncio.gather(*(real_bus.connection.call("CLIENT", "ID") for _ in range(5)))
        )

    await real_bus.connection.check_format()
    before = await lines()

    with pytest.raises(Outage):
        await refuse(real_bus, "READONLY You can't write against a read only replica.")

    assert len(before) == 5
    assert before.isdisjoint(await lines())


async def test_a_burst_of_calls_is_no_outage(real_bus):
    await real_bus.connection.check_format()

    replies = await asyncio.gather(*(real_bus.connection.call("ECHO", n) for n in range(150)))

    assert list(map(int, replies)) == list(range(150))


async def test_a_refused_read_leaves_no_reply_for_the_next_caller(real_bus):
    with pytest.raises(Outage, match="NOGROUP"):
        await Consumer(real_bus, "echo", ["pings"], 60).read(1, 0)

    assert await real_bus.connection.call("ECHO", "mine") == b"mine"


async def test_a_cancellation_that_the_client_swallows_still_ends_the_caller(real_bus, monkeypatch):
    waiting = asyncio.Event()

    async def swallow_cancellation(*_, **__):
        waiting.set()
        with suppress(asyncio.CancelledError):
            await asyncio.Future()

    await real_bus.connection.check_format()
    monkeypatch.setattr(AbstractConnection, "read_response", swallow_cancellation)
    asking = asyncio.create_task(real_bus.connection.call("PING"))
    await waiting.wait()

    asking.cancel()
    await asyncio.wait([asking])

    assert asking.cancelled()

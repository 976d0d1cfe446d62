"""Connections that a client leaves unfinished are closed, and no others."""

import asyncio
import time
from contextlib import asynccontextmanager, suppress

import pytest
from aiohttp import web

from shared.config.settings import Address
from shared.net.http_server import Timeouts, serving
from tests.support import in_background

SOON, NEVER = 0.2, 600
GET = b"GET / HTTP/1.1\r\nHost: x\r\n\r\n"
POST = b"POST / HTTP/1.1\r\nHost: x\r\n"
UNFINISHED = b"GET / HTTP/1.1\r\nHost: x\r\nX-Slow: "


async def echo(request):
    return web.Response(body=await request.read() + b"<end>")


async def events(request):
    response = web.StreamResponse()
    await response.prepare(request)
    await asyncio.sleep(3 * SOON)
    await response.write(b"still open<end>")
    return response


@asynccontextmanager
async def connected(**timeouts):
    app = web.Application()
    app.add_routes([web.route("*", "/", echo), web.get("/events", events)])
    limits = Timeouts(NEVER, NEVER, NEVER)._replace(**timeouts)
    async with serving(app, Address("127.0.0.1", 0), "LISTEN", 0.1, limits) as address:
        reader, writer = await asyncio.open_connection(address.host, address.port)
        try:
            async with asyncio.timeout(20):
                yield reader, writer
        finally:
            writer.close()


async def drip(writer):
    while not writer.is_closing():
        writer.write(b"a")
        await asyncio.sleep(SOON / 10)


async def until_closed(reader):
    received = b""
    with suppress(ConnectionError):
        while chunk := await reader.read(1000):
            received += chunk
    return received


@pytest.mark.parametrize("sent", [b"", b"GE", UNFINISHED])
async def test_a_connection_that_falls_silent_before_its_headers_end_is_closed(sent):
    async with connected(headers=SOON) as (reader, writer):
        writer.write(sent)

        assert await until_closed(reader) == b""


@pytest.mark.parametrize("requests_before", [0, 1])
async def test_sending_headers_slowly_does_not_extend_the_timeout(requests_before):
    async with connected(headers=SOON) as (reader, writer):
        for _ in range(requests_before):
            writer.write(GET)
            await reader.readuntil(b"<end>")
        writer.write(UNFINISHED)

        async with in_background(drip(writer)):
            assert await until_closed(reader) == b""


@pytest.mark.parametrize(
    "rest", [b"Content-Length: 99999\r\n\r\nab", b"Transfer-Encoding: chunked\r\n\r\nffff\r\nab"]
)
async def test_a_body_that_never_ends_gets_a_408_and_is_closed(rest):
    async with connected(body=SOON) as (reader, writer):
        writer.write(POST + rest)

        async with in_background(drip(writer)):
            assert b" 408 the body did not arrive within 0.2 s" in await reader.readline()
            await until_closed(reader)


async def test_an_idle_connection_is_closed():
    async with connected(idle=SOON) as (reader, writer):
        writer.write(GET)

        assert (await until_closed(reader)).endswith(b"<end>")


async def test_a_slow_body_and_the_pause_after_it_are_not_timed_as_headers():
    async with connected(headers=SOON) as (reader, writer):
        for part in (POST + b"Content-Length: 2\r\n\r\n", b"a", b"b"):
            writer.write(part)
            await asyncio.sleep(1.5 * SOON)
        writer.write(GET)

        assert (await reader.readuntil(b"<end>")).endswith(b"ab<end>")
        assert b"200 OK" in await reader.readuntil(b"<end>")


async def test_an_event_stream_outlasts_every_timeout():
    async with connected(headers=SOON, body=SOON, idle=SOON) as (reader, writer):
        writer.write(GET.replace(b"/", b"/events", 1))

        assert b"still open" in await reader.readuntil(b"<end>")


async def test_a_request_that_came_while_the_server_was_stalled_is_answered():
    async with connected(headers=SOON) as (reader, writer):
        await asyncio.sleep(SOON / 10)
        writer.write(GET)
        time.sleep(2 * SOON)  # noqa: ASYNC251

        assert b"200 OK" in await reader.readline()

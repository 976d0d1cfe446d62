"""The HTTP server for the webhook and the desk. A request can hold a secret, so none is logged."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple, cast

from aiohttp import EMPTY_PAYLOAD, StreamReader, web
from aiohttp.typedefs import Handler

from shared.config.settings import Address
from shared.core.errors import UserError

_NO_LOG = logging.Logger("web", level=logging.CRITICAL + 1)  # aiohttp quotes a malformed request.


class CannotListen(UserError):
    """The address is in use, or is not this machine's."""


class Timeouts(NamedTuple):
    """How long a client may take, in seconds. A response, such as an event stream, has no limit."""

    headers: float = 10
    body: float = 120  # Enough for a screenshot from a phone.
    idle: float = 150  # Longer than Caddy's, so that the proxy always closes first.


DEFAULT_TIMEOUTS = Timeouts()


@asynccontextmanager
async def serving(
    app: web.Application,
    address: Address,
    setting: str,
    grace: float,
    timeouts: Timeouts = DEFAULT_TIMEOUTS,
) -> AsyncIterator[Address]:
    """Serve until the block ends, and yield the address that was bound.

    Reading a body that is late raises HTTPRequestTimeout in the handler.
    """
    app.middlewares.insert(0, _start_request)
    runner = web.AppRunner(app, shutdown_timeout=grace)
    await runner.setup()
    try:
        server = cast(web.Server, runner.server)
        listener = await _listen(lambda: _Connection(server, timeouts), address, setting)
        try:
            yield Address(*listener.sockets[0].getsockname()[:2])
        finally:
            listener.close()
    finally:
        await runner.cleanup()


class _Connection(web.RequestHandler):
    """Adds the timeouts for headers and bodies, which aiohttp lacks."""

    def __init__(self, server: web.Server, timeouts: Timeouts) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]
            logger=_NO_LOG,
            keepalive_timeout=timeouts.idle,
            lingering_time=2,
        )
        self._timeouts = timeouts
        self._body: StreamReader = EMPTY_PAYLOAD
        self._timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._start_timer(self._timeouts.headers, self.force_close)
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        if data and self._timer is None and self._body.is_eof():  # The next request begins.
            self._start_timer(self._timeouts.headers, self.force_close)
        super().data_received(data)

    def connection_lost(self, exc: BaseException | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def headers_received(self, body: StreamReader) -> None:
        self._stop_timer()
        self._body = body
        if not body.is_eof():
            seconds = self._timeouts.body
            late = web.HTTPRequestTimeout(reason=f"the body did not arrive within {seconds:g} s")
            self._start_timer(seconds, lambda: body.set_exception(late))
            body.on_eof(self._stop_timer)

    def _start_timer(self, seconds: float, expire: Callable[[], None]) -> None:
        """In two steps, so that what arrived while this process was stalled is read first."""
        call_later = asyncio.get_running_loop().call_later

        def last_step() -> None:
            self._timer = call_later(seconds * 0.1, expire)

        self._timer = call_later(seconds * 0.9, last_step)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None


@web.middleware
async def _start_request(request: web.Request, handler: Handler) -> web.StreamResponse:
    cast(_Connection, request.protocol).headers_received(request.content)
    return await handler(request)


async def _listen(
    connect: Callable[[], asyncio.Protocol], address: Address, setting: str
) -> asyncio.Server:
    try:
        loop = asyncio.get_running_loop()
        return await loop.create_server(connect, address.host, address.port, backlog=128)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number).lower() if number > 0 else "no such host"
        unless = "unless Committee is up already, " if "in use" in cause else ""
        raise CannotListen(
            f"cannot listen on {address} ({cause}): {unless}set {setting} to another address"
        ) from None

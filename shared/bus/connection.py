"""The connection to Redis: sends commands and scripts, and turns server failures into Outage."""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import hiredis
import msgspec
from redis import exceptions
from redis.asyncio import Redis
from redis.asyncio.connection import AbstractConnection
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from shared.core.errors import Outage, UserError

_TIMEOUT_SECONDS = 10
_MAX_CONNECTIONS = 1000  # One for each call in flight. A busy `up` can pass redis-py's own 100.
# Error replies that are caused by the server's state, not by the request.
_STATE_ERRORS = (
    "OOM",
    "MISCONF",
    "BUSY ",
    "READONLY",
    "NOGROUP",
    "UNBLOCKED",
    "NOREPLICAS",
    "NOPERM",
)
_INCLUDE = re.compile(r"^-- include: (\w+)$", re.MULTILINE)

Command = tuple[str | int | bytes, ...]


def client_for(url: str) -> Redis:
    """A client that never retries: after a lost reply, only the bus knows if that is safe."""
    try:
        client: Redis = Redis.from_url(
            url,
            protocol=2,
            retry=Retry(NoBackoff(), 0),
            max_connections=_MAX_CONNECTIONS,
            socket_connect_timeout=1,
            socket_timeout=None,  # A timeout would delay each send by one event loop iteration.
        )
    except ValueError:  # Not echoed: the URL may hold a password.
        raise UserError("REDIS_URL has an option that Redis clients do not accept") from None
    return client


def address_of(url: str) -> str:
    """The server and database that a URL names, with no password."""
    given = client_for(url).get_connection_kwargs()
    server = given.get("path") or f"{given.get('host', 'localhost')}:{given.get('port', 6379)}"
    return f"{server}/{given.get('db', 0)}"


class RedisConnection:
    """Owns a client, and returns its replies unparsed.

    It keeps the connections that it takes from the client's pool, and packs commands with hiredis.
    The client's own pooling and packing each cost more than a round trip on a local socket.
    """

    def __init__(self, client: Redis, namespace: str) -> None:
        self.prefix = f"{namespace}:"
        self._client = client
        self._idle: list[AbstractConnection] = []

    async def call(self, *command: str | int | bytes) -> Any:
        return await self._request(self._send, command)

    async def calls(self, *commands: Command) -> list[Any]:
        """Send several commands in one round trip. Redis runs them in order."""
        replies: list[Any] = await self._request(self._exchange, commands)
        return replies

    async def script(self, name: str, *arguments: object) -> Any:
        """Run a script from `lua/`. Its first argument is the key prefix; structures go as JSON."""
        plain = [
            a if isinstance(a, str | int | bytes) else msgspec.json.encode(a) for a in arguments
        ]
        return await self._request(self._run, name, (0, self.prefix, *plain))

    async def close(self) -> None:
        await self._client.aclose()

    async def _request(self, send: Callable[..., Awaitable[Any]], *arguments: object) -> Any:
        task = asyncio.current_task()
        assert task
        cancellations = task.cancelling()
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                reply = await send(*arguments)
        except (exceptions.ConnectionError, exceptions.TimeoutError, OSError) as error:
            raise Outage(f"Redis is unreachable: {str(error) or 'it does not answer'}") from error
        except (exceptions.InvalidResponse, exceptions.ResponseError) as error:
            plain = type(error) is exceptions.ResponseError
            if not plain or any(word in str(error) for word in _STATE_ERRORS):
                raise Outage(f"Redis refuses to work: {error}") from error
            raise
        # On Python 3.11 a client's `wait_for` swallows a cancellation that comes with its reply.
        if task.cancelling() > cancellations:
            raise asyncio.CancelledError
        return reply

    async def _run(self, name: str, arguments: Command) -> Any:
        source, digest = _script(name)
        try:
            return await self._send(("EVALSHA", digest, *arguments))
        except exceptions.NoScriptError:
            return await self._send(("EVAL", source, *arguments))

    async def _send(self, command: Command) -> Any:
        [reply] = await self._exchange([command])
        return reply

    async def _exchange(self, commands: Sequence[Command]) -> list[Any]:
        """A connection that fails or is cancelled during a call closes, and reconnects on reuse."""
        pool = self._client.connection_pool
        connection = self._idle.pop() if self._idle else await pool.get_connection()
        try:
            await pool.ensure_connection(connection)  # The server may have closed it meanwhile.
            packed = map(hiredis.pack_command, commands)  # type: ignore[arg-type]  # A wrong stub.
            await connection.send_packed_command(b"".join(packed))
            return [await connection.read_response() for _ in commands]
        except exceptions.ResponseError as error:
            is_read_only = isinstance(error, exceptions.ReadOnlyError)
            if is_read_only or len(commands) > 1:  # The next caller must not get unread replies.
                await connection.disconnect()
            if is_read_only:
                await self._disconnect_idle()
            raise
        finally:
            self._idle.append(connection)

    async def _disconnect_idle(self) -> None:
        """After a failover, only a new connection reaches the new primary.

        An idle connection would otherwise fail a write whenever it is next used.
        """
        stale, self._idle = self._idle, []  # No caller may take one while it is closing.
        try:
            for connection in stale:
                await connection.disconnect(nowait=True)
        finally:
            self._idle += stale


@cache
def _script(name: str) -> tuple[str, str]:
    """A script's source, with each `-- include: name` line expanded, and its SHA-1."""
    source = (files("shared.bus") / "lua" / f"{name}.lua").read_text()
    source = _INCLUDE.sub(lambda line: _script(line[1])[0], source)
    return source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()

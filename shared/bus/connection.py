"""The line to Redis: commands and scripts go out, and plain replies or an Outage come back."""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Sequence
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

_PATIENCE_SECONDS = 10
_MAX_CONNECTIONS = 1000  # One for each call in flight. A busy `up` can pass redis-py's own 100.
# Replies that blame the server's state and not the request.
_UNWELL = ("OOM", "MISCONF", "BUSY ", "READONLY", "NOGROUP", "UNBLOCKED", "NOREPLICAS", "NOPERM")
_INCLUDE = re.compile(r"^-- include: (\w+)$", re.MULTILINE)

Command = tuple[str | int | bytes, ...]


def client_for(url: str) -> Redis:
    """A client that never resends: after a lost reply, only the bus knows what is safe."""
    try:
        client: Redis = Redis.from_url(
            url,
            protocol=2,
            retry=Retry(NoBackoff(), 0),
            max_connections=_MAX_CONNECTIONS,
            socket_connect_timeout=1,
            socket_timeout=None,  # It would put off each send by a turn of the event loop.
        )
    except ValueError:  # Not quoted back: the URL may hold a password.
        raise UserError("REDIS_URL has an option that Redis clients do not accept") from None
    return client


def address_of(url: str) -> str:
    """The server and database that a URL names, with no password."""
    given = client_for(url).get_connection_kwargs()
    server = given.get("path") or f"{given.get('host', 'localhost')}:{given.get('port', 6379)}"
    return f"{server}/{given.get('db', 0)}"


class RedisConnection:
    """Owns its client, whose replies it leaves as Redis shaped them.

    It keeps the connections that it takes from the client's pool: the pool's own accounting costs
    more than a round trip on a local socket. So does the client's way of packing a long command.
    """

    def __init__(self, client: Redis, namespace: str) -> None:
        self.prefix = f"{namespace}:"
        self._client = client
        self._idle: list[AbstractConnection] = []

    async def call(self, *command: str | int | bytes) -> Any:
        return await _reply(self._send(command))

    async def calls(self, *commands: Command) -> list[Any]:
        """Several in one round trip. Each runs once the one before it has its reply."""
        replies: list[Any] = await _reply(self._exchange(commands))
        return replies

    async def script(self, name: str, *arguments: object) -> Any:
        """Run a script from `lua/`. It gets the key prefix first, and structures as JSON."""
        plain = [
            a if isinstance(a, str | int | bytes) else msgspec.json.encode(a) for a in arguments
        ]
        return await _reply(self._run(name, (0, self.prefix, *plain)))

    async def close(self) -> None:
        await self._client.aclose()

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
        """A connection that fails or is cancelled in mid-call closes itself, and opens anew."""
        pool = self._client.connection_pool
        connection = self._idle.pop() if self._idle else await pool.get_connection()
        try:
            await pool.ensure_connection(connection)  # The server may have closed it meanwhile.
            packed = map(hiredis.pack_command, commands)  # type: ignore[arg-type]  # A wrong stub.
            await connection.send_packed_command(b"".join(packed))
            return [await connection.read_response() for _ in commands]
        except exceptions.ResponseError as error:
            is_demoted = isinstance(error, exceptions.ReadOnlyError)
            if is_demoted or len(commands) > 1:  # Replies left must not reach the next caller.
                await connection.disconnect()
            if is_demoted:
                await self._hang_up_idle()
            raise
        finally:
            self._idle.append(connection)

    async def _hang_up_idle(self) -> None:
        """After a failover only a new connection finds the primary that now has the name.

        One that lay idle would otherwise refuse a write in the next burst, however much later.
        """
        stale, self._idle = self._idle, []  # No caller may take one while it is closing.
        try:
            for connection in stale:
                await connection.disconnect(nowait=True)
        finally:
            self._idle += stale


@cache
def _script(name: str) -> tuple[str, str]:
    """Its text, with another file in place of each `-- include: name` line, and its SHA-1."""
    source = (files("shared.bus") / "lua" / f"{name}.lua").read_text()
    source = _INCLUDE.sub(lambda line: _script(line[1])[0], source)
    return source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()


async def _reply(request: Awaitable[Any]) -> Any:
    task = asyncio.current_task()
    assert task
    cancellations = task.cancelling()
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            reply = await request
    except (exceptions.ConnectionError, exceptions.TimeoutError, OSError) as error:
        raise Outage(f"Redis is away: {str(error) or 'it does not answer'}") from error
    except (exceptions.InvalidResponse, exceptions.ResponseError) as error:
        plain = type(error) is exceptions.ResponseError
        if not plain or any(word in str(error) for word in _UNWELL):
            raise Outage(f"Redis refuses to work: {error}") from error
        raise
    # On Python 3.11 a client's `wait_for` swallows a cancellation that comes just with its reply.
    if task.cancelling() > cancellations:
        raise asyncio.CancelledError
    return reply

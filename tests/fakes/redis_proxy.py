"""A proxy in front of a real Redis, through which a test sees and disturbs each command."""

import asyncio
from contextlib import asynccontextmanager, suppress

import hiredis

from shared.events.base import tag_of

DROP_REPLY = object()
LOADING = "LOADING Redis is loading the dataset in memory"


class RedisProxy:
    """`intercept(command)` is awaited before each command, which it gets as a list of bytes.

    It returns None to pass the command on, a string to refuse it with that error, or DROP_REPLY to
    pass it on and then cut the connection.
    """

    def __init__(self, socket):
        self._socket, self._connections = socket, set()
        self.url = self.intercept = None

    async def _serve(self, from_client, to_client):
        self._connections.add(asyncio.current_task())
        from_server, to_server = await asyncio.open_unix_connection(self._socket)
        commands, replies = hiredis.Reader(), hiredis.Reader()
        try:
            with suppress(ConnectionError, asyncio.CancelledError):
                while True:
                    command, _ = await _read(from_client, commands)
                    outcome = await self.intercept(command) if self.intercept else None
                    if isinstance(outcome, str):
                        to_client.write(f"-{outcome}\r\n".encode())
                        continue
                    to_server.write(hiredis.pack_command(tuple(command)))
                    _, reply = await _read(from_server, replies)
                    if outcome is DROP_REPLY:
                        return
                    to_client.write(reply)
        finally:
            to_client.close()
            to_server.close()


async def _read(stream, parser):
    """The next value, and the bytes that were read for it."""
    raw = b""
    while (value := parser.gets()) is False:
        if not (data := await stream.read(1 << 16)):
            raise ConnectionResetError
        parser.feed(data)
        raw += data
    return value, raw


def is_commit(command):
    return command[0] == b"EVALSHA" and any(b'"labels":' in word for word in command)


def commits(kind, command):
    """Whether the command stores an event of this class."""
    return is_commit(command) and any(tag_of(kind).encode() in word for word in command)


@asynccontextmanager
async def redis_proxy(redis_url):
    proxy = RedisProxy(redis_url.removeprefix("unix://"))
    async with await asyncio.start_server(proxy._serve, "127.0.0.1", 0) as server:
        proxy.url = f"redis://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        try:
            yield proxy
        finally:
            for connection in proxy._connections:
                connection.cancel()
            await asyncio.gather(*proxy._connections, return_exceptions=True)

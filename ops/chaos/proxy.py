"""A TCP proxy in front of Redis, which can cut connections and drop replies."""

import asyncio
import random
from contextlib import suppress
from pathlib import Path
from typing import Self

_CHUNK = 1 << 16


class Proxy:
    def __init__(self, socket: Path, rng: random.Random) -> None:
        self._socket, self._rng = socket, rng
        self._clients: set[asyncio.StreamWriter] = set()
        self.loss = 0.0  # The share of replies to lose. Their commands have been carried out.
        self.lost_replies = self.cut_connections = 0

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=1024)
        self.url = f"redis://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()
        for client in self._clients:
            client.transport.abort()
        while self._clients:
            await asyncio.sleep(0.01)

    def cut(self) -> None:
        self.cut_connections += len(self._clients)
        for client in self._clients:
            client.transport.abort()

    async def _serve(self, commands: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        self._clients.add(client)
        try:
            with suppress(OSError):
                replies, server = await asyncio.open_unix_connection(self._socket)
                await asyncio.gather(
                    self._forward(commands, server), self._forward(replies, client)
                )
        finally:
            client.close()
            self._clients.remove(client)

    async def _forward(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        """Closing the sink ends the other direction too."""
        with suppress(OSError):
            while (data := await source.read(_CHUNK)) and not sink.is_closing():
                if sink in self._clients and self._rng.random() < self.loss:
                    self.lost_replies += 1
                    break
                sink.write(data)
        sink.close()

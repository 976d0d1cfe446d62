"""Starts and stops a Redis server process."""

import asyncio
import shutil
import subprocess
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote

from shared.bus.connection import RedisConnection, client_for
from shared.bus.server.find_binary import find_server
from shared.core.errors import Outage, UserError
from shared.core.locks import FileLock

_SOCKET = "redis.sock"
_TIMEOUT_SECONDS = 120  # Loading a long history takes a while.


class ServerProcess:
    """A server that listens on a socket in `folder`, and holds `server.lock` there."""

    def __init__(self, name: str, folder: Path, config: Mapping[str, str]) -> None:
        self._name, self._folder, self._config = name, folder, config
        self._child: subprocess.Popen[bytes] | None = None
        self._log_file = folder / "server.log"
        self.socket = folder / _SOCKET

    @property
    def url(self) -> str:
        return f"unix://{quote(str(self.socket))}"

    async def ensure_running(self) -> None:
        started = False
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not await self._send("PING"):
            if not self._is_alive():
                if started:
                    raise UserError(
                        f"the {self._name} server did not start: {self._failure_cause()}"
                    )
                await self._start()  # It may first download the server.
                started, deadline = True, time.monotonic() + _TIMEOUT_SECONDS
            if time.monotonic() > deadline:
                raise UserError(f"the {self._name} server does not answer: see {self._log_file}")
            await asyncio.sleep(0.01)

    async def _start(self) -> None:
        made_by = self._folder / "made-by"
        flavour = made_by.read_text().strip() if made_by.exists() else ""
        binary = await find_server(flavour or None)
        if not flavour:
            made_by.write_text(binary.flavour + "\n")
        config = {"port": "0", "unixsocket": _SOCKET, "save": "", **self._config}
        options = [word for name, value in config.items() for word in (f"--{name}", value)]
        with closing(self._lock("server")) as server_lock, self._log_file.open("wb") as output:
            if server_lock.take():
                self._child = subprocess.Popen(  # noqa: ASYNC220 - it may outlive our event loop
                    [binary.path, *options],
                    cwd=self._folder,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    pass_fds=[server_lock.fd],
                    start_new_session=True,  # It must outlive the workers after Ctrl-C.
                )

    async def _stop(self) -> None:
        await self._send("SHUTDOWN")
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while self._is_alive() and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        if self._child:
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(1)

    def kill(self) -> None:
        if self._child:
            self._child.kill()
            self._child.wait()

    async def _send(self, command: str) -> bool:
        connection = RedisConnection(client_for(self.url), "")
        try:
            await connection.call(command)
        except Outage:
            return False
        finally:
            await connection.close()
        return True

    def _is_alive(self) -> bool:
        if self._child:
            self._child.poll()  # Reaps it, if it has died.
        with closing(self._lock("server")) as server_lock:
            return not server_lock.take()

    def _failure_cause(self) -> str:
        if not shutil.disk_usage(self._folder).free:  # It could not even write its log.
            return f"the disk that holds {self._folder} is full"
        lines = self._log_file.read_text(errors="replace").strip().splitlines()
        return f"{' '.join(lines[-2:])} (from {self._log_file})"

    def _lock(self, name: str) -> FileLock:
        return FileLock(self._folder / f"{name}.lock")

"""The embedded server: one per data folder, started by its first user and stopped by its last.

The server holds `server.lock` while it runs, and every user holds a shared `users.lock`. A process
holds `door.lock` while it starts or stops the server.
"""

import asyncio
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Self
from urllib.parse import quote

import structlog

from shared.bus.connection import RedisConnection, client_for
from shared.bus.server.find_binary import find_server
from shared.core.data_dir import make_data_dir
from shared.core.errors import Outage, UserError
from shared.core.locks import FileLock

log = structlog.get_logger()

_SOCKET = "redis.sock"
_START_STOP_LOCK = "door"  # Released versions use this name, and may share the folder.
_MAX_SOCKET_BYTES = 100  # The system's limit is 108, or 104 on macOS.
_TIMEOUT_SECONDS = 120  # Loading a long history takes a while.
_CONFIG = {
    "port": "0",
    "unixsocket": _SOCKET,
    "unixsocketperm": "600",
    "appendonly": "yes",
    "appendfsync": "always",
    "save": "",
    "hz": "2",  # Background task frequency. A blocking read may time out half a second late.
    "maxmemory-policy": "noeviction",
}


class EmbeddedServer:
    """An async context manager, inside which the server answers at `url`."""

    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self._folder = data_dir / "server"
        self._child: subprocess.Popen[bytes] | None = None
        self.socket = self._folder / _SOCKET

    @property
    def url(self) -> str:
        return f"unix://{quote(str(self.socket))}"

    async def __aenter__(self) -> Self:
        make_data_dir(self._data_dir)
        make_data_dir(self._folder)
        with ExitStack() as held:
            if len(bytes(self.socket)) > _MAX_SOCKET_BYTES:
                shortcut = Path(held.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))) / "s"
                shortcut.symlink_to(self._folder)
                self.socket = shortcut / _SOCKET
            async with self._lock(_START_STOP_LOCK):
                self._users = held.enter_context(closing(self._lock("users")))
                self._users.take(shared=True)
                await self._ensure_running()
            self._held = held.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self._lock(_START_STOP_LOCK):
            with self._held:
                if self._users.take():
                    await self._stop()

    async def supervise(self) -> None:
        """Start the server again whenever it dies. Runs until cancelled."""
        while True:
            await asyncio.sleep(1)
            try:
                async with self._lock(_START_STOP_LOCK):
                    if not self._is_alive():
                        log.warning("the embedded server died; starting it again")
                        await self._ensure_running()
            except (UserError, OSError) as error:  # A full disk kills it, and prevents a restart.
                log.error(str(error))

    async def _ensure_running(self) -> None:
        started = False
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not await self._send("PING"):
            if not self._is_alive():
                if started:
                    raise UserError(f"the embedded server did not start: {self._failure_cause()}")
                await self._start()
                started = True
            if time.monotonic() > deadline:
                raise UserError(f"the embedded server does not answer: see {self._log_file}")
            await asyncio.sleep(0.02)

    async def _start(self) -> None:
        made_by = self._folder / "made-by"
        flavour = made_by.read_text().strip() if made_by.exists() else ""
        binary = await find_server(flavour or None)
        if not flavour:
            made_by.write_text(binary.flavour + "\n")
        options = [word for name, value in _CONFIG.items() for word in (f"--{name}", value)]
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

    @property
    def _log_file(self) -> Path:
        return self._folder / "server.log"

    def _lock(self, name: str) -> FileLock:
        return FileLock(self._folder / f"{name}.lock")

"""The embedded server: one per data folder, started by its first user and stopped by its last.

The server holds `server.lock` while it runs, and every user holds a shared `users.lock`. A process
holds `door.lock` while it starts or stops the server.
"""

import asyncio
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from shared.bus.server.process import ServerProcess
from shared.core.errors import UserError
from shared.core.files import make_data_dir
from shared.core.log import log

_START_STOP_LOCK = "door"  # Released versions use this name, and may share the folder.
_MAX_SOCKET_BYTES = 100  # The system's limit is 108, or 104 on macOS.
_CONFIG = {
    "unixsocketperm": "600",
    "appendonly": "yes",
    "appendfsync": "always",
    "hz": "2",  # Background task frequency. A blocking read may time out half a second late.
    "maxmemory-policy": "noeviction",
}


class EmbeddedServer(ServerProcess):
    """An async context manager, inside which the server answers at `url`."""

    def __init__(self, data_dir: Path) -> None:
        super().__init__("embedded", data_dir / "server", _CONFIG)

    async def __aenter__(self) -> Self:
        make_data_dir(self._folder.parent)
        make_data_dir(self._folder)
        with ExitStack() as held:
            if len(bytes(self.socket)) > _MAX_SOCKET_BYTES:
                shortcut = Path(held.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))) / "s"
                shortcut.symlink_to(self._folder)
                self.socket = shortcut / self.socket.name
            async with self._lock(_START_STOP_LOCK):
                self._users = held.enter_context(closing(self._lock("users")))
                self._users.take(shared=True)
                await self.ensure_running()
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
                        await self.ensure_running()
            except (UserError, OSError) as error:  # A full disk kills it, and prevents a restart.
                log.error(str(error))

"""A private, in-memory server for one run."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from shared.bus.server.process import ServerProcess


@asynccontextmanager
async def temporary_server() -> AsyncIterator[str]:
    """Yields its URL. The cleanup awaits nothing, so a cancellation cannot leak the server."""
    with tempfile.TemporaryDirectory(prefix="committee-", dir="/tmp") as folder:  # A short path.
        server = ServerProcess("temporary", Path(folder), {"loglevel": "warning"})
        try:
            await server.ensure_running()
            yield server.url
        finally:
            server.kill()

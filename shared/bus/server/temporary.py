"""A private, in-memory server for one run."""

import asyncio
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from shared.bus.server.find_binary import find_server
from shared.core.errors import UserError

_TIMEOUT_SECONDS = 30


@asynccontextmanager
async def temporary_server() -> AsyncIterator[str]:
    """Yields its URL. The cleanup awaits nothing, so a cancellation cannot leak the server."""
    binary = await find_server()
    with tempfile.TemporaryDirectory(prefix="committee-", dir="/tmp") as folder:  # A short path.
        socket = Path(folder) / "redis.sock"
        with _start(binary.path, socket) as server:
            try:
                await _until_listening(server, socket)
                yield f"unix://{socket}"
            finally:
                server.kill()


def _start(program: Path, socket: Path) -> subprocess.Popen[str]:
    options = ["--port", "0", "--unixsocket", socket.name, "--save", "", "--loglevel", "warning"]
    return subprocess.Popen(
        [program, *options],
        cwd=socket.parent,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,  # Ctrl-C goes to the parent, which then stops the server.
    )


async def _until_listening(server: subprocess.Popen[str], socket: Path) -> None:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            _, writer = await asyncio.open_unix_connection(socket)
        except OSError:
            await asyncio.sleep(0.01)
        else:
            writer.close()
            return
    server.kill()
    last_line = server.communicate()[0].strip().rpartition("\n")[2]
    raise UserError(f"the temporary server did not start: {last_line or 'it does not answer'}")

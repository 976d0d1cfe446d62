"""A server for one run. It writes nothing to disk, and nothing else can find it."""

import asyncio
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from shared.bus.server.find_binary import find_server
from shared.core.errors import UserError

_PATIENCE_SECONDS = 30


@asynccontextmanager
async def temporary_server() -> AsyncIterator[str]:
    """Its URL. Leaving awaits nothing, so no cancellation can leave the server behind."""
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
        start_new_session=True,  # Ctrl-C is for the run, which then ends the server.
    )


async def _until_listening(server: subprocess.Popen[str], socket: Path) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            _, line = await asyncio.open_unix_connection(socket)
        except OSError:
            await asyncio.sleep(0.01)
        else:
            line.close()
            return
    server.kill()
    last_words = server.communicate()[0].strip().rpartition("\n")[2]
    raise UserError(f"the throwaway server did not start: {last_words or 'it does not answer'}")

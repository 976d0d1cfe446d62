"""Finding a server program: on PATH, or else fetched once from conda-forge."""

import asyncio
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import platformdirs

from shared.core.errors import UserError
from shared.core.locks import FileLock

PINNED_VALKEY = "9.1.0"


class Binary(NamedTuple):
    path: Path
    flavour: str  # redis or valkey. Their newer versions cannot read each other's files.


async def find_server(flavour: str | None = None) -> Binary:
    """A server of version 7 or later, and of this flavour if one is given."""
    for name in ("valkey-server", "redis-server"):
        found = await asyncio.to_thread(_identify, name)
        if found and flavour in (None, found.flavour):
            return found
    if flavour == "redis":
        raise UserError(
            "the data folder was made by Redis, whose files Valkey may not read: "
            "put redis-server 7 or later on PATH"
        )
    return Binary(await _fetch_valkey(), "valkey")


def _identify(name: str) -> Binary | None:
    if (path := shutil.which(name)) is None:
        return None
    try:
        result = subprocess.run([path, "--version"], capture_output=True, text=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return None
    version = re.search(r"\bv=(\d+)", result.stdout)
    if not version or int(version[1]) < 7:
        return None
    # Valkey also installs itself as redis-server, so the file name is not enough.
    return Binary(Path(path), "redis" if result.stdout.startswith("Redis") else "valkey")


async def _fetch_valkey() -> Path:
    folder = platformdirs.user_cache_path("committee") / f"valkey-{PINNED_VALKEY}"
    folder.mkdir(parents=True, exist_ok=True)
    prefix, complete = folder / "env", folder / "complete"
    async with FileLock(folder / "fetch.lock"):
        if not complete.exists():
            print(
                f"No valkey-server or redis-server 7+ on PATH: fetching Valkey {PINNED_VALKEY} "
                f"from conda-forge into {folder}, once.",
                file=sys.stderr,
            )
            child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "shared.bus.server.conda_install"),
                *(prefix, f"valkey-server =={PINNED_VALKEY}"),
                stderr=subprocess.PIPE,
            )
            _, errors = await child.communicate()
            if child.returncode != 0:
                cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
                raise UserError(
                    f"Valkey could not be fetched ({cause}): install valkey-server or "
                    "redis-server 7 or later, or set REDIS_URL"
                )
            complete.touch()
    return prefix / "bin" / "valkey-server"

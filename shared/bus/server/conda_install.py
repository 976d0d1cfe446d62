"""Installs conda-forge programs without root. Run it with `python -m`: FOLDER PACKAGE...

It runs as a separate process so that the solver does not stay in a worker's memory.
"""

import asyncio
import os
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def _install(folder: str, *packages: str) -> None:
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, Path(folder), show_progress=False)


if __name__ == "__main__":
    asyncio.run(_install(*sys.argv[1:]))
    os._exit(0)  # py-rattler's threads can abort an interpreter that shuts down in the usual way.

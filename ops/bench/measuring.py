"""Helpers for the benchmarks. Memory and CPU time are read from Linux's /proc."""

import time
from pathlib import Path

from shared.bus import Bus

RUNS = 3
SECRET = "benchmark"


def report(measure: str, figure: str, target: str | None = None, *, met: bool = True) -> None:
    verdict = f" (target: {target}): {'met' if met else 'MISSED'}" if target else ""
    print(f"{measure}: {figure}{verdict}", flush=True)


def environment(folder: Path | str) -> dict[str, str]:
    """The settings of a desk in that folder, on any free ports."""
    return {
        "COMMITTEE_DATA_DIR": str(folder),
        "COMMITTEE_MARKET_DATA": "off",
        "COMMITTEE_LISTEN": "127.0.0.1:0",
        "COMMITTEE_DESK_LISTEN": "127.0.0.1:0",
        "COMMITTEE_DESK_TOKEN": SECRET,
        "WEBHOOK_SECRET": SECRET,
    }


def peak_megabytes(pid: int) -> float:
    """A process's peak resident memory, or 0 once it has exited."""
    _, found, rest = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")
    return int(rest.split()[0]) * 1024 / 1e6 if found else 0


def cpu_seconds(pid: int) -> float:
    """Reads the process's CPU clock, since /proc counts in ticks of 10 ms."""
    return time.clock_gettime(~pid << 3 | 2)  # The id that Linux's clock_getcpuclockid gives.


async def set_fsync(bus: Bus, fsync: str) -> None:
    """Also disable AOF rewrites, which would slow only one side of a comparison."""
    await bus.connection.call("CONFIG", "SET", "appendfsync", fsync)
    await bus.connection.call("CONFIG", "SET", "auto-aof-rewrite-percentage", 0)


async def info_field(bus: Bus, name: str) -> int:
    info = await bus.connection.call("INFO")
    return int(info.partition(f"\n{name}:".encode())[2].split()[0])

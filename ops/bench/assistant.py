"""How long the official MCP client waits for the morning briefing.

`committee up` and `committee mcp` are processes of their own, on the embedded server, with a new
data folder and no market data. Every call writes a new briefing.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from mcp import Client, StdioServerParameters

from ops.bench.measuring import environment, report
from shared.bus import Bus
from shared.bus.consumer import hosts_running
from shared.bus.server.embedded import EmbeddedServer
from tests.processes import COMMITTEE, Running
from tests.support import eventually

TARGET_MS = 1000


async def milliseconds(client: Client) -> float:
    began = time.perf_counter()
    result = await client.call_tool("desk", {"type": "DISPATCH", "subtype": "MORNING_BRIEF"})
    if result.is_error or "morning_" not in str(result.content):
        sys.exit(f"no briefing came: {result.content}")
    return (time.perf_counter() - began) * 1000


async def main(*, calls: int = 20) -> None:
    with tempfile.TemporaryDirectory() as folder:
        env = environment(folder)
        mcp = StdioServerParameters(command=str(COMMITTEE), args=["mcp"], env=env)
        async with EmbeddedServer(Path(folder)) as server, Bus(server.url) as bus:
            with Running("up", **env):
                await eventually(lambda: hosts_running(bus, "gatekeeper"), 60)  # The last to start.
                began = time.perf_counter()
                async with Client(mcp) as client:
                    report("Start of the MCP server", f"{time.perf_counter() - began:.1f} s")
                    times = [await milliseconds(client) for _ in range(calls)]

    first, median, slowest = times[0], statistics.median(times), max(times)
    figure = f"first {first:.0f} ms, median {median:.0f} ms, slowest {slowest:.0f} ms"
    report("The briefing", figure, f"under {TARGET_MS}", met=slowest < TARGET_MS)

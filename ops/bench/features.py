"""How long each feature takes through each interface, on a new desk and on two with a history.

The desks come from `seed`, with a fill for every five signals, and are kept in `--folder`. Each run
starts `up` on a copy, with no market data and a loopback Discord, and opens `--cards` new cards.
Commands are timed from start to exit, pages to their last byte, Discord to its answer (checked
every 10 ms), and MCP through the official client. A figure is the median of five uses, the faster
of two commands, or one bulk job. "First" is the first use on the largest desk, before any cache.
Growth is judged only beyond 10 ms. `--only` picks the rows that contain its text.
"""

import asyncio
import json
import shutil
import statistics
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp
from mcp import Client, StdioServerParameters

from ops.bench.archive import TARGET_GROWTH, wait_until_loaded
from ops.bench.feature_list import USES, Use
from ops.bench.measuring import SECRET, cpu_seconds, environment, report
from ops.bench.seed import catch_up, seed
from tests.fakes.discord import FakeDiscord
from tests.processes import COMMITTEE, Running, committee_json
from tests.support import eventually, free_port

NOISE_MS = 10


@dataclass
class Desk:
    env: dict[str, str]
    web: aiohttp.ClientSession
    discord: FakeDiscord
    mcp: Client
    names: dict[str, str]
    cards: list[str]
    uses: int = 0

    async def milliseconds(self, use: Use) -> float:
        self.uses += 1
        request = use.request.replace("TICKER", f"R{self.uses}")
        for name, value in self.names.items():
            request = request.replace(name, value)
        if "CARD" in request:
            request = request.replace("CARD", self.cards.pop())
        began = time.perf_counter()
        await self._send(use.interface, request)
        return (time.perf_counter() - began) * 1000

    async def _send(self, interface: str, request: str) -> None:
        name, _, rest = request.partition(" ")
        if interface == "CLI":
            await self.command(*request.split())
        elif interface == "desk":
            reply = await self.web.request("POST" if rest else "GET", name, data=rest or None)
            body = await reply.read()
            assert reply.status == 200, (request, body)
        elif interface == "MCP":
            result = await self.mcp.call_tool(name, json.loads(rest or "{}"))
            assert not result.is_error, (request, result.content)
        elif name == "pass":
            await self.discord.click(self.discord.cards(rest)[0], name)
        else:
            await self.discord.command(name, **json.loads(rest or "{}"))

    async def command(self, *words: str) -> str:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            COMMITTEE, *words, env=self.env, stdout=pipe, stderr=pipe
        )
        out, errors = await process.communicate()
        assert process.returncode == 0 or (words[0] == "status" and out), (words, out, errors)
        return out.decode()


@asynccontextmanager
async def running_copy(kept: Path, folder: Path, cards: int) -> AsyncIterator[Desk]:
    shutil.copytree(kept, folder, dirs_exist_ok=True)
    (folder / "rules.toml").write_text("[gates]\ndaily_cap = 1000\n")
    (folder / "tried.toml").write_text("[gates]\nmin_score = 50\n")
    alerts = ({"ticker": f"N{n}", "side": "buy", "price": 100, "stop": 97} for n in range(cards))
    (folder / "alerts.jsonl").write_text("\n".join(map(json.dumps, alerts)))
    port, bearer = free_port(), {"Authorization": f"Bearer {SECRET}"}
    async with (
        FakeDiscord() as discord,
        aiohttp.ClientSession(f"http://127.0.0.1:{port}", headers=bearer) as web,
    ):
        env = environment(folder) | discord.env | {"COMMITTEE_DESK_LISTEN": str(port)}
        with Running("up", **env) as up:
            await asyncio.wait_for(wait_until_loaded(web), 300)
            server = StdioServerParameters(command=str(COMMITTEE), args=["mcp"], env=env)
            async with Client(server) as mcp:
                desk = Desk(env, web, discord, mcp, {"FOLDER": str(folder)}, [])
                sent = await desk.command("send", str(folder / "alerts.jsonl"), "--json")
                desk.cards = [json.loads(line)["signal_id"] for line in sent.splitlines()]
                await eventually(lambda: discord.cards(desk.cards[-1]), 300)
                bought = await asyncio.to_thread(
                    committee_json, "buy", "GE", 5, "--price", 100, **env
                )
                desk.names |= {"PAST": desk.cards.pop(), "TRADE": bought["trades"][0]["id"]}
                await until_idle(up.process.pid)
                yield desk
            await up.stop()


async def until_idle(pid: int) -> None:
    """What workers read after a start would otherwise be timed as part of the first rows."""
    for _ in range(120):
        before = cpu_seconds(pid)
        await asyncio.sleep(0.5)
        if cpu_seconds(pid) - before < 0.05:
            return


async def measure(kept: Path, uses: list[Use], cards: int) -> dict[Use, list[float]]:
    times = {}
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        async with running_copy(kept, Path(folder), cards) as desk:
            for use in uses:
                if use.bulk_ms and kept.name == "0":
                    continue
                rounds = 1 if use.bulk_ms else 2 if use.interface == "CLI" else 5
                times[use] = [await desk.milliseconds(use) for _ in range(rounds)]
    return times


def print_table(sizes: list[int], desks: list[dict[Use, list[float]]]) -> None:
    counts = " | ".join(f"{size:,} signals" for size in sizes[1:])
    print(f"| Feature | Through | New, ms | {counts} | First | Target | Growth |")
    print("|---" * 8 + "|")
    fast = steady = judged = 0
    for use, times in desks[-1].items():
        new, small, large = (statistics.median_low(desk.get(use, [0])) for desk in desks)
        fast += (is_fast := max(new, small, large) < use.target_ms)
        is_steady = large - small <= max(TARGET_GROWTH * small, NOISE_MS)
        growth = f"{large / small - 1:+.0%} {'met' if is_steady else 'MISSED'}"
        if not use.bulk_ms:
            judged, steady = judged + 1, steady + is_steady
        cells = [use.feature, f"{use.interface} `{use.request.partition(' {')[0]}`"]
        cells += [f"{ms:.0f}" if ms else "" for ms in (new, small, large)]
        cells += [f"{times[0]:.0f}{'' if times[0] < use.target_ms else ' MISSED'}"]
        cells += [f"{use.target_ms} {'met' if is_fast else 'MISSED'}"]
        print("|", " | ".join([*cells, "" if use.bulk_ms else growth]), "|")
    rows = len(desks[-1])
    report("Within their time", f"{fast} of {rows}", "all", met=fast == rows)
    report("Growth of at most 20%", f"{steady} of {judged}", "all", met=steady == judged)


async def main(
    *, signals: int = 100_000, cards: int = 30, only: str = "", folder: str = "/tmp/committee-bench"
) -> None:
    sizes = [0, signals // 10, signals]
    uses = [use for use in USES if only.lower() in " ".join(use[:3]).lower()]
    for size in sizes:
        if not (kept := Path(folder) / str(size)).exists():
            print(f"Seeding {kept}, once", flush=True)
            shutil.rmtree(partial := kept.with_suffix(".part"), ignore_errors=True)
            partial.mkdir(parents=True)
            await seed(partial, size, size // 5)
            partial.rename(kept)
        else:
            catch_up(kept)
    print_table(sizes, [await measure(Path(folder) / str(size), uses, cards) for size in sizes])

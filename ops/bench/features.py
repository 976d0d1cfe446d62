"""How long each feature takes through each interface, on a new desk and on two with a history.

The desks come from `seed`, with a fill for every five signals, and are kept in `--folder`. Each run
starts `up` on a copy, with ten holdings and `--cards` new cards. Discord, Yahoo, EDGAR and the
model for jobs are on loopback, and answer at once. Commands are timed from start to exit, pages to
their last byte, Discord to its answer (checked every 10 ms), and MCP through the official client.
Discord's review and the desk's objection end at the receipt, and the others at the new card.
A figure is the median of three uses, the faster of two commands, or one slow command or job. A
cell gives its slowest request on the new desk, then on the largest. Growth counts beyond 10 ms.
`--only` picks the rows that contain its text, and prints each request with its first use.
"""

import asyncio
import json
import re
import shutil
import statistics
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from urllib.parse import parse_qsl

import aiohttp
from mcp import Client, StdioServerParameters

from ops.bench.archive import TARGET_GROWTH, wait_until_loaded
from ops.bench.feature_list import NEEDS_HISTORY, TARGETS_MS, USES, Use
from ops.bench.feature_market import OPTIONED, outside_services
from ops.bench.measuring import SECRET, cpu_seconds, environment, report
from ops.bench.seed import catch_up, seed
from shared.core.clock import wall_clock
from tests.desk.pictures import SCREENSHOT
from tests.fakes.discord import FakeDiscord
from tests.processes import COMMITTEE, Running
from tests.support import eventually, free_port

NOISE_MS, USES_EACH, REPEAT_UNDER_MS = 10, 3, 500
WHALES = 2 * USES_EACH

Times = dict[Use, list[float]]


@dataclass
class Desk:
    env: dict[str, str]
    web: aiohttp.ClientSession
    discord: FakeDiscord
    mcp: Client
    has_history: bool
    names: dict[str, str]
    unused: dict[str, list[str]]  # Each is used once, so that no cache has the answer.

    async def milliseconds(self, use: Use) -> float:
        if use.before:
            await self._send("desk", self._filled(use.before))
        request, began = self._filled(use.request), time.perf_counter()
        answer = await self._send(use.interface, request)
        seconds = time.perf_counter() - began
        if self.has_history or use.shows not in NEEDS_HISTORY:
            assert re.search(self._filled(use.shows), answer), (use, answer)
        return seconds * 1000

    def _filled(self, request: str) -> str:
        def value(found: re.Match[str]) -> str:
            return self.names.get(found[0]) or self.unused[found[0]].pop()

        return re.sub("|".join([*self.names, *self.unused]), value, request)

    async def _send(self, interface: str, request: str) -> str:
        name, _, rest = request.partition(" ")
        if interface == "CLI":
            return await self.command(*request.split())
        if interface == "desk":
            return await self._load(name, rest)
        if interface == "MCP":
            result = await self.mcp.call_tool(name, json.loads(rest or "{}"))
            assert not result.is_error, (request, result.content)
            return "".join(each.text for each in result.content if each.type == "text")
        if name == "screenshot":
            await self.discord.reply(self.discord.prompts(rest)[0], image=SCREENSHOT)
            return str(await eventually(lambda: self.discord.cards(f"whale_{rest}")))
        if name == "pass":
            return str(await self.discord.click(self.discord.cards(rest)[0], name))
        return str(await self.discord.command(name, **json.loads(rest or "{}")))

    async def _load(self, path: str, body: str) -> str:
        data = body if body.startswith("{") else dict(parse_qsl(body)) or None
        while (reply := await self.web.request("POST" if body else "GET", path, data=data)).ok:
            if reply.status != 202:  # Or the monitor is still reading a chart's bars.
                return await reply.text()
            await reply.read()
            await asyncio.sleep(0.01)
        raise AssertionError(path, await reply.text())

    async def command(self, *words: str) -> str:
        """As in a shell, NAME=value sets a variable."""
        pipe, env = asyncio.subprocess.PIPE, dict(each.split("=") for each in words if "=" in each)
        process = await asyncio.create_subprocess_exec(
            COMMITTEE, *words[len(env) :], env=self.env | env, stdout=pipe, stderr=pipe
        )
        out, errors = await process.communicate()
        is_expected = errors.endswith(b"failed: discord permissions\n")  # The fake has no roles.
        assert process.returncode == 0 or is_expected, (words, out, errors)
        return out.decode()

    async def prepare(self, alerts: Path) -> None:
        """Record the fills and send the alerts that the requests refer to."""
        long_ago = f"{wall_clock() - timedelta(weeks=104):%F}"
        old = await self.command(*f"buy AAPL 5 --price 100 --at {long_ago} --json".split())
        new = await self.command("buy", "GE", "5", "--price", "100", "--json")
        self.names["FILL"] = json.loads(old)["added"][0]["id"]
        self.names["TRADE"] = json.loads(new)["trades"][0]["id"]
        sent = await self.command("send", str(alerts), "--json")
        ids = [json.loads(line)["signal_id"] for line in sent.splitlines()]
        self.names["PAST"] = ids.pop()
        self.unused |= {"WHALE": ids[:WHALES], "CARD": ids[WHALES:]}
        await eventually(lambda: self.discord.cards(self.names["PAST"]), 300)
        await eventually(lambda: len(self.discord.prompts()) == WHALES)


@asynccontextmanager
async def running_copy(kept: Path, folder: Path, cards: int) -> AsyncIterator[Desk]:
    shutil.copytree(kept, folder, dirs_exist_ok=True)
    (folder / "rules.toml").write_text("[gates]\ndaily_cap = 1000\n")
    (folder / "tried.toml").write_text("[gates]\nmin_score = 50\n")
    alerted, tickers = [f"N{n}" for n in range(WHALES + cards)], [f"R{n}" for n in range(14)]
    alerts = [{"ticker": ticker, "side": "buy", "price": 100, "stop": 97} for ticker in alerted]
    alerts[:WHALES] = (each | {"alert_type": "whale_hunter"} for each in alerts[:WHALES])
    (folder / "alerts.jsonl").write_text("\n".join(map(json.dumps, alerts)))
    unused = {"TICKER": tickers, "CHAIN": [*OPTIONED], "NUMBER": [*map(str, range(11, 50))]}
    port, bearer = free_port(), {"Authorization": f"Bearer {SECRET}"}
    async with (
        FakeDiscord() as discord,
        outside_services(folder, [*alerted, *tickers]) as outside,
        aiohttp.ClientSession(f"http://127.0.0.1:{port}", headers=bearer) as web,
    ):
        env = environment(folder) | discord.env | outside | {"COMMITTEE_DESK_LISTEN": str(port)}
        with Running("up", **env) as up:
            await asyncio.wait_for(wait_until_loaded(web), 300)
            server = StdioServerParameters(command=str(COMMITTEE), args=["mcp"], env=env)
            async with Client(server) as mcp:
                has_history = (folder / "history.csv").exists()
                desk = Desk(env, web, discord, mcp, has_history, {"FOLDER": str(folder)}, unused)
                await desk.prepare(folder / "alerts.jsonl")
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


async def measure(kept: Path, uses: list[Use], cards: int) -> Times:
    times: Times = {}
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        async with running_copy(kept, Path(folder, "data"), cards) as desk:
            for use in uses:
                times[use] = found = [await desk.milliseconds(use)]
                if not use.bulk_ms:
                    more = USES_EACH - 1 if use.interface != "CLI" else found[0] < REPEAT_UNDER_MS
                    found += [await desk.milliseconds(use) for _ in range(more)]
    return times


def print_table(desks: list[Times], *, full: bool) -> None:
    medians = {
        use: [statistics.median_low(desk.get(use, [0])) for desk in desks] for use in desks[-1]
    }
    slow = {use for use, (new, _, large) in medians.items() if max(new, large) >= use.target_ms}
    judged = [use for use in medians if not use.bulk_ms]
    growing = [use for use in judged if _grows(*medians[use][1:])]

    def cell(feature: str, interface: str) -> str:
        if not (uses := [use for use in judged if use[:2] == (feature, interface)]):
            return ""
        new, _, large = map(max, zip(*(medians[use] for use in uses), strict=True))
        return f"{new:.0f}→{large:.0f}{' **missed**' * bool(slow.intersection(uses))}"

    print(f"| Feature | CLI | Desk | Discord | MCP |\n{'|---' * 5}|")
    for feature in dict.fromkeys(use.feature for use in judged):
        print("|", " | ".join([feature, *(cell(feature, each) for each in TARGETS_MS)]), "|")
    jobs = (
        f"{use.feature} {each[-1] / 1000:.1f}{' (MISSED)' * (use in slow)}"
        for use, each in medians.items()
        if use.bulk_ms
    )
    report("Jobs on the largest desk, in seconds", ", ".join(jobs))
    report(
        "Within their time", f"{len(medians) - len(slow)} of {len(medians)}", "all", met=not slow
    )
    at_first = (
        f"{use.feature} ({use.interface}) {desks[-1][use][0]:.0f}"
        for use in judged
        if use not in slow and desks[-1][use][0] >= use.target_ms
    )
    report("Over it only at first", ", ".join(at_first) or "none")
    steady = f"{len(judged) - len(growing)} of {len(judged)}"
    report("Growth of at most 20%", steady, "all", met=not growing)
    for use in medians if full else growing:
        figures = ", ".join(f"{ms:.0f}" for ms in medians[use])
        request = f"{use.feature}, {use.interface} `{use.request.partition(' {')[0]}`"
        print(f"  {request}: {figures} ms; at first {desks[-1][use][0]:.0f}")


def _grows(small: float, large: float) -> bool:
    return large - small > max(TARGET_GROWTH * small, NOISE_MS)


async def main(
    *,
    signals: int = 100_000,
    cards: int = 28,
    only: str = "",
    folder: str = "/tmp/committee-bench",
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
    quick = [use for use in uses if not use.bulk_ms]
    desks = [
        await measure(Path(folder) / str(size), uses if size == signals else quick, cards)
        for size in sizes
    ]
    print_table(desks, full=bool(only))

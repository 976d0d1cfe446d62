"""The deployment under test: two replicas of every worker, and fake services."""

import asyncio
import re
import shutil
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ops.chaos.intents import add_companies
from ops.chaos.model import Model
from ops.chaos.plan import FREE_MODEL, JOB_MODEL, PAID_MODEL, Plan
from ops.chaos.proxy import Proxy
from shared.bus import Bus
from shared.bus.consumer import heartbeats
from shared.bus.server.embedded import EmbeddedServer
from shared.config.workers import WORKERS
from tests.fakes.discord import FakeDiscord
from tests.fakes.edgar import rate_limited_edgar
from tests.fakes.models import fake_models
from tests.processes import ROOT, Running
from tests.support import eventually, free_port

SECRET = "open-sesame"
_GIVEN_BARS = ("research", "earnings")  # The alerts' tickers have none.


@dataclass
class Deployment:
    folder: Path
    bus: Bus  # Straight to the server, past the proxy.
    proxy: Proxy
    discord: FakeDiscord
    model: Model
    env: dict[str, str]
    listeners: list[dict[str, str]]  # Each replica's own addresses.
    replicas: dict[str, list[Running]] = field(default_factory=dict)
    crashes: list[str] = field(default_factory=list)  # Exits that no fault caused.

    def origins(self, variable: str) -> list[str]:
        return [f"http://{each[variable]}" for each in self.listeners]

    def restart(self, name: str, replica: Running) -> None:
        if (status := replica.process.poll()) is None:
            replica.kill_and_restart()
        else:
            self.crashes.append(f"{name} exited with {status}: {replica.output[-300:]}")
            replica.start()

    def restart_crashed(self) -> None:
        for name, pair in self.replicas.items():
            for replica in pair:
                if replica.process.poll() is not None:
                    self.restart(name, replica)

    async def all_are_up(self) -> bool:
        self.restart_crashed()
        running = Counter(beat.group for beat in await heartbeats(self.bus))
        return all(running[name] >= 2 for name in self.replicas)

    async def command(self, *words: str | Path, **env: str) -> str | None:
        """Run a `committee` command. Returns the end of its output if it fails."""
        with Running(*words, **self.env, **self.listeners[0], **env) as child:
            try:
                status = await asyncio.to_thread(child.process.wait)
            finally:
                child.process.kill()
            return f"{words[0]}: {child.output[-300:]}" if status else None


def copy_source(folder: Path, *, fenced: bool) -> None:
    """Without `fenced`, the copy's commit ignores done steps and trail guards."""
    for package in ("services", "shared"):
        shutil.copytree(ROOT / package, folder / package)
    if not fenced:
        script = folder / "shared/bus/lua/commit.lua"
        text, refusals = re.subn(r"\bthen return 0 end\b", "then end", script.read_text())
        assert refusals >= 2, "the commit script no longer refuses with `return 0`"
        script.write_text(text)


@asynccontextmanager
async def deploy(plan: Plan, folder: Path) -> AsyncIterator[Deployment]:
    (data := folder / "data").mkdir(parents=True)
    (data / "rules.toml").write_text(plan.rules())
    copy_source(folder / "source", fenced=plan.fenced)
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        server = await enter(EmbeddedServer(folder / "redis"))
        stack.callback(asyncio.create_task(server.supervise()).cancel)
        bus = await enter(Bus(server.url, archive=data / "archive"))
        proxy = await enter(Proxy(server.socket, plan.rng("proxy")))
        discord = await enter(FakeDiscord())
        models = await enter(fake_models(model := Model(plan.rng("model"))))
        edgar = await enter(rate_limited_edgar())
        add_companies(plan, edgar, bars := folder / "bars")
        env = discord.env | models.env | edgar.env
        env |= {
            "PYTHONPATH": str(folder / "source"),
            "REDIS_URL": proxy.url,
            "WEBHOOK_SECRET": SECRET,
            "COMMITTEE_DESK_TOKEN": SECRET,
            "COMMITTEE_DATA_DIR": str(data),
            "COMMITTEE_MARKET_DATA": "off",
            "COMMITTEE_LLM": f"openai:{FREE_MODEL}",
            "COMMITTEE_LLM_PIVOT": f"openai:{PAID_MODEL}",
            "COMMITTEE_LLM_RESEARCH": f"openai:{JOB_MODEL}",
            "COMMITTEE_LLM_EARNINGS": f"openai:{JOB_MODEL}",
        }
        variables = ("COMMITTEE_LISTEN", "COMMITTEE_DESK_LISTEN")
        listeners = [{name: f"127.0.0.1:{free_port()}" for name in variables} for _ in range(2)]
        deployment = Deployment(folder, bus, proxy, discord, model, env, listeners)
        for name in WORKERS:
            market = {"COMMITTEE_MARKET_DATA": str(bars)} if name in _GIVEN_BARS else {}
            deployment.replicas[name] = [
                stack.enter_context(Running("run", name, **env | own | market)) for own in listeners
            ]
        stack.callback(_kill_all, deployment)
        await eventually(deployment.all_are_up, 120)
        yield deployment


def _kill_all(deployment: Deployment) -> None:
    """Kill whatever is left: it has failed already, and would block on the stopped proxy."""
    for name, pair in deployment.replicas.items():
        for number, replica in enumerate(pair, 1):
            replica.process.kill()
            (deployment.folder / f"{name}-{number}.log").write_text(replica.output)

"""`streams.md` against the code: its tables, and its recipes through the real redis-cli."""

import asyncio
import re
import shutil
from collections import defaultdict

import pytest

from shared.bus import Bus
from shared.bus.server.find_binary import find_server
from shared.events import EVENTS
from shared.events.posts import CardPosted
from shared.events.verdicts import Verdict
from shared.views.signal_state import state_of
from tests.processes import ROOT, log_lines
from tests.support import arrival, drained, eventually, groups, stored

MANUAL = (ROOT / "streams.md").read_text()


def table(first_heading):
    rows = re.search(rf"^\| {first_heading} \|.*\n\|[-|]+\n((?:\|.*\n)+)", MANUAL, re.MULTILINE)[1]
    cells = (row.split("|")[1:-1] for row in rows.splitlines())
    return {key.strip(" `"): [re.findall(r"[\w.-]+", c) for c in rest] for key, *rest in cells}


# Events that these services build only as the input of a pure rule.
NEVER_STORED = {"approvals": {"PriceChecked"}, "cli": {"ContextBuilt"}}


def test_the_writers_are_the_services_that_build_a_streams_events():
    writers = defaultdict(set)
    services = (ROOT / "services").iterdir()
    for folder in [
        *services,
        *(ROOT / "shared" / name for name in ("bus", "llm", "api")),
    ]:
        paths = folder.rglob("*.py")
        if folder.name == "replay":  # The rest of it writes to a server of its own.
            paths = [folder / "worker.py"]
        source = "".join(path.read_text() for path in paths)
        built = set(re.findall(r"\b(\w+)\(\s*at=", source)) - NEVER_STORED.get(folder.name, set())
        for kind in EVENTS:
            if kind.__name__ in built:
                writers[kind.stream].add(folder.stem.replace("_", "-"))

    assert {stream: set(names) for stream, (names, _, _) in table("Stream").items()} == writers


async def test_the_readers_are_the_groups_that_a_running_desk_has(real_bus, open_desk):
    documented = {(s, name) for s, (_, names, _) in table("Stream").items() for name in names}
    documented.remove(("studies", "filings"))  # This desk has no model, so it does not poll.

    async def joined():
        found = await groups(real_bus)
        pairs = {(key.partition(":")[2], group[b"name"].decode()) for key, group in found}
        return pairs if pairs >= documented else None

    await open_desk(real_bus)

    assert await eventually(joined) == documented


@pytest.fixture
async def live_bus(redis_url, namespace):
    async with Bus(redis_url, namespace) as bus:
        yield bus


@pytest.fixture
async def follow_recipe(redis_url, namespace):
    program = shutil.which("redis-cli") or shutil.which("valkey-cli")
    program = program or (await find_server()).path.with_name("redis-cli")

    async def follow_recipe(heading):
        script = re.search(rf"### {heading}\n.*?```sh\n(.*?)```", MANUAL, re.DOTALL)[1]
        script = script.replace("committee:", f"{namespace}:")
        script = script.replace("redis-cli", f"{program} -e -s {redis_url.removeprefix('unix://')}")
        shell = await asyncio.create_subprocess_exec("sh", "-ec", script, stdout=-1)
        output, _ = await shell.communicate()
        assert shell.returncode == 0
        return output.decode()

    return follow_recipe


@pytest.mark.usefixtures("at_midday")
async def test_the_recipes_work(live_bus, open_desk, follow_recipe, discord, tmp_path):
    await open_desk(live_bus)

    await follow_recipe("Inject")
    await arrival(live_bus, CardPosted)
    assert len(discord.cards("by-hand-1")) == 1

    seen = await follow_recipe("Inspect")
    assert re.search(r"signal.admitted.v1.*gatekeeper.*alerts \d+-0\nverdicts ", seen, re.DOTALL)

    await follow_recipe("Run a stored alert afresh")
    _, again = await arrival(live_bus, Verdict, 2)
    assert again.reason == "Duplicate IWM_BEARISH already processed today"
    assert state_of(await live_bus.trail("by-hand-1")) == "carded"

    await drained(live_bus)
    before = await stored(live_bus)
    (tmp_path / "data" / "gatekeeper_log.jsonl").unlink()
    await follow_recipe("Replay")
    await eventually(lambda: len(log_lines(tmp_path / "data", "gatekeeper")) == 2)
    await drained(live_bus)
    assert await stored(live_bus) == before

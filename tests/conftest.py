import asyncio
import gc
import os
import secrets
import subprocess
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

import fakeredis
import pytest
import structlog
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from services.cli.doctor import diagnose
from shared.bus import Bus, Worker, consume
from shared.bus.server.find_binary import find_server
from shared.config.settings import settings_from
from tests import processes
from tests.fakes.redis_proxy import redis_proxy
from tests.forks import Fork
from tests.support import QUICK, SECRET, FakeClock, eventually, in_background

gc.set_threshold(20_000, 20, 20)  # As the command does.
processes.launch = Fork

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.too_slow],
)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items, config):
    """Each xdist worker is dealt an equal run of tests: put the long ones at the heads of those."""
    long = [item for item in items if item.get_closest_marker("long")]
    items[:] = [item for item in items if not item.get_closest_marker("long")]
    workers = getattr(config, "workerinput", {}).get("workercount", 1)
    total, head = len(items) + len(long), 0
    for worker in range(workers):
        items[head:head] = long[worker::workers]
        head += (total - head) // (workers - worker)


def pytest_collection_finish():
    gc.freeze()  # What is loaded by now stays, so the collector need not go through it again.


@pytest.fixture(autouse=True)
def _isolate_settings(monkeypatch, tmp_path):
    ours = ("ANTHROPIC_", "COMMITTEE_", "DISCORD_", "OPENAI_", "RAILWAY_", "REDIS_", "WEBHOOK_")
    for name in list(os.environ):
        if name.startswith((*ours, "SEC_", "TELEGRAM_", "TRADIER_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("COMMITTEE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("COMMITTEE_MARKET_DATA", "off")
    monkeypatch.setenv("COMMITTEE_DESK_LISTEN", "127.0.0.1:0")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _plain_logs():
    """The default draws each traceback with its source and variables, at 0.1 s apiece."""
    plain = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    structlog.configure(processors=[structlog.processors.add_log_level, plain])
    yield
    structlog.reset_defaults()


@pytest.fixture
def make_settings():
    """Settings from the given variables, over a scratch data folder and no market data."""
    return lambda **variables: settings_from(os.environ | {k: str(v) for k, v in variables.items()})


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture(scope="session")
def redis_url():
    """A real server, shared by many tests, each in a namespace of its own."""
    binary = asyncio.run(find_server())
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        socket = Path(folder) / "redis.sock"
        command = [binary.path, "--port", "0", "--unixsocket", socket, "--save", ""]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
            try:
                asyncio.run(eventually(socket.exists, 60))
                yield f"unix://{socket}"
            finally:
                server.kill()  # Leaving the block waits for it.


@pytest.fixture
def namespace():
    return f"test-{secrets.token_hex(4)}"


@pytest.fixture(params=["fakeredis", "server"])
def redis(request, redis_url):
    """What to open a bus on: each test that uses it runs on fakeredis and on a real server."""
    if request.param == "server":
        return redis_url
    return fakeredis.FakeAsyncRedis(server=fakeredis.FakeServer(), protocol=2)


@pytest.fixture
async def bus(redis, namespace, clock):
    async with Bus(redis, namespace, clock) as bus:
        yield bus


@pytest.fixture
async def real_bus(redis_url, namespace, clock):
    async with Bus(redis_url, namespace, clock) as bus:
        yield bus


@pytest.fixture
async def proxy(redis_url):
    async with redis_proxy(redis_url) as proxy:
        yield proxy


@pytest.fixture
async def proxied_bus(proxy, namespace, clock):
    """The same data as `real_bus`, reached through `proxy`."""
    async with Bus(proxy.url, namespace, clock) as bus:
        yield bus


@pytest.fixture
def doctor(redis_url):
    """All that `committee doctor` finds with these variables: the last finding of each check."""

    async def doctor(seconds=20, **variables):
        given = {name: str(value) for name, value in variables.items()}
        findings = await diagnose({**os.environ, "REDIS_URL": redis_url, **given}, seconds)
        assert SECRET not in repr(findings)
        assert all(each.fix for each in findings if each.status != "ok")
        return {each.check: each for each in findings}

    return doctor


@pytest.fixture
async def start():
    """`await start(bus, worker)` or `await start(coroutine)` runs it until the test ends."""
    async with AsyncExitStack() as running:

        async def start(first, worker: Worker | None = None, consumer_config=QUICK):
            coroutine = consume(first, worker, consumer_config) if worker else first
            return await running.enter_async_context(in_background(coroutine))

        yield start

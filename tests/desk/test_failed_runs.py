"""Research and studies whose model fails: the desk, real workers and a model on loopback."""

import pytest

from services.cli.wiring import Wiring
from shared.events.jobs import JobFinished
from shared.market import open_market
from tests.desk.visits import text_of
from tests.earnings import studies
from tests.fakes.edgar import fake_edgar
from tests.fakes.models import BAD_KEY, Fault, fake_models
from tests.support import QUICK, arrival


@pytest.fixture
async def model():
    async with fake_models(lambda _: BAD_KEY) as server:
        yield server


@pytest.fixture
async def variables(model):
    async with fake_edgar() as sec:
        studies.add_acme(sec)
        yield {"COMMITTEE_LLM": "openai:small", **model.env, **sec.env}


@pytest.fixture
def work(real_bus, wiring, start, tmp_path):
    studies.write_bars(tmp_path)
    workers = Wiring(real_bus, wiring.settings, open_market(tmp_path, real_bus.clock))
    return lambda name: start(workers.run(name, QUICK))


async def test_a_refused_key_says_how_long_calls_are_paused(work, post, shows, visitor, clock):
    await work("research")
    path = (await post("/signals/sig_SPY/research")).url.path

    assert "models are paused until Tue Mar 10" in await shows(path, "Try again")
    clock.advance(minutes=15)
    assert "models are paused" not in await text_of(visitor, path)


async def test_a_failed_study_is_tried_again(real_bus, work, model, post, shows, visitor):
    model.script = lambda _: Fault(500)
    await work("earnings")
    path = (await post("/research/earnings", ticker="$acme")).url.path
    assert "500" in await shows(path, "Try again")
    await shows("/research", 'down">failed')

    model.script = studies.Script()
    for _ in range(2):
        await post("/research/earnings", ticker="ACME", retry="1")

    _, second, *_ = await arrival(real_bus, JobFinished, 2)
    assert second.failure is None
    assert "failed</" not in await text_of(visitor, path)


async def test_a_mistyped_ticker_is_listed_only_until_the_next_study(work, post, shows):
    await work("earnings")
    await post("/research/earnings", ticker="ACEM")
    assert "study-ACEM" in await shows("/research", 'down">failed')

    await post("/research/earnings", ticker="ACME")

    assert "study-ACEM" not in await shows("/research", "study-ACME")

"""`committee run monitor` as a process of its own, and a desk that was upgraded without it."""

import asyncio
import json
from datetime import timedelta

import pytest

from services.approvals.worker import worker as approvals
from shared.bus import Bus
from shared.bus.consumer import Consumer
from shared.config.rules import Rules
from shared.core.clock import wall_clock
from shared.events.decisions import DecisionMade
from tests.builders import a_signal, recommended
from tests.context.cards import click
from tests.fakes.yahoo import FakeYahoo, serving
from tests.processes import Running, committee
from tests.support import arrival, eventually


@pytest.fixture
async def live_bus(redis_url, namespace):
    async with Bus(redis_url, namespace) as bus:
        yield bus


@pytest.fixture
def env(redis_url, namespace):
    return {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}


@pytest.mark.long
async def test_the_first_take_after_a_start_gets_a_price_from_yahoo(live_bus, env, start):
    with serving(FakeYahoo(wall_clock)) as yahoo:
        yahoo.add("SPY", kind="ETF", price=580)
        yahoo.add("AAPL", price=101)
        await start(live_bus, approvals(Rules()))
        with Running("run", "monitor", COMMITTEE_MARKET_DATA="yahoo", **env | yahoo.env):
            await eventually(lambda: yahoo.counts["chart"], 30)  # It loads yfinance unasked.
            now = wall_clock()
            card = recommended(a_signal("AAPL"), at=now, expires_at=now + timedelta(hours=1))
            await live_bus.append(card, click(card, "TAKE", now))

            [taken] = await arrival(live_bus, DecisionMade)

    assert (taken.recheck.status, taken.recheck.quote.value) == ("checked", 101)


async def test_status_and_doctor_report_a_desk_that_runs_context_but_no_monitor(live_bus, env):
    def report(command):
        return json.loads(committee(command, "--json", **env).stdout)

    await Consumer(live_bus, "context", (), 10).beat()
    status, doctor = await asyncio.gather(
        *(asyncio.to_thread(report, c) for c in ("status", "doctor"))
    )

    [problem] = status["troubles"]
    [finding] = [each for each in doctor["checks"] if each["check"] == "workers"]
    assert (status["tier"], problem["title"]) == ("DEGRADED", "The monitor worker is down")
    assert finding["status"] == "failure"
    assert "nothing checks prices" in finding["text"]
    assert problem["mend"] == finding["mend"] == "Start it: committee run monitor"

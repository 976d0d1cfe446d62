"""Review anyway, through the desk and a real ingestor."""

import asyncio

import pytest

from shared.api.halt_switch import halt
from shared.api.requests import Caller
from shared.bus.consumer import hosts_running
from shared.events.alerts import Override, SignalReceived
from shared.events.requests import ReviewRequested
from shared.events.verdicts import HALTED, SignalRejected
from shared.store import queries
from shared.store.read_models import ReadModels
from shared.views import scorecard_signals
from shared.views.signal_history import Query
from tests.approvals.cards import TRADER
from tests.builders import NOW, a_regime, a_signal
from tests.support import eventually, stored


def rejected(signal_id, gate="score", **fields):
    signal = a_signal("KO", id=signal_id, **fields)
    return SignalRejected(at=NOW, regime=a_regime(), signal=signal, gate=gate, reason="No")


@pytest.fixture
def history():
    return [rejected("first"), rejected("second")]


async def test_every_click_for_one_idea_leads_to_one_review(real_bus, wiring, start, post):
    await start(wiring.run("ingestor"))
    await eventually(lambda: hosts_running(real_bus, "ingestor"))

    pages = await asyncio.gather(*(post(f"/signals/{each}/review") for each in ("first", "second")))
    pages.append(await post("/signals/second/review"))

    [review] = await stored(real_bus, SignalReceived)
    assert {page.url.path for page in pages} == {f"/signals/{review.subject}"}
    rows, _ = await ReadModels(real_bus).read(queries.search, Query())
    assert [row.id for row in rows] == [review.subject, "second", "first"]


async def test_during_a_halt_no_review_is_stored(real_bus, post):
    await halt(real_bus, Caller(TRADER))

    assert "The desk is halted" in await (await post("/signals/first/review")).text()
    assert await stored(real_bus, ReviewRequested) == []


@pytest.mark.parametrize("of", ["first", None])
def test_a_review_that_met_a_halt_is_no_trade_on_the_scorecard(of):
    verdict = rejected("review_1", HALTED, override=Override(by=TRADER, of=of))

    assert scorecard_signals.evolve(None, verdict) is None

import json

import pytest

from services.ingestor.parsing import read_alert
from services.ingestor.store_alerts import Intake
from shared.events.alerts import SignalReceived
from shared.events.notices import ExitMatched
from shared.events.verdicts import SignalRejected
from shared.views.signal_state import state_of
from tests.builders import NOW, a_regime, a_signal
from tests.monitor.open_trades import Desk, kinds
from tests.support import arrival, drained, rewind, stored


@pytest.fixture
async def desk(real_bus, clock, start):
    desk = Desk(real_bus, clock)
    await desk.take(strategy="Dip Buyer")
    await desk.fill(("AAPL", 10, 98))
    await start(real_bus, desk.monitor.worker)
    return desk


def body(**fields):
    return json.dumps({"ticker": "AAPL"} | fields).encode()


@pytest.mark.parametrize(
    ("alert", "closes"),
    [
        (body(action="close"), None),
        (body(action="closeLong"), "BULLISH"),
        (body(action="cover"), "BEARISH"),
        (body(action="sell", market_position="flat"), "BULLISH"),
        (body(action="sell", market_position="long"), "BULLISH"),
        (body(action="buy", comment="Short exit"), "BEARISH"),
        (body(action="sell to close", type="put"), None),
        (b"Dip: order buy @ 5 filled on AAPL. New strategy position is 0", "BEARISH"),
    ],
)
def test_an_exit_names_the_side_that_it_closes_only_where_that_is_plain(alert, closes):
    read = read_alert(alert, NOW).exit

    assert (read.ticker, read.closes) == ("AAPL", closes)


async def test_an_exit_alert_attaches_to_its_trade_once(desk):
    alert = body(action="sell", market_position="flat", strategy="dip_buyer")
    intake = Intake(desk.bus, None, merged_book=desk.book)

    outcome, resent = await intake.submit(alert), await intake.submit(alert)
    await arrival(desk.bus, ExitMatched)
    await rewind(desk.bus)
    await drained(desk.bus)

    [notice] = await desk.new_notices()
    assert (outcome.error, resent.duplicate) == (None, True)
    assert (notice.trade.kind, notice.trade.profit_usd, notice.reply_to) == ("exit", 20, "77")
    assert notice in await desk.bus.trail("sig_AAPL")
    assert state_of(await desk.bus.trail(outcome.signal_id)) == "attached"


@pytest.mark.parametrize(
    ("alert", "outcome"),
    [
        (body(action="close", ticker="MSFT"), "No open trade in MSFT"),
        (body(action="exit short"), "No open trade in AAPL is BEARISH"),
        (body(action="close", strategy="Breakout"), "No open trade in AAPL is from Breakout"),
    ],
)
async def test_an_exit_with_no_trade_says_so_and_is_no_entry(desk, alert, outcome):
    reply = await Intake(desk.bus, None, merged_book=desk.book).submit(alert)

    [matched] = await arrival(desk.bus, ExitMatched)

    assert matched.outcome == outcome
    assert ("No trade in MSFT is open" in (reply.error or "")) == (b"MSFT" in alert)
    assert state_of(await desk.bus.trail(matched.signal_id)) == "unmatched"
    assert await desk.new_notices() == await stored(desk.bus, SignalReceived) == []


async def test_rejected_alerts_on_a_held_ticker_confirm_or_oppose_it_once_a_day(desk):
    ideas = [("AAPL", "BULLISH"), ("AAPL", "BEARISH"), ("MSFT", "BEARISH")] * 5
    signals = [a_signal(*idea, id=f"new{n}") for n, idea in enumerate(ideas)]
    verdict = {"at": NOW, "regime": a_regime(), "gate": "score", "reason": "Score 40 below 60"}

    await desk.bus.append(*(SignalRejected(signal=each, **verdict) for each in signals))
    await arrival(desk.bus, SignalRejected)
    await drained(desk.bus)

    assert kinds(await desk.new_notices()) == ["confirms", "opposes"]

from datetime import timedelta

from msgspec.structs import replace

from services.gatekeeper.worker import worker
from shared.config.rules import GateRules, Rules
from shared.events.alerts import Override
from shared.events.notices import NoticeRequested
from shared.events.regime import RegimePinned
from shared.events.verdicts import SignalAdmitted, Verdict
from tests.approvals.cards import TRADER
from tests.builders import NOW, a_signal, admitted, observed, received
from tests.support import arrival, stop, stored


async def test_replicas_share_one_cap_and_post_one_notice(bus, start):
    for _ in range(3):
        await start(bus, worker(Rules()))

    for n in range(60):
        await bus.append(received(a_signal(f"T{n % 40}", id=f"sig_{n}")))

    assert len(await arrival(bus, Verdict, 60)) == 60
    tickers = [event.signal.ticker for event in await stored(bus, SignalAdmitted)]
    assert len(tickers) == len(set(tickers)) == 20
    assert [notice.title for notice in await stored(bus, NoticeRequested)] == [
        "Daily cap reached (20/20)"
    ]


async def test_the_cap_and_dedup_outlast_a_restart_and_clear_at_midnight(bus, start, clock):
    rules = Rules(gates=GateRules(daily_cap=1))
    first = await start(bus, worker(rules))
    await bus.append(received(a_signal("SPY")))
    await arrival(bus, Verdict)
    await stop(first)

    await start(bus, worker(rules))
    clock.now = NOW.replace(hour=23, minute=59, second=59)
    spy, qqq = (a_signal(ticker, fired_at=clock.now) for ticker in ("SPY", "QQQ"))
    await bus.append(received(spy), received(qqq))
    await arrival(bus, Verdict, 3)
    clock.advance(seconds=1)
    await bus.append(received(replace(spy, id="next_day")))

    verdicts = await arrival(bus, Verdict, 4)
    assert [getattr(v, "gate", "in") for v in verdicts] == ["in", "duplicate", "daily_cap", "in"]


async def test_a_pin_overrides_the_measured_regime_until_it_runs_out(bus, start, clock):
    await start(bus, worker(Rules()))
    pin = RegimePinned(at=NOW, defcon="RED", until=NOW + timedelta(minutes=5))
    signal = a_signal("SPY", "BULLISH")

    await bus.append(observed("TORO_MINOR", "GREEN"), pin, received(signal))
    await arrival(bus, Verdict)
    clock.advance(minutes=5)
    await bus.append(received(replace(signal, id="later")))

    blocked, let_in = await arrival(bus, Verdict, 2)
    assert (blocked.gate, blocked.regime.bias) == ("defcon", "TORO_MINOR")
    assert isinstance(let_in, SignalAdmitted)


async def test_with_no_regime_on_record_neutral_and_green_are_assumed_and_flagged(bus, start):
    await start(bus, worker(Rules()))
    await bus.append(received())

    [verdict] = await arrival(bus, SignalAdmitted)

    regime = verdict.regime
    assert (regime.bias, regime.defcon, regime.status) == ("NEUTRAL", "GREEN", "unavailable")


async def test_a_regime_that_is_days_old_still_applies_and_is_flagged(bus, start):
    await start(bus, worker(Rules()))
    last_week = observed(defcon="RED", at=NOW - timedelta(days=7))
    await bus.append(last_week, received(a_signal("SPY", "BULLISH")))

    [verdict] = await arrival(bus, Verdict)

    assert (verdict.gate, verdict.regime.status) == ("defcon", "stale")


async def test_an_id_is_admitted_once_ever_and_its_repeat_takes_no_room(bus, start):
    old, new = a_signal("SPY"), a_signal("QQQ")
    review = a_signal("AMD", override=Override(by=TRADER))
    await bus.append(admitted(old, at=NOW - timedelta(days=1)))
    await bus.append(*map(received, (old, new, new, review, review)))

    await start(bus, worker(Rules(gates=GateRules(daily_cap=1))))
    await arrival(bus, Verdict, 6)
    await bus.append(received(review))

    _, *verdicts = await arrival(bus, Verdict, 7)
    assert [getattr(verdict, "reason", "in") for verdict in verdicts] == [
        "Duplicate id sig_SPY already admitted",
        "in",
        "Duplicate QQQ_BEARISH already processed today",
        "in",
        "Duplicate id sig_AMD already admitted",
        "Duplicate id sig_AMD already admitted",
    ]
    assert verdicts[0].gate == "duplicate"

"""A signal that is graded in advance gets what the nightly worker gives it, at the same times."""

import random

import msgspec
import pytest

from services.auditor.coverage import select_bars
from services.auditor.in_advance import grade_in_advance
from services.auditor.window import hold_window
from services.auditor.worker import worker
from shared.bus import Bus
from shared.bus.history import history
from shared.bus.sequential_runner import SequentialRunner
from shared.core.clock import ManualClock
from shared.events.outcomes import BaselineMeasured, GradePending, SignalGraded
from shared.events.verdicts import SignalRejected
from shared.market import open_market
from shared.market.roll_up import roll_up
from shared.market.source import BarWindow
from tests.builders import a_regime, a_signal
from tests.replay.past import Past, made_up_past

KINDS = (SignalGraded, BaselineMeasured, GradePending)


def half_hour_bars():
    return made_up_past(days=0, a_day=0, tickers=1, bars_a_day=13, warm_up=0).bars["ZAA"]


def verdicts(bars, dice):
    for number, bar in enumerate(sorted(dice.sample(bars[: 18 * 13], 14))):
        step = bar.close * dice.choice([-0.03, -0.01, 0.01, 0.03])
        signal = a_signal(
            "ZAA",
            "BULLISH" if step > 0 else "BEARISH",
            id=f"sig_{number}",
            fired_at=(at := bar.closes_at),
            score=None,
            price=bar.close,
            stop=bar.close - step,
            targets=(bar.close + 2 * step,),
            **dice.choice([{"hold": "3d"}, {"hold": "10d"}, {"hold": "3h", "timeframe": "30m"}]),
        )
        yield SignalRejected(at=at, signal=signal, regime=a_regime(), gate="score", reason="Low")


async def nightly_events(bus, clock, market, judged, until):
    runner = SequentialRunner(bus, [worker(market)])
    await runner.join()
    for at, verdict in [*((each.at, each) for each in judged), (until, None)]:
        while runner.next_timer and runner.next_timer <= at:
            clock.set(runner.next_timer)
            await runner.drain()
        if verdict:
            clock.set(at)
            await bus.append(verdict)
            await runner.drain()
    return [event async for page in history(bus) for event in page if isinstance(event, KINDS)]


@pytest.mark.parametrize("files", [["ZAA"], ["ZAA.30m"], ["ZAA", "ZAA.30m"]], ids=" and ".join)
async def test_bars_with_holes_give_the_workers_events(redis_url, namespace, tmp_path, files):
    bars, dice = half_hour_bars(), random.Random(1)
    # Without its last bar, a day is known to be whole only once the next day has begun.
    thin = [bar for number, bar in enumerate(bars) if number % 39 != 12 and number // 13 != 16]
    series = {"ZAA": roll_up(bars, "stock"), "ZAA.30m": thin}
    _, folder = Past({name: series[name] for name in files}, []).save(tmp_path)
    clock, until = ManualClock(bars[0].opens_at), bars[27 * 13].closes_at
    market, judged = open_market(folder, clock, backtest=True), list(verdicts(bars, dice))
    async with Bus(redis_url, namespace=namespace, clock=clock) as bus:
        live = await nightly_events(bus, clock, market, judged, until)

    ours = [event for each in judged for event in await grade_in_advance([each], market, until)]

    graded = {each.subject for each in live if isinstance(each, SignalGraded)}
    live = [e for e in live if not (isinstance(e, GradePending) and e.subject in graded)]
    assert len(graded) >= 5
    assert sorted(map(msgspec.json.encode, ours)) == sorted(map(msgspec.json.encode, live))


def test_a_bar_that_is_revised_after_its_day_was_scanned_is_noticed():
    bars = half_hour_bars()[:13]
    window = hold_window("stock", bars[0].opens_at, "1d", "1d")
    assert select_bars(BarWindow([], [], (bars,)), window).is_calm

    bars[5] = bars[5]._replace(open=bars[5].open / 2)

    assert not select_bars(BarWindow([], [], (bars,)), window).is_calm

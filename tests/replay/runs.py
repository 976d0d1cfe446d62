"""Runs a file of alerts as a backtest, or through the live workers."""

from datetime import timedelta

from services.ingestor.parsing import Patterns
from services.ingestor.parsing.past_alerts import read_past
from services.replay.loop import run_past
from services.replay.market import open_past_market
from services.replay.past import prepare_past
from services.replay.simulation import Simulation
from shared.bus import Bus
from shared.core.clock import ManualClock
from tests.builders import NOW
from tests.support import stored

TODAY = NOW + timedelta(days=365)  # After every alert, and its hold.


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def _open(file, settings):
    alerts, _ = read_past(file.read_text(), TODAY, None, Patterns(settings.rules.strategies))
    return alerts, open_past_market(settings.market_data, TODAY)


async def backtest(file, settings, helper=None):
    alerts, market = _open(file, settings)
    past = await prepare_past(alerts, settings, market, lambda *_: None)
    return await run_past(past, settings, market, TODAY, lambda *_: None, helper)


async def live_events(file, settings, redis_url, namespace, until):
    alerts, market = _open(file, settings)
    clock = ManualClock(alerts[0].at)
    async with Bus(redis_url, namespace, clock) as bus:
        async with Simulation(bus, clock, settings, market) as desk:
            for alert in alerts:
                await desk.advance_to(alert.at)
                await desk.submit(alert.body)
            await desk.advance_to(until)
        return await stored(bus)

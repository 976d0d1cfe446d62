"""Simulates the weeks before the demo day, so that the scorecard has graded signals."""

import random
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

import orjson

from services.cli.demo.market import LISTINGS, DemoMarket, past_reports
from services.cli.demo.script import DAY, TRADER
from services.cli.demo.trades import record_past_trades
from services.cli.wiring import open_bus
from services.replay.simulation import Simulation
from shared.api.decisions import decide
from shared.api.requests import Caller
from shared.bus import Bus
from shared.config.settings import Settings
from shared.core.clock import ManualClock
from shared.events.recommendations import Action
from shared.events.requests import Decision
from shared.trading.hours import session
from shared.views.card import card_view

WEEKS = 12  # Enough blocks of time for the scorecard to give intervals.
ALERTS_A_DAY = 2

_MARKET = DemoMarket()
_COMPANIES = [ticker for ticker, listing in LISTINGS.items() if listing.sector != "Index"]
# They take turns, or the watchdog would report that one had gone quiet.
_STRATEGIES = ("CTA Scanner", "Pullback", "Breakout")
_LEVELS_PCT = {"stop_loss": -1.2, "target_1": 1.9, "target_2": 2.6}
# The trader's answers to ten cards with each recommendation. None lets the card expire.
_ANSWER_WEIGHTS: dict[Action, dict[Decision | None, int]] = {
    "TAKE": {"TAKE": 7, "PASS": 2, None: 1},
    "WATCHING": {"TAKE": 3, "PASS": 4, "WATCHING": 1, None: 2},
    "PASS": {"PASS": 6, "TAKE": 3, None: 1},
}
_MINUTES_TO_ANSWER = (1, 2, 3, 5, 10, 25, 45, 70)


async def simulate_history(settings: Settings, until: datetime) -> None:
    clock = ManualClock(until - timedelta(weeks=WEEKS, days=1))
    rng, taken = random.Random("the made-up trader"), []
    async with open_bus(settings, clock) as bus, Simulation(bus, clock, settings, _MARKET) as desk:
        # This history is regenerated at each start, so it need not wait for the disk.
        await bus.connection.call("CONFIG", "SET", "appendfsync", "no")
        await bus.append(*past_reports(clock()))
        for number, at in enumerate(_alert_times(rng), 1):
            await desk.advance_to(at)
            signal_id, strategy = f"past-{number}", _STRATEGIES[number % len(_STRATEGIES)]
            await desk.submit(await _random_alert(signal_id, strategy, clock(), rng))
            if await _answer(bus, desk, signal_id, rng) == "TAKE":
                taken.append(signal_id)
        await desk.advance_to(until)
        await record_past_trades(bus, taken)
        await bus.connection.call("CONFIG", "SET", "appendfsync", "always")


async def _random_alert(signal_id: str, strategy: str, now: datetime, rng: random.Random) -> bytes:
    """The higher its score, the more likely it follows the ticker's trend."""
    ticker, score = rng.choice(_COMPANIES), rng.randrange(45, 96)
    is_long = (LISTINGS[ticker].drift_pct > 0) == (rng.uniform(10, 110) < score)
    price = (await _MARKET.quote(ticker, "stock", now)).price
    step = price / 100 if is_long else -price / 100
    body = {
        "id": signal_id,
        "ticker": ticker,
        "direction": "LONG" if is_long else "SHORT",
        "strategy": strategy,
        "price": price,
        **{name: round(price + pct * step, 2) for name, pct in _LEVELS_PCT.items()},
        "score": score if strategy == "CTA Scanner" else None,
    }
    return orjson.dumps(body)


async def _answer(bus: Bus, desk: Simulation, signal_id: str, rng: random.Random) -> str | None:
    made = card_view(await bus.trail(signal_id)).made
    answers = list(Counter(_ANSWER_WEIGHTS[made.action]).elements()) if made else []
    if decision := rng.choice(answers) if answers else None:
        await desk.advance_to(bus.clock() + timedelta(minutes=rng.choice(_MINUTES_TO_ANSWER)))
        await decide(bus, Caller(TRADER, request_id=signal_id), signal_id, decision)
        await desk.drain()
    return decision


def _alert_times(rng: random.Random) -> Iterator[datetime]:
    """Far enough apart for the slowest answer to come before the next alert."""
    for days_ago in range(WEEKS * 7, 0, -1):
        if hours := session(DAY - timedelta(days=days_ago)):
            for n in range(ALERTS_A_DAY):
                yield hours.opens + timedelta(minutes=10 + 90 * n + rng.randrange(15))

"""The weeks before the demo's day, lived through by the real workers so that they can be graded."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import orjson

from services.cli.demo.market import LISTINGS, DemoMarket, past_reports
from services.cli.demo.script import DAY, TRADER
from services.cli.wiring import open_bus
from services.replay.simulation import Simulation
from shared.api.decisions import decide
from shared.api.fills import record_fill
from shared.api.requests import Caller
from shared.bus import Bus
from shared.config.settings import Settings
from shared.core.clock import ManualClock
from shared.events.outcomes import SignalGraded
from shared.events.recommendations import Action
from shared.events.requests import Decision
from shared.trading.hours import session
from shared.views.card import card_view

WEEKS = 12  # Enough blocks of time for the scorecard to give intervals.
ALERTS_A_DAY = 2
FILLS = 6

_COMPANIES = [ticker for ticker, listing in LISTINGS.items() if listing.sector != "Index"]
_STRATEGIES = ("CTA Scanner", "CTA Scanner", "CTA Scanner", "Sniper", "exhaustion")
_LEVELS_PCT = {"stop_loss": -1.2, "target_1": 1.9, "target_2": 2.6}
# For each call, how the made-up trader answers ten cards. None is one that is left to expire.
_HABITS: dict[Action, dict[Decision | None, int]] = {
    "TAKE": {"TAKE": 7, "PASS": 2, None: 1},
    "WATCHING": {"TAKE": 3, "PASS": 4, "WATCHING": 1, None: 2},
    "PASS": {"PASS": 6, "TAKE": 3, None: 1},
}
_MINUTES_TO_ANSWER = (1, 2, 3, 5, 10, 25, 45, 70)


async def simulate_history(settings: Settings, until: datetime) -> None:
    clock, market = ManualClock(until - timedelta(weeks=WEEKS, days=1)), DemoMarket()
    async with open_bus(settings, clock) as bus, Simulation(bus, clock, settings, market) as desk:
        # These weeks are made up afresh at each start, so they need not wait for the disk.
        await bus.connection.call("CONFIG", "SET", "appendfsync", "no")
        await bus.append(*past_reports(clock()))
        await _Past(bus, clock, desk, market).live(until)
        await bus.connection.call("CONFIG", "SET", "appendfsync", "always")


@dataclass(frozen=True)
class _Past:
    bus: Bus
    clock: ManualClock
    desk: Simulation
    market: DemoMarket

    async def live(self, until: datetime) -> None:
        dice, taken = random.Random("the made-up trader"), []
        for number, at in enumerate(_alert_times(dice), 1):
            await self.desk.advance_to(at)
            await self._send_alert(signal_id := f"past-{number}", dice)
            if await self._answer(signal_id, dice) == "TAKE":
                taken.append(signal_id)
        await self.desk.advance_to(until)
        for signal_id in taken[:FILLS]:
            await self._record_fill(signal_id)

    async def _send_alert(self, signal_id: str, dice: random.Random) -> None:
        """The higher its score, the likelier that it goes with its company's trend."""
        ticker, score = dice.choice(_COMPANIES), dice.randrange(45, 96)
        is_long = (LISTINGS[ticker].drift_pct > 0) == (dice.uniform(10, 110) < score)
        price = (await self.market.quote(ticker, "stock", self.clock())).price
        step = price / 100 if is_long else -price / 100
        body = {
            "id": signal_id,
            "ticker": ticker,
            "direction": "LONG" if is_long else "SHORT",
            "strategy": (strategy := dice.choice(_STRATEGIES)),
            "price": price,
            **{name: round(price + pct * step, 2) for name, pct in _LEVELS_PCT.items()},
            "score": score if strategy == "CTA Scanner" else None,
        }
        await self.desk.submit(orjson.dumps(body))

    async def _answer(self, signal_id: str, dice: random.Random) -> Decision | None:
        made = card_view(await self.bus.trail(signal_id)).made
        answers = list(Counter(_HABITS[made.action]).elements()) if made else []
        if not (decision := dice.choice(answers) if answers else None):
            return None
        await self.desk.advance_to(
            self.clock() + timedelta(minutes=dice.choice(_MINUTES_TO_ANSWER))
        )
        await decide(self.bus, Caller(TRADER, request_id=signal_id), signal_id, decision)
        await self.desk.drain()
        return decision

    async def _record_fill(self, signal_id: str) -> None:
        """An option that moved with its stock, less something for its spread and its time."""
        for event in await self.bus.trail(signal_id):
            if isinstance(event, SignalGraded) and (r := event.grade.r) is not None:
                paid = round(event.grade.levels.entry * 0.025, 2)
                got = round(paid * max(0.9 + 0.35 * r, 0), 2)
                await record_fill(self.bus, Caller(TRADER), signal_id, paid, got, 1, shares=False)


def _alert_times(dice: random.Random) -> Iterator[datetime]:
    """Far enough apart for the slowest answer to come before the next alert."""
    for days_ago in range(WEEKS * 7, 0, -1):
        if hours := session(DAY - timedelta(days=days_ago)):
            for n in range(ALERTS_A_DAY):
                yield hours.opens + timedelta(minutes=10 + 90 * n + dice.randrange(15))

"""Decides, from the seed alone, which faults happen and when."""

import asyncio
from collections import Counter

from ops.chaos.plan import Plan
from ops.simulation.clock import SimulatedTime

AT_COMMIT = (
    "crash before a commit",
    "crash after a commit",
    "commit lost",
    "reply lost",
    "stall",
)
_OUTAGES = ("Discord outage", "market outage", "model outage")
_LONGEST_SECONDS = 240


class Faults:
    """`done` counts the faults. Each is drawn by the call that it hits, so none is wasted."""

    def __init__(self, plan: Plan, time: SimulatedTime, rate: float) -> None:
        self.rng, self.done = plan.rng("faults"), Counter[str]()
        self.rate = rate  # The chance that a commit fails.
        self._time = time
        self._outage_ends = dict.fromkeys(_OUTAGES, 0.0)

    def draw(self, *kinds: str, weight: float = 1) -> str | None:
        """One of these faults, or more often None."""
        if self.rng.random() >= self.rate * weight:
            return None
        self.done[kind := self.rng.choice(kinds)] += 1
        return kind

    def is_down(self, outage: str) -> bool:
        """Whether this call to an outside service fails. Any call may be the first of an outage."""
        if self.draw(outage, weight=0.2):
            self._outage_ends[outage] = self._time.elapsed + self.rng.uniform(1, _LONGEST_SECONDS)
        return self._time.elapsed < self._outage_ends[outage]

    def maybe_step_clock(self) -> None:
        if self.draw("clock step", weight=4):
            self._time.error = self.rng.uniform(-90, 90)

    async def stall(self) -> None:
        """Pause for longer than a lease, so that a replica takes over."""
        await asyncio.sleep(self.rng.uniform(15, 90))

"""Decides, from the seed alone, which faults happen and when."""

import asyncio
from collections import Counter
from collections.abc import Collection

from ops.chaos.plan import Plan
from ops.simulation.clock import WORKER, SimulatedTime

OF_CONNECTION = ("commit lost", "reply lost")
CRASHES = ("crash before a commit", "crash after a commit")
OF_PROCESS = (*CRASHES, "stall")
_FIRST_COMMIT_CRASH_CHANCE = 0.12
_LONGEST_OUTAGE_SECONDS = 150


class Faults:
    """`done` counts the faults. Each is drawn by the call that it hits, so none is wasted."""

    def __init__(
        self, plan: Plan, time: SimulatedTime, rate: float, workers: Collection[str]
    ) -> None:
        self.rng, self.done = plan.rng("faults"), Counter[str]()
        self.rate = rate  # The chance that a commit fails.
        self._time, self._workers = time, workers
        self._outage_ends: dict[str, float] = {}
        self.commits: dict[str, set[str | None]] = {}  # The faults that hit each kind.

    def draw(self, *kinds: str, weight: float = 1) -> str | None:
        """One of these faults, or more often None."""
        if WORKER.get() not in self._workers or self.rng.random() >= self.rate * weight:
            return None
        self.done[kind := self.rng.choice(kinds)] += 1
        return kind

    def draw_for_commit(self, names: list[str], kinds: tuple, weight: float) -> str | None:
        """The first commit of each kind often crashes, or a rare kind would hardly ever do so."""
        if self.rate and CRASHES[0] in kinds and any(each not in self.commits for each in names):
            fault = self.draw(*CRASHES, weight=_FIRST_COMMIT_CRASH_CHANCE / self.rate)
        else:
            fault = None
        fault = fault or self.draw(*kinds, weight=weight)
        for name in names:
            self.commits.setdefault(name, set()).add(fault)
        return fault

    def is_down(self, outage: str, weight: float = 0.1) -> bool:
        """Whether this call to an outside service fails. Any call may be the first of an outage."""
        now = self._time.elapsed
        if now >= self._outage_ends.get(outage, 0) and self.draw(outage, weight=weight):
            self._outage_ends[outage] = now + self.rng.uniform(1, _LONGEST_OUTAGE_SECONDS)
        return now < self._outage_ends.get(outage, 0)

    def maybe_step_clock(self) -> None:
        if self.rate and self.rng.random() < 0.3:
            self.done["clock step"] += 1
            self._time.error = self.rng.uniform(-90, 90)

    def downtime(self) -> float:
        """Seconds from a crash to the restart. Some are long enough for an alarm."""
        return self.rng.uniform(0, 90 if self.rng.random() < 0.2 else 3)

    async def stall(self) -> None:
        """Pause for longer than a lease, so that a replica takes over."""
        await asyncio.sleep(self.rng.uniform(15, 60))

"""A run's dealings with its model: its prompts, what it has spent, and what it keeps back."""

import asyncio
import time
from pathlib import Path
from typing import TypeVar, get_args

from services.research.prompt_inputs import Sheet
from shared.config.rules import ResearchRules
from shared.events.model_calls import Limit, job_budget_trail
from shared.events.recommendations import Usage
from shared.events.research import Specialist
from shared.llm.client import MAX_JOB_CALLS
from shared.llm.job_model import JobModel
from shared.llm.messages import Answer, total
from shared.llm.prompts import Prompt, load_prompt
from shared.views.model_spending import usage_in

T = TypeVar("T")

SEAT = "RESEARCH"
SYNTHESIS, VERIFIER = "synthesis", "verifier"
KEPT_BACK = 1 / 3  # Of the calls, dollars and time that a round starts with, for its last check.

_LAST_MOMENT_SECONDS = 0.1  # A call is given up just before its deadline.


def load_prompts(overrides: Path) -> dict[str, Prompt]:
    """Each agent's instructions. A specialist's follow the panel's ground rules."""

    def load(name: str) -> Prompt:
        return load_prompt(name, Path(__file__).with_name("prompts"), overrides / "research")

    ground_rules = load("panel")
    specialists = {name: ground_rules.then(load(name)) for name in get_args(Specialist)}
    return {name: load(name) for name in (SYNTHESIS, VERIFIER)} | specialists


class Asking:
    """Plans rest on recorded answers and are made between batches, so a resumed run plans alike."""

    def __init__(self, model: JobModel, rules: ResearchRules, usual_usd: float) -> None:
        self._model, self._rules = model, rules
        self._usual_usd = usual_usd  # What a call is taken to cost until one has been made.
        self._ends = time.monotonic() + 60 * rules.max_minutes
        self._turn = asyncio.Semaphore(MAX_JOB_CALLS)  # Time in the queue counts against the run.
        self._refusals: dict[Limit, str] = {}
        self.ran_out_of_time = False
        self.models: set[str] = set()
        self._usage = Usage()
        self.plan_round()

    def plan_round(self) -> None:
        rules, used = self._rules, self._usage
        self._kept_calls = round(KEPT_BACK * (rules.max_calls - used.calls))
        self._kept_usd = KEPT_BACK * (rules.max_usd - (used.usd or 0))
        self._kept_seconds = KEPT_BACK * max(0, self._ends - time.monotonic())

    @property
    def refusal(self) -> str | None:
        """Why a call was refused, if one was."""
        return self._refusals.get("halt") or min(self._refusals.values(), default=None)

    @property
    def is_halted(self) -> bool:
        return "halt" in self._refusals

    def calls_left(self, *, is_final: bool = False) -> int:
        if self.is_halted or (self._refusals and not is_final):
            return 0
        rules, used = self._rules, self._usage
        left = rules.max_calls - used.calls
        if is_final:  # It goes on until it is refused, so it needs no guess at the price.
            return max(0, left)
        left -= self._kept_calls
        if each := used.usd / used.calls if used.usd else self._usual_usd:
            left = min(left, int((rules.max_usd - self._kept_usd - (used.usd or 0)) / each))
        return max(0, left)

    async def cost(self) -> Usage:
        """From the books, which also hold the calls that were lost in a crash."""
        step = self._model.step
        return usage_in(await step.bus.trail(job_budget_trail(step.event.job_id)))

    def why_not(self) -> str:
        return self.refusal or "the run's cap left no call for it"

    async def ask(
        self, name: str, agent: str, sheet: Sheet, kind: type[T], *, is_final: bool = False
    ) -> Answer[T]:
        ends = self._ends - (0 if is_final else self._kept_seconds)
        async with self._turn:
            seconds = max(0, min(self._rules.call_seconds, ends - time.monotonic()))
            answer = await self._model.ask(name, agent, sheet.text, kind, seconds, sheet.documents)
        if answer.failure and ends - time.monotonic() < _LAST_MOMENT_SECONDS:
            self.ran_out_of_time = True
        self._usage = total([self._usage, answer.usage])
        self.models.add(answer.model)
        if answer.refused_by:
            self._refusals[answer.refused_by] = str(answer.failure)
        return answer

"""Model calls and budget for one research run."""

import asyncio
import time
from pathlib import Path
from typing import TypeVar, get_args

from services.research.library import document_of
from services.research.prompt_inputs import PromptInput
from shared.config.rules import ResearchRules
from shared.events.model_calls import Limit, job_budget_trail
from shared.events.recommendations import Usage
from shared.events.research import Specialist
from shared.llm.citations import ids_of
from shared.llm.client import MAX_JOB_CALLS
from shared.llm.job_model import JobModel
from shared.llm.messages import Answer, total
from shared.llm.prompts import Prompt, load_prompt
from shared.views.model_spending import usage_in

T = TypeVar("T")

SEAT = "RESEARCH"
SYNTHESIS, VERIFIER = "synthesis", "verifier"
RESERVED_SHARE = 1 / 3  # Of a round's calls, dollars and time, for its final check.

_DEADLINE_MARGIN_SECONDS = 0.1  # A call is given up just before its deadline.


def load_prompts(overrides: Path) -> dict[str, Prompt]:
    """Load each agent's prompt. A specialist's is appended to the panel's ground rules."""

    def load(name: str) -> Prompt:
        return load_prompt(name, Path(__file__).with_name("prompts"), overrides / "research")

    ground_rules = load("panel")
    specialists = {name: ground_rules.then(load(name)) for name in get_args(Specialist)}
    return {name: load(name) for name in (SYNTHESIS, VERIFIER)} | specialists


class ResearchLlm:
    """Plans use recorded answers and are made between batches, so a resumed run plans the same."""

    def __init__(self, model: JobModel, rules: ResearchRules, typical_usd: float) -> None:
        self._model, self._rules = model, rules
        self._typical_usd = typical_usd  # The assumed cost of a call until one has been made.
        self._deadline = time.monotonic() + 60 * rules.max_minutes
        self._slots = asyncio.Semaphore(MAX_JOB_CALLS)  # Time in the queue counts against the run.
        self._refusals: dict[Limit, str] = {}
        self._outcomes: list[str | None] = []  # For each call, why the provider gave no reply.
        self.ran_out_of_time = False
        self.models: set[str] = set()
        self._usage = Usage()
        self.plan_round()

    def plan_round(self) -> None:
        rules, used = self._rules, self._usage
        self._reserved_calls = round(RESERVED_SHARE * (rules.max_calls - used.calls))
        self._reserved_usd = RESERVED_SHARE * (rules.max_usd - (used.usd or 0))
        self._reserved_seconds = RESERVED_SHARE * max(0, self._deadline - time.monotonic())

    @property
    def refusal(self) -> str | None:
        """Why a call was refused, if one was."""
        return self._refusals.get("halt") or min(self._refusals.values(), default=None)

    @property
    def outage(self) -> str | None:
        """The provider's last error, if it failed most calls."""
        errors = list(filter(None, self._outcomes))
        return errors[-1] if 2 * len(errors) > len(self._outcomes) else None

    def calls_left(self, *, is_final: bool = False) -> int:
        if "halt" in self._refusals or (self._refusals and not is_final):
            return 0
        rules, used = self._rules, self._usage
        left = rules.max_calls - used.calls
        if is_final:  # It runs until refused, so it needs no price estimate.
            return max(0, left)
        left -= self._reserved_calls
        if per_call := used.usd / used.calls if used.usd else self._typical_usd:
            left = min(left, int((rules.max_usd - self._reserved_usd - (used.usd or 0)) / per_call))
        return max(0, left)

    async def cost(self) -> Usage:
        """Read usage from the budget trail, which also has the calls lost in a crash."""
        step = self._model.step
        return usage_in(await step.bus.trail(job_budget_trail(step.event.job_id)))

    def skip_reason(self) -> str:
        return self.refusal or "the run's cap left no call for it"

    async def ask(
        self, name: str, agent: str, prompt: PromptInput, kind: type[T], *, is_final: bool = False
    ) -> Answer[T]:
        documents = tuple(dict.fromkeys(filter(None, map(document_of, prompt.shown))))
        deadline = self._deadline - (0 if is_final else self._reserved_seconds)
        async with self._slots:
            seconds = max(0, min(self._rules.call_seconds, deadline - time.monotonic()))
            answer = await self._model.ask(
                f"{name}, citing",
                agent,
                prompt.text,
                kind,
                seconds,
                documents,
                ids=ids_of(prompt.numbered),
            )
        if answer.failure and deadline - time.monotonic() < _DEADLINE_MARGIN_SECONDS:
            self.ran_out_of_time = True
        elif not answer.refused_by:
            self._outcomes.append(None if answer.usage.output_tokens else answer.failure)
        self._usage = total([self._usage, answer.usage])
        self.models.add(answer.model)
        if answer.refused_by:
            self._refusals[answer.refused_by] = str(answer.failure)
        return answer

"""Model calls and prompts for one earnings study."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from services.earnings.prompt_inputs import Input
from shared.bus import Step
from shared.core.errors import UserError
from shared.events.earnings_studies import EARNINGS, Release
from shared.llm.citations import ids_of
from shared.llm.job_model import JobModel
from shared.llm.prompts import Prompt, load_prompt

T = TypeVar("T")

SEAT = "EARNINGS"
PLANNER, PREDICTOR, LEARNER = "planner", "predictor", "learner"


class QuarterFailed(Exception):
    """This quarter cannot be finished now, though others may be."""


def load_prompts(overrides: Path) -> dict[str, Prompt]:
    built_in = Path(__file__).with_name("prompts")
    agents = PLANNER, PREDICTOR, LEARNER
    return {name: load_prompt(name, built_in, overrides / EARNINGS) for name in agents}


class StudyLlm(NamedTuple):
    model: JobModel
    seconds: float  # For each call.

    async def ask(
        self,
        release: Release,
        agent: str,
        prompt: Input,
        kind: type[T],
        check: Callable[[T], object] = lambda _: None,
    ) -> T:
        """Return the agent's reply, which any later job on this quarter reuses.

        A failure is not kept, nor is a reply for which `check` raises QuarterFailed. A cap or a
        halt raises UserError, which ends the run.
        """

        async def call() -> T:
            check(reply := await self._call(agent, prompt, kind))
            return reply

        job = self.model.step
        quarter = Step(job.bus, f"{EARNINGS}/{release.accession}", job.events)
        return await quarter.once(_name(agent, prompt), call, kind)

    async def _call(self, agent: str, prompt: Input, kind: type[T]) -> T:
        ids = ids_of(prompt.statements)
        answer = await self.model.ask(
            _name(agent, prompt), agent, prompt.text, kind, self.seconds, ids=ids
        )
        if answer.refused_by:
            raise UserError(f"Stopped: {answer.failure}. Run it again to continue")
        if answer.reply is None:
            raise QuarterFailed(f"the {agent} gave no answer: {answer.failure}")
        return answer.reply


def _name(agent: str, prompt: Input) -> str:
    """Includes the prompt's hash, so that another prompt's answer is never reused."""
    return f"{agent}/{hashlib.sha256(prompt.text.encode()).hexdigest()[:16]}"

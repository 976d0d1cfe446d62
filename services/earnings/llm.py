"""A study's dealings with its model."""

import hashlib
from pathlib import Path
from typing import NamedTuple, TypeVar

from services.earnings.prompt_inputs import Sheet
from shared.core.errors import UserError
from shared.events.earnings_studies import EARNINGS
from shared.llm.job_model import JobModel
from shared.llm.prompts import Prompt, load_prompt

T = TypeVar("T")

SEAT = "EARNINGS"
PLANNER, PREDICTOR, LEARNER = "planner", "predictor", "learner"


class QuarterFailed(Exception):
    """This quarter cannot be finished now, though others may be."""


def load_prompts(overrides: Path) -> dict[str, Prompt]:
    ours = Path(__file__).with_name("prompts")
    agents = PLANNER, PREDICTOR, LEARNER
    return {name: load_prompt(name, ours, overrides / EARNINGS) for name in agents}


class Asking(NamedTuple):
    model: JobModel
    seconds: float  # For each call.

    async def ask(self, agent: str, sheet: Sheet, kind: type[T]) -> T:
        """A cap or a halt is a UserError, which ends the run."""
        # Named by its text, so that a resumed run never takes the answer to another question.
        name = f"{agent}/{hashlib.sha256(sheet.text.encode()).hexdigest()[:16]}"
        answer = await self.model.ask(name, agent, sheet.text, kind, self.seconds)
        if answer.refused_by:
            raise UserError(f"Stopped: {answer.failure}. Another run goes on from here")
        if answer.reply is None:
            raise QuarterFailed(f"the {agent} gave no answer: {answer.failure}")
        return answer.reply

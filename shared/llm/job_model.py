"""The model client for one long job, with that job's seat, budget and prompts."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from shared.bus import Step
from shared.config.llm import no_model
from shared.config.rules import EarningsRules, ResearchRules
from shared.config.settings import Settings
from shared.core.errors import UserError
from shared.events.jobs import JobRequested
from shared.llm.client import Models
from shared.llm.messages import Answer, Question
from shared.llm.prices import Price
from shared.llm.prompts import Prompt
from shared.views.model_spending import JobBudget

T = TypeVar("T")

MAX_REPLY_TOKENS = 900


class NoModel(UserError):
    """The job's seat has no model. The message says how to set one."""


@dataclass(frozen=True)
class JobModel:
    step: Step[JobRequested]
    name: str  # As `provider:model`.
    _models: Models
    _seat: str
    _prompts: Mapping[str, Prompt]

    async def price(self) -> Price:
        return await self._models.price_of(self.name)

    async def ask(
        self,
        name: str,
        agent: str,
        text: str,
        kind: type[T],
        seconds: float,
        documents: tuple[str, ...] = (),
        ids: tuple[str, ...] = (),
    ) -> Answer[T]:
        """Send `text` to `agent`, or return the answer already recorded under `name`."""
        prompt = self._prompts[agent]
        question = Question(
            agent, prompt, text, MAX_REPLY_TOKENS, seat=self._seat, documents=documents, ids=ids
        )
        return await self._models.ask(self.step, name, question, kind, seconds)


@asynccontextmanager
async def open_job_model(
    step: Step[JobRequested],
    settings: Settings,
    seat: str,
    limits: ResearchRules | EarningsRules,
    load_prompts: Callable[[Path], Mapping[str, Prompt]],
) -> AsyncIterator[JobModel]:
    """Opened per job, so an idle worker loads no SDK and an edited prompt needs no restart."""
    models = Models(settings, JobBudget(limits.max_calls, limits.max_usd))
    if (name := models.model_for(seat)) is None:
        raise NoModel(no_model(seat))
    prompts = await asyncio.to_thread(load_prompts, settings.prompts_dir)
    async with models:
        yield JobModel(step, name, models, seat, prompts)

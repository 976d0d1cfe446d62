"""A sample question, and clients that send it to the fake server through the real SDKs."""

import itertools
from contextlib import asynccontextmanager
from typing import Annotated, Literal

import msgspec

from shared.bus import Step
from shared.events.jobs import JobRequested
from shared.llm.client import Models
from shared.llm.messages import Question
from shared.llm.prompts import Prompt
from tests.builders import NOW, built

QUESTION = Question("TORO", Prompt("You are the bull.", "abc123"), "SPY is at 100.", max_tokens=500)
FOR_A_JOB = QUESTION._replace(agent="fundamental", seat="RESEARCH")
GOOD = {"analysis": "The trend is up.", "conviction": "HIGH"}
PRICED = "[llm.prices]\nsmall = { input = 2, output = 10 }\n"  # A usual reply costs $0.003.

_steps = itertools.count()


class View(msgspec.Struct, frozen=True):
    analysis: Annotated[str, msgspec.Meta(max_length=60)]
    conviction: Literal["HIGH", "MEDIUM", "LOW"]


def a_step(bus, key=None):
    return Step(bus, key or f"committee/contexts/{next(_steps)}", [built()])


def a_job_step(bus, job_id):
    job = JobRequested(at=NOW, job_id=job_id, kind="research")
    return Step(bus, f"research/jobs/{next(_steps)}", [job])


@asynccontextmanager
async def job_client(bus, settings, budget):
    async with Models(settings, budget) as models:

        async def ask(job_id="one", question=FOR_A_JOB, seconds=20):
            return await models.ask(a_job_step(bus, job_id), "view", question, View, seconds)

        yield ask


@asynccontextmanager
async def card_client(bus, settings):
    async with Models(settings) as models:

        async def ask(question=QUESTION, seconds=20, step=None, kind=View):
            return await models.ask(step or a_step(bus), "toro", question, kind, seconds)

        yield ask

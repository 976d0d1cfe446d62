"""Connects research to the bus: a job in, and its progress, its report and a notice out."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from services.research.asking import SEAT, Asking, load_prompts
from services.research.assignment import Assignment, assign
from services.research.materials import Manifest, read_manifest
from services.research.panel import Panel
from shared.bus import Bus, Pace, Step, Worker, consume
from shared.errors import UserError
from shared.events.base import Output, to_json
from shared.events.jobs import JobFinished, JobRequested
from shared.events.notices import NoticeRequested
from shared.events.research import RESEARCH, Inquiry, Report
from shared.jobs import failed, finish, is_to_do, read_arguments, refuse_if_halted, save_file
from shared.llm.job_model import JobModel, open_job_model
from shared.llm.results import Tokens
from shared.market.data import Data, open_data
from shared.market.source import Market
from shared.rules import ResearchRules
from shared.settings import Settings
from shared.text import capital, one_line
from shared.views.card import card_view
from shared.views.report import markdown, summary
from shared.views.spending import Purse

RUNS_AT_ONCE = 4
_QUOTED_CHARS = 300
_USUAL_TOKENS = Tokens(3000, 500)  # For a guess at what a run can afford.


async def run(bus: Bus, settings: Settings, market: Market, pace: Pace | None = None) -> None:
    async with open_data(settings, market, bus.clock) as data:
        handle = partial(_handle, settings, data)
        await consume(
            bus, Worker(RESEARCH, (JobRequested,), handle, concurrency=RUNS_AT_ONCE), pace
        )


async def _handle(settings: Settings, data: Data, step: Step[JobRequested]) -> Sequence[Output]:
    if not await is_to_do(step, RESEARCH):
        return []
    inquiry = None
    try:
        inquiry = read_arguments(step.event, Inquiry)
        report = await _research(settings, data, step, inquiry)
    except UserError as error:
        finished = failed(step, str(error))
    else:
        finished = await asyncio.to_thread(_filed, step.event, report, settings.data_dir)
    return await finish(step, finished, _notice(finished, inquiry))


def _notice(finished: JobFinished, inquiry: Inquiry | None) -> NoticeRequested:
    """Several runs may be under way, so a failure says which it was, as a report's summary does."""
    title, text = "Research report", finished.summary
    if finished.failure:
        tickers = one_line(", ".join(inquiry.tickers)) if inquiry else ""
        title = f"Research{f' on {tickers}' if tickers else ''} could not be done"
        if inquiry and (question := one_line(inquiry.question, _QUOTED_CHARS)):
            text = f"You asked: {question}\n{capital(text)}"
    signal_id = inquiry.signal_id if inquiry else None
    return NoticeRequested(
        at=finished.at, topic=RESEARCH, title=title, text=text, signal_id=signal_id
    )


async def _research(
    settings: Settings, data: Data, step: Step[JobRequested], inquiry: Inquiry
) -> Report:
    rules = settings.rules.research
    purse = Purse(rules.max_calls, rules.max_usd)
    async with open_job_model(step, settings, SEAT, purse, load_prompts) as model:
        assignment = await step.once(
            "assignment", partial(_assign, step, inquiry, settings.data_dir), Assignment
        )
        # A resumed run must plan as it did before, though the purse keeps it to today's caps.
        terms, usual_usd = await step.once(
            "terms", partial(_terms, settings, model), tuple[ResearchRules, float]
        )
        asking = Asking(model, terms, usual_usd)
        return await Panel(step, assignment, asking, data, settings.data_dir).sit(terms.rounds)


async def _terms(settings: Settings, model: JobModel) -> tuple[ResearchRules, float]:
    """The caps, and what a call is likely to cost."""
    return settings.rules.research, (await model.price()).usd(_USUAL_TOKENS)


async def _assign(step: Step[JobRequested], inquiry: Inquiry, data_dir: Path) -> Assignment:
    await refuse_if_halted(step)
    manifest, card = Manifest(), None
    if inquiry.intake:
        manifest = await asyncio.to_thread(read_manifest, data_dir, inquiry.intake)
    if inquiry.signal_id:
        card = card_view(await step.bus.trail(inquiry.signal_id)).made
    return assign(inquiry, manifest, card, step.now())


def _filed(job: JobRequested, report: Report, data_dir: Path) -> JobFinished:
    """The event holds the whole report, so a full disk costs only the file."""
    file = None
    try:
        file = save_file(job, data_dir, ".md", markdown(report))
    except OSError as error:
        gap = f"The report's file could not be saved: {error.strerror}"
        report = replace(report, gaps=(*report.gaps, gap))
    return JobFinished(
        at=report.made_at,
        job_id=job.job_id,
        kind=RESEARCH,
        summary=summary(report),
        result=to_json(report),
        file=file,
    )

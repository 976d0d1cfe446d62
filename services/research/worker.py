"""Connects research to the bus: a job in, and its progress, its report and a notice out."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from services.research.llm import SEAT, Asking, load_prompts
from services.research.materials import Manifest, read_manifest
from services.research.panel import Panel
from services.research.run_plan import Assignment, assign
from shared.api.jobs import (
    failed,
    finish,
    is_pending_job,
    read_arguments,
    refuse_if_halted,
    save_file,
)
from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.config.rules import ResearchRules
from shared.config.settings import Settings
from shared.core.errors import UserError
from shared.events.base import Output, to_json
from shared.events.jobs import JobFinished, JobRequested
from shared.events.notices import NoticeRequested
from shared.events.research import RESEARCH, Report, ResearchArguments
from shared.formats.text import capital, one_line
from shared.llm.job_model import JobModel, open_job_model
from shared.llm.results import Tokens
from shared.market.company_data import CompanyData, open_company_data
from shared.market.source import Market
from shared.views.card import card_view
from shared.views.model_spending import JobBudget
from shared.views.research_report import markdown, summary

RUNS_AT_ONCE = 4
_QUOTED_CHARS = 300
_USUAL_TOKENS = Tokens(3000, 500)  # For a guess at what a run can afford.


async def run(
    bus: Bus, settings: Settings, market: Market, consumer_config: ConsumerConfig | None = None
) -> None:
    async with open_company_data(settings, market, bus.clock) as data:
        handle = partial(_handle, settings, data)
        await consume(
            bus,
            Worker(RESEARCH, (JobRequested,), handle, concurrency=RUNS_AT_ONCE),
            consumer_config,
        )


async def _handle(
    settings: Settings, data: CompanyData, step: Step[JobRequested]
) -> Sequence[Output]:
    if not await is_pending_job(step, RESEARCH):
        return []
    inquiry = None
    try:
        inquiry = read_arguments(step.event, ResearchArguments)
        report = await _research(settings, data, step, inquiry)
    except UserError as error:
        finished = failed(step, str(error))
    else:
        finished = await asyncio.to_thread(_filed, step.event, report, settings.data_dir)
    return await finish(step, finished, _notice(finished, inquiry))


def _notice(finished: JobFinished, inquiry: ResearchArguments | None) -> NoticeRequested:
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
    settings: Settings, data: CompanyData, step: Step[JobRequested], inquiry: ResearchArguments
) -> Report:
    rules = settings.rules.research
    purse = JobBudget(rules.max_calls, rules.max_usd)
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


async def _assign(
    step: Step[JobRequested], inquiry: ResearchArguments, data_dir: Path
) -> Assignment:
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

"""The research worker: reads jobs, and writes progress, a report and a notice."""

import asyncio
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from services.research.data_sources import EvidenceStore
from services.research.desk_facts import Desk, NextEarnings
from services.research.library import Library
from services.research.llm import SEAT, ResearchLlm, load_prompts
from services.research.materials.intake import read_manifest
from services.research.materials.manifest import Manifest
from services.research.panel import IncompleteRun, run_panel
from services.research.run_context import Run
from services.research.run_plan import RunPlan, plan_run
from shared.api.jobs import failed, job_handler, read_arguments, refuse_if_halted, save_file
from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.config.rules import ResearchRules
from shared.config.settings import Settings
from shared.core.errors import UserError
from shared.events.base import Output, to_json
from shared.events.book import ReadMergedBook
from shared.events.jobs import JobFinished, JobRequested
from shared.events.notices import NoticeRequested
from shared.events.research import RESEARCH, Report, ResearchArguments
from shared.formats.text import capital, one_line
from shared.llm.job_model import open_job_model
from shared.llm.results import Tokens
from shared.market.company_data import CompanyData, open_company_data
from shared.market.source import Market
from shared.views.card import card_view
from shared.views.research_report import markdown, summary

MAX_CONCURRENT_RUNS = 4
_QUOTED_CHARS = 300
_TYPICAL_TOKENS = Tokens(3000, 500)  # For a guess at what a run can afford.


async def run(
    bus: Bus,
    settings: Settings,
    market: Market,
    next_earnings: NextEarnings,
    merged_book: ReadMergedBook,
    consumer_config: ConsumerConfig | None = None,
) -> None:
    async with open_company_data(settings, market, bus.clock) as data:
        desk = Desk(market, data.edgar, next_earnings, merged_book)
        handle = job_handler(RESEARCH, partial(_run_job, settings, data, desk))
        worker = Worker(RESEARCH, (JobRequested,), handle, concurrency=MAX_CONCURRENT_RUNS)
        await consume(bus, worker, consumer_config)


async def _run_job(
    settings: Settings, data: CompanyData, desk: Desk, step: Step[JobRequested]
) -> list[Output]:
    arguments = ResearchArguments(question="")  # For the notice, if the real ones cannot be read.
    try:
        arguments = read_arguments(step.event, ResearchArguments)
        report = await _research(settings, data, desk, step, arguments)
    except IncompleteRun as error:
        saved = await asyncio.to_thread(_save_report, step.event, error.report, settings.data_dir)
        kept = f". The answers that it did give are in {saved.file}" if saved.file else ""
        finished = failed(step, one_line(str(error), _QUOTED_CHARS) + kept)
    except UserError as error:
        finished = failed(step, str(error))
    else:
        finished = await asyncio.to_thread(_save_report, step.event, report, settings.data_dir)
    return [finished, _notice(finished, arguments)]


def _notice(finished: JobFinished, arguments: ResearchArguments) -> NoticeRequested:
    """Build the notice. A failure names its question, since several runs may be in progress."""
    title, text = "Research report", finished.summary
    if finished.failure:
        tickers = one_line(", ".join(arguments.tickers))
        title = f"Research{f' on {tickers}' if tickers else ''} could not be done"
        if question := one_line(arguments.question, _QUOTED_CHARS):
            text = f"You asked: {question}\n{capital(text)}"
        if arguments.signal_id:
            text += "\nPress Deep dive on the card to try again."
    return NoticeRequested(
        at=finished.at, topic=RESEARCH, title=title, text=text, signal_id=arguments.signal_id
    )


async def _research(
    settings: Settings,
    data: CompanyData,
    desk: Desk,
    step: Step[JobRequested],
    arguments: ResearchArguments,
) -> Report:
    rules, data_dir = settings.rules.research, settings.data_dir

    async def load_plan() -> RunPlan:
        await refuse_if_halted(step)
        manifest, card = Manifest(), None
        if arguments.intake:
            manifest = await asyncio.to_thread(read_manifest, data_dir, arguments.intake)
        if arguments.signal_id:
            card = card_view(await step.bus.trail(arguments.signal_id)).made
        return plan_run(arguments, manifest, card, step.now())

    async def read_limits() -> tuple[ResearchRules, float]:
        return rules, (await model.price()).usd(_TYPICAL_TOKENS)

    async with open_job_model(step, settings, SEAT, rules, load_prompts) as model:
        plan = await step.once("assignment", load_plan, RunPlan)
        # A resumed run plans with its recorded limits, though the budget enforces today's.
        limits, typical_usd = await step.once("terms", read_limits, tuple[ResearchRules, float])
        llm = ResearchLlm(model, limits, typical_usd)
        store = EvidenceStore(step, plan, data, Library(step, plan, data_dir))
        await store.open(desk)
        return await run_panel(Run(step, plan, llm, store), limits.rounds)


def _save_report(job: JobRequested, report: Report, data_dir: Path) -> JobFinished:
    """The event has the whole report, so a full disk loses only the file."""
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

"""The earnings worker: reads jobs and timers, and writes quarters, lessons and notices."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from services.earnings import decide, files, poll_filings, study_store
from services.earnings.llm import SEAT, StudyLlm, load_prompts
from services.earnings.study import StudyRun
from shared.api.halt_switch import read_halt
from shared.api.jobs import MAX_CAUSE_CHARS, failed, job_handler, read_arguments, refuse_if_halted
from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.bus.lease import with_lease
from shared.config.settings import Settings
from shared.core.errors import UserError
from shared.events.base import Output, Timer, to_json
from shared.events.book import ReadMergedBook
from shared.events.earnings_studies import (
    EARNINGS,
    AttributionDue,
    QuarterSkipped,
    StudyArguments,
    study_trail,
)
from shared.events.jobs import JobFinished, JobRequested
from shared.events.notices import NoticeRequested
from shared.formats.text import one_line
from shared.llm.job_model import NoModel, open_job_model
from shared.market.company_data import CompanyData, open_company_data
from shared.market.source import Market, NoData
from shared.trading.tickers import read_ticker
from shared.views.earnings_study import summary

MAX_CONCURRENT_RUNS = 4
COMPLETE = "ORCHESTRATOR_COMPLETE"
_TIMER_PREFIX = "attribution-"  # Marks a job that a timer started.
_RETRY_NOTE = "Its attribution is tried again, at least once a day."


async def run(
    bus: Bus,
    settings: Settings,
    market: Market,
    merged_book: ReadMergedBook,
    consumer_config: ConsumerConfig | None = None,
) -> None:
    lease_seconds = (consumer_config or ConsumerConfig()).lease
    async with open_company_data(settings, market, bus.clock) as data, asyncio.TaskGroup() as tasks:
        tasks.create_task(consume(bus, worker(settings, data, lease_seconds), consumer_config))
        tasks.create_task(consume(bus, files.worker(settings), consumer_config))
        tasks.create_task(poll_filings.run(bus, settings, data.edgar, merged_book, consumer_config))


def worker(settings: Settings, data: CompanyData, lease_seconds: float) -> Worker:
    async def run_job(step: Step[JobRequested]) -> Sequence[Output]:
        try:
            study = read_arguments(step.event, StudyArguments)
            study = replace(study, ticker=read_ticker(study.ticker))
        except UserError as error:
            return _with_notice(failed(step, str(error)))
        # The trail guard allows one prediction a quarter. The lease avoids paying for a second.
        work = partial(_on_job, settings, data, step, study)
        return await with_lease(step, study_trail(study.ticker), lease_seconds, work)

    async def handle(step: Step[Any]) -> Sequence[Output]:
        if isinstance(step.event, AttributionDue):
            return await _on_timer(settings, step)
        return await job_handler(EARNINGS, run_job)(step)

    return Worker(EARNINGS, (JobRequested, AttributionDue), handle, concurrency=MAX_CONCURRENT_RUNS)


async def _on_timer(settings: Settings, step: Step[AttributionDue]) -> Sequence[Output]:
    """Request an attribution job, and set the timer again in case that job fails."""
    release, now = step.event.release, step.now()
    if (await study_store.read_quarter(step.bus, release)).feedback:
        return []
    due = decide.attribution_time(release, settings.rules.earnings.attribute_after_days)
    again = Timer(AttributionDue(at=decide.next_retry(due, now), release=release))
    if await read_halt(step.bus):
        return [again]
    job_id = f"{_TIMER_PREFIX}{release.accession}-{step.event.at:%Y%m%dT%H%M%S}-{release.ticker}"
    study = StudyArguments(ticker=release.ticker, accession=release.accession)
    return [JobRequested(at=now, job_id=job_id, kind=EARNINGS, arguments=to_json(study)), again]


async def _on_job(
    settings: Settings, data: CompanyData, step: Step[JobRequested], study: StudyArguments
) -> Sequence[Output]:
    run = StudyRun(step, study, data, settings.rules.earnings)
    count_events = partial(study_store.count_events, step.bus, study.ticker)
    events_before = await step.once("begun", count_events, int)  # Survives a resume.
    stop_reason = await _run_study(settings, step, run)
    problems = await run.validate()
    cause = stop_reason or (f"Not complete. {'; '.join(problems)}" if problems else "")
    failure = one_line(cause, MAX_CAUSE_CHARS) or None
    result: dict[str, Any] = {"ticker": study.ticker, "problems": problems}
    if not failure:
        result["completion"] = f"{COMPLETE} {study.ticker}"
    is_timed = step.event.job_id.startswith(_TIMER_PREFIX)
    if is_timed and stop_reason:
        await _record_stop(step, study, one_line(stop_reason, MAX_CAUSE_CHARS))
    quarters = await study_store.read_quarters(step.bus, study.ticker)
    overview = summary(study.ticker, quarters) if quarters else f"{study.ticker} was not studied."
    if is_timed and failure:
        overview = f"{_RETRY_NOTE}\n{overview}"
    has_changed = await count_events() > events_before
    # A timer may fail day after day for one cause, and a live prediction has its own notice.
    notify = has_changed if is_timed else bool(failure) or (has_changed and not study.live)
    finished = JobFinished(
        at=step.now(),
        job_id=step.event.job_id,
        kind=EARNINGS,
        summary=f"{failure}\n{overview}" if failure else overview,
        result=result,
        failure=failure,
    )
    return _with_notice(finished) if notify else [finished]


async def _run_study(settings: Settings, step: Step[JobRequested], run: StudyRun) -> str | None:
    """Run the study, and return the reason if it stopped early."""
    rules = settings.rules.earnings
    try:
        await refuse_if_halted(step)
        await run.discover()
        async with open_job_model(step, settings, SEAT, rules, load_prompts) as model:
            await run.process_quarters(StudyLlm(model, rules.call_seconds))
    except NoModel as error:
        return f"Only the moves are measured. {error}"
    except (UserError, NoData) as error:
        return str(error)
    return None


async def _record_stop(step: Step[JobRequested], study: StudyArguments, cause: str) -> None:
    """Record on the quarter why a timer's job stopped, since no user is waiting for it."""
    for each in await study_store.read_quarters(step.bus, study.ticker):
        if each.release.accession == study.accession:
            skip = QuarterSkipped(at=step.now(), release=each.release, reason=cause)
            await study_store.write_once(step.bus, skip)


def _with_notice(finished: JobFinished) -> list[Output]:
    title = "Earnings study not complete" if finished.failure else "Earnings study"
    notice = NoticeRequested(at=finished.at, topic=EARNINGS, title=title, text=finished.summary)
    return [finished, notice]

"""Connects studies to the bus: a job or a timer in, and quarters, lessons and notices out."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from services.earnings import decide, files, poll_filings, study_store
from services.earnings.llm import SEAT, Asking, load_prompts
from services.earnings.study import Run
from shared.api.halt_switch import read_halt
from shared.api.jobs import (
    MAX_CAUSE_CHARS,
    failed,
    finish,
    is_pending_job,
    read_arguments,
    refuse_if_halted,
)
from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.config.settings import Settings
from shared.core.errors import UserError
from shared.events.base import Output, Timer, to_json
from shared.events.earnings_studies import EARNINGS, AttributionDue, QuarterSkipped, StudyArguments
from shared.events.jobs import JobFinished, JobRequested
from shared.events.notices import NoticeRequested
from shared.formats.text import one_line
from shared.llm.job_model import NoModel, open_job_model
from shared.market.company_data import CompanyData, open_company_data
from shared.market.source import Market
from shared.trading.tickers import read_ticker
from shared.views.earnings_study import summary
from shared.views.model_spending import JobBudget

RUNS_AT_ONCE = 4
COMPLETE = "ORCHESTRATOR_COMPLETE"
_ON_A_TIMER = "attribution-"  # How the id of a timer's job begins.
_TRIED_AGAIN = "Its attribution is tried again, at least once a day."


async def run(
    bus: Bus,
    settings: Settings,
    market: Market,
    read_book: poll_filings.ReadBook,
    consumer_config: ConsumerConfig | None = None,
) -> None:
    async with open_company_data(settings, market, bus.clock) as data, asyncio.TaskGroup() as tasks:
        tasks.create_task(consume(bus, worker(settings, data), consumer_config))
        tasks.create_task(consume(bus, files.worker(settings), consumer_config))
        tasks.create_task(poll_filings.run(bus, settings, data.edgar, read_book, consumer_config))


def worker(settings: Settings, data: CompanyData) -> Worker:
    # The trail keeps a quarter to one prediction. Taking turns saves paying for a second.
    turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def handle(step: Step[Any]) -> Sequence[Output]:
        if isinstance(step.event, AttributionDue):
            return await _on_timer(settings, step)
        if not await is_pending_job(step, EARNINGS):
            return []
        try:
            study = read_arguments(step.event, StudyArguments)
            study = replace(study, ticker=read_ticker(study.ticker))
        except UserError as error:
            return await _end(step, failed(step, str(error)))
        async with turns[study.ticker]:
            return await _on_job(settings, data, step, study)

    return Worker(EARNINGS, (JobRequested, AttributionDue), handle, concurrency=RUNS_AT_ONCE)


async def _on_timer(settings: Settings, step: Step[AttributionDue]) -> Sequence[Output]:
    """A job, which has a purse of its own, and the timer again in case that job fails."""
    release, now = step.event.release, step.now()
    if (quarter := await study_store.read_quarter(step.bus, release)) and quarter.feedback:
        return []
    due = decide.attribution_time(release, settings.rules.earnings.attribute_after_days)
    again = Timer(AttributionDue(at=decide.next_try(due, now), release=release))
    if await read_halt(step.bus):
        return [again]
    job_id = f"{_ON_A_TIMER}{release.accession}-{step.event.at:%Y%m%dT%H%M%S}-{release.ticker}"
    study = StudyArguments(ticker=release.ticker, accession=release.accession)
    return [JobRequested(at=now, job_id=job_id, kind=EARNINGS, arguments=to_json(study)), again]


async def _on_job(
    settings: Settings, data: CompanyData, step: Step[JobRequested], study: StudyArguments
) -> Sequence[Output]:
    run = Run(step, study, data, settings.rules.earnings)
    count_events = partial(study_store.count_events, step.bus, study.ticker)
    events_before = await step.once("begun", count_events, int)  # A resumed job keeps its news.
    stop = await _go(settings, step, run)
    problems = await run.validate()
    cause = stop or (f"Not complete. {'; '.join(problems)}" if problems else "")
    failure = one_line(cause, MAX_CAUSE_CHARS) or None
    result: dict[str, Any] = {"ticker": study.ticker, "problems": problems}
    if not failure:
        result["completion"] = f"{COMPLETE} {study.ticker}"
    is_timed = step.event.job_id.startswith(_ON_A_TIMER)
    if is_timed and stop:
        await _note_stop(step, study, one_line(stop, MAX_CAUSE_CHARS))
    quarters = await study_store.read_quarters(step.bus, study.ticker)
    standing = summary(study.ticker, quarters) if quarters else f"{study.ticker} was not studied."
    if is_timed and failure:
        standing = f"{_TRIED_AGAIN}\n{standing}"
    has_news = await count_events() > events_before
    # A timer may fail day after day for one cause, and a live prediction has its own notice.
    is_told = has_news if is_timed else bool(failure) or (has_news and not study.live)
    finished = JobFinished(
        at=step.now(),
        job_id=step.event.job_id,
        kind=EARNINGS,
        summary=f"{failure}\n{standing}" if failure else standing,
        result=result,
        failure=failure,
    )
    return await _end(step, finished, is_told=is_told)


async def _go(settings: Settings, step: Step[JobRequested], run: Run) -> str | None:
    """Take the run as far as it goes, and say what stopped it, if anything did."""
    rules = settings.rules.earnings
    purse = JobBudget(rules.max_calls, rules.max_usd)
    try:
        await refuse_if_halted(step)
        await run.discover()
        async with open_job_model(step, settings, SEAT, purse, load_prompts) as model:
            await run.go_through(Asking(model, rules.call_seconds))
    except NoModel as error:
        return f"Only the moves are measured. {error}"
    except UserError as error:
        return str(error)
    return None


async def _note_stop(step: Step[JobRequested], study: StudyArguments, cause: str) -> None:
    """Nobody waits on a timer's job, so what stopped it is kept with its quarter."""
    for each in await study_store.read_quarters(step.bus, study.ticker):
        if each.release.accession == study.accession:
            skip = QuarterSkipped(at=step.now(), release=each.release, reason=cause)
            await study_store.write_skip(step.bus, skip)


async def _end(
    step: Step[JobRequested], finished: JobFinished, *, is_told: bool = True
) -> Sequence[Output]:
    if not is_told:
        return await finish(step, finished)
    title = "Earnings study not complete" if finished.failure else "Earnings study"
    notice = NoticeRequested(at=finished.at, topic=EARNINGS, title=title, text=finished.summary)
    return await finish(step, finished, notice)

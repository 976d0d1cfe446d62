"""Routes that list, show and start research runs, and show earnings studies."""

import math
import re
import secrets
from collections.abc import Container, Mapping
from typing import get_args
from urllib.parse import quote

import msgspec
from aiohttp import web

from services.desk.inputs import new_caller
from services.desk.render import page, redirect
from services.desk.request_context import Site, page_number, trail_of
from shared.api.requests import read_field
from shared.api.research import start_deep_dive, start_research, start_study
from shared.core.errors import UserError
from shared.events.earnings_studies import EARNINGS, StudyArguments, study_trail
from shared.events.jobs import job_trail
from shared.events.research import MAX_QUESTION_CHARS, RESEARCH, Objective, ResearchArguments
from shared.render.plots import chart
from shared.store import queries
from shared.store.read_models import ReadModels
from shared.trading.tickers import normalize_ticker, read_ticker
from shared.views import earnings_study_table, research_report
from shared.views.earnings_study import headline, quarters_of
from shared.views.research_run_rows import PAGE_RUNS
from shared.views.research_runs import NO_WORKER, Run, lacks_a_worker, pause_notes, run_view
from shared.views.study_runs import StudyJob

OBJECTIVES = get_args(Objective)

routes = web.RouteTableDef()


@routes.get("/research")
async def runs(request: web.Request) -> web.Response:
    return await _runs_page(request, 200, typed={}, refusal=None)


@routes.post("/research")
async def ask(request: web.Request) -> web.Response:
    """A form that is sent twice starts one run. A refusal keeps what was typed."""
    bus, form = Site.of(request).bus, await request.post()
    try:
        inquiry = _read_inquiry(form)
        key = repr((form.get("nonce"), inquiry.objective, inquiry.question))
        started = await start_research(bus, new_caller(), inquiry, key)
    except UserError as error:
        typed = {name: str(form.get(name, ""))[:10_000] for name in ("question", "objective")}
        return await _runs_page(request, 422, typed, str(error))
    return redirect(f"/research/{started.job_id}")


@routes.post("/signals/{id}/research")
async def deep_dive(request: web.Request) -> web.Response:
    signal_id = (await trail_of(request))[0].subject
    started = await start_deep_dive(Site.of(request).bus, new_caller(), signal_id)
    return redirect(f"/research/{started.job_id}")


@routes.get("/research/{job_id}")
async def show_run(request: web.Request) -> web.Response:
    site, run = Site.of(request), await _run_of(request)
    obstacles = [] if run.state == "done" else await _obstacles(site)
    return page(
        request, "run", run=run, made=run.report, wording=research_report, obstacles=obstacles
    )


@routes.post("/research/{job_id}/retry")
async def retry(request: web.Request) -> web.Response:
    """Ask a failed run's question again. A second click finds the same new run."""
    run = await _run_of(request)
    if run.state != "failed":
        return redirect(f"/research/{run.job_id}")
    key = f"retry {run.job_id}"
    started = await start_research(Site.of(request).bus, new_caller(), run.inquiry, key)
    return redirect(f"/research/{started.job_id}")


@routes.get("/research/earnings/{ticker}")
async def show_study(request: web.Request) -> web.Response:
    site, ticker = Site.of(request), normalize_ticker(request.match_info["ticker"])
    quarters = quarters_of(await site.bus.trail(study_trail(ticker)))
    if not ((job := (await _study_jobs(site)).get(ticker)) or quarters):
        raise web.HTTPNotFound(reason="that ticker has no earnings study")
    return page(
        request,
        "study",
        ticker=ticker,
        quarters=quarters,
        job=job,
        obstacles=await _obstacles(site, EARNINGS) if job and job.state != "done" else [],
        chart=chart(quarters) if quarters else None,
        headline=headline,
        wording=earnings_study_table,
    )


@routes.post("/research/earnings")
async def study(request: web.Request) -> web.Response:
    """Start a study, or repeat one that failed. While a job is under way, no other starts."""
    site, form = Site.of(request), await request.post()
    ticker = read_ticker(read_field(form.get("ticker", ""), "the ticker", 30))
    last = (await _study_jobs(site)).get(ticker)
    if not last or last.state in ("done", "failed"):
        is_retry = last and last.state == "failed" and "retry" in form
        wanted = last.study if last and is_retry else StudyArguments(ticker=ticker)
        await start_study(site.bus, new_caller(), wanted, f"{ticker} {last and last.job_id}")
    return redirect(f"/research/earnings/{quote(ticker, safe='')}")


async def _study_jobs(site: Site) -> dict[str, StudyJob]:
    """Up to this moment, so that the page after a click has the job that the click started."""
    return await ReadModels(site.bus).read(queries.latest_study_jobs)


async def _run_of(request: web.Request) -> Run:
    job_id = request.match_info["job_id"]
    is_id = re.fullmatch(r"[\w.:-]{1,200}", job_id, re.ASCII)
    run = run_view(await Site.of(request).bus.trail(job_trail(job_id))) if is_id else None
    if run is None:
        raise web.HTTPNotFound(reason="no research run has that id")
    return run


async def _runs_page(
    request: web.Request, status: int, typed: Mapping[str, str], refusal: str | None
) -> web.Response:
    site, number = Site.of(request), page_number(request)
    rows, total = await site.live.read(queries.research_runs, number) or ([], 0)
    studies = await site.live.read(queries.earnings_studies)
    jobs = await site.live.read(queries.latest_study_jobs) or {}
    return page(
        request,
        "research",
        status,
        rows=rows,
        studies=studies,
        study_jobs=_listed_jobs(jobs, studied=studies or {}),
        headline=headline,
        wording=earnings_study_table,
        total=total,
        number=number,
        last=max(1, math.ceil(total / PAGE_RUNS)),
        obstacles=await _obstacles(site),
        objectives=OBJECTIVES,
        max_chars=MAX_QUESTION_CHARS,
        caps=site.rules.research,
        nonce=secrets.token_hex(8),
        typed=typed,
        refusal=refusal,
    )


def _listed_jobs(jobs: Mapping[str, StudyJob], studied: Container[str]) -> dict[str, StudyJob]:
    """A failure that found nothing, as with a mistyped ticker, is listed until the next study."""
    newest = next(reversed(list(jobs)), None)
    return {
        ticker: job
        for ticker, job in jobs.items()
        if job.state != "failed" or ticker in studied or ticker == newest
    }


async def _obstacles(site: Site, worker: str = RESEARCH) -> list[str]:
    """What would stop a job that started now."""
    health = await site.status_banner.refresh()
    no_model = site.no_research_model if worker == RESEARCH else None
    no_worker = NO_WORKER.replace(RESEARCH, worker) if lacks_a_worker(health, worker) else None
    return list(filter(None, [no_model, no_worker, *pause_notes(health)]))


def _read_inquiry(form: Mapping[str, object]) -> ResearchArguments:
    text = form.get("question", "")
    if isinstance(text, str):  # A browser counts a line break as one character, and sends two.
        text = text.replace("\r\n", "\n")
    if not (question := read_field(text, "the question", MAX_QUESTION_CHARS)):
        raise UserError("type a question to ask")
    if (objective := form.get("objective") or None) not in (None, *OBJECTIVES):
        raise UserError(f"the objective must be one of {', '.join(OBJECTIVES)}")
    return msgspec.convert({"question": question, "objective": objective}, ResearchArguments)

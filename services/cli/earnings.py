"""`earnings`: study a ticker's releases, and show predicted against actual moves."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from services.cli import jobs
from services.cli.arguments import Json
from services.cli.output import say, say_json, say_table, warn
from services.cli.process import me
from services.cli.wiring import Wiring, open_bus
from services.earnings import files
from shared.bus import Bus
from shared.config.llm import no_model, with_setting_names
from shared.config.settings import Settings, load_settings
from shared.core.errors import Outage, UserError
from shared.events.earnings_studies import ACCESSION_PATTERN, EARNINGS, StudyArguments, study_trail
from shared.events.jobs import JobFinished
from shared.formats.text import one_line
from shared.market.edgar.client import NOT_SET_UP, Edgar
from shared.trading.tickers import read_ticker
from shared.views import earnings_study_table as words
from shared.views.earnings_study import Quarter, headline, quarters_of, score
from shared.views.lessons import show_point, study_points


async def earnings(
    ticker: Annotated[str, typer.Argument(metavar="TICKER", help="A company that files 8-Ks.")],
    live: Annotated[
        bool, typer.Option("--live", help="Predict the newest release, and learn from it later.")
    ] = False,
    accession: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="Only the 8-K with this accession number.")
    ] = None,
    quarters_wanted: Annotated[
        int | None,
        typer.Option("--quarters", min=1, max=40, metavar="N", help="Default: from your rules."),
    ] = None,
    as_json: Json = False,
) -> None:
    study = parse_study(ticker, live, accession, quarters_wanted)
    settings = load_settings().checked(may_use_record=True)
    async with open_bus(settings) as bus:
        settings.checked()
        run_worker = partial(Wiring(bus, settings).run, EARNINGS)
        service = jobs.Service(EARNINGS, run_worker, _obstacle(settings, bus))
        await jobs.check_ready(bus, service)
        before = quarters_of(await bus.trail(study_trail(study.ticker)))
        finished = await jobs.run_job(bus, service, msgspec.to_builtins(study))
        quarters = quarters_of(await bus.trail(study_trail(study.ticker)))
        folder = await _save_files(bus, settings.data_dir, study.ticker) if quarters else None
    if as_json:
        say_json(_as_json(study.ticker, quarters, finished, folder))
    elif quarters:
        show(study.ticker, quarters, folder)
        if completion := finished.result.get("completion"):
            say("", completion)
    if finished.failure:
        if not _made_progress(finished.failure, before, quarters):
            raise UserError(with_setting_names(finished.failure))
        warn(with_setting_names(finished.failure))


def _made_progress(failure: str, before: Sequence[Quarter], after: Sequence[Quarter]) -> bool:
    """Without a model, a measured move counts. With one, only a new prediction or feedback."""
    if no_model("EARNINGS") in failure:
        return any(each.move for each in after)
    return _model_steps(after) > _model_steps(before)


def _model_steps(quarters: Sequence[Quarter]) -> int:
    return sum(bool(each.prediction) + bool(each.feedback) for each in quarters)


def parse_study(
    ticker: str, live: bool, accession: str | None, quarters: int | None
) -> StudyArguments:
    symbol = read_ticker(ticker)
    if accession is not None:  # EDGAR's own links leave the dashes out.
        accession = re.sub(r"\A(\d{10})(\d\d)(\d{6})\Z", r"\1-\2-\3", accession.strip())
        if not re.match(ACCESSION_PATTERN, accession):
            raise UserError(
                f"'{one_line(accession)}' is not an accession number, such as 0001045810-24-000262"
            )
    return StudyArguments(ticker=symbol, live=live, accession=accession, quarters=quarters, by=me())


def show(ticker: str, quarters: Sequence[Quarter], folder: Path | None) -> None:
    say(f"{ticker}: {headline(quarters)}", "")
    rows = [[str(cell) or "-" for cell in words.row(each)] for each in quarters]
    say_table([words.HEADINGS, *rows], heading=True, right=[2])
    scores = []
    for each in words.score_rows(quarters):
        scores.append(f"Hits in {each.title}: {each.reading}")
        scores += [f"  Model     {each.model}", f"  Baseline  {each.baseline}"]
    notes = [words.WARNING, *words.NOTES] if _model_steps(quarters) else words.NOTES
    for lines in (words.skips(quarters), scores, _lessons(quarters), notes):
        if lines:
            say("", *lines)
    if folder:
        say("", f"Saved in {folder}")


def _lessons(quarters: Sequence[Quarter]) -> list[str]:
    for each in reversed(quarters):
        if each.feedback and (points := study_points(each.feedback, "lessons")):
            lessons = [f"  {one_line(show_point(point), 2000)}" for _, point in points]
            return [f"The model's lessons from {words.row(each).day}:", *lessons]
    return []


def _obstacle(settings: Settings, bus: Bus) -> str | None:
    if settings.sec is None:
        return NOT_SET_UP
    if Edgar(settings, bus.clock).is_off:
        return "COMMITTEE_MARKET_DATA is off, so EDGAR is not used"
    return None


async def _save_files(bus: Bus, data_dir: Path, ticker: str) -> Path | None:
    """Write the files here, since their worker lags and may have ended with the job."""
    try:
        await files.project(bus, data_dir, ticker)
    except Outage as outage:
        warn(str(outage))
        return None
    return files.folder_of(data_dir, ticker)


def _as_json(
    ticker: str, quarters: Sequence[Quarter], finished: JobFinished, folder: Path | None
) -> dict[str, object]:
    return {
        "job_id": finished.job_id,
        "ticker": ticker,
        "summary": finished.summary,
        "failure": finished.failure,
        "completion": finished.result.get("completion"),
        "folder": str(folder) if folder else None,
        "quarters": quarters,
        "scores": {"live": score(quarters, live=True), "past": score(quarters, live=False)},
        "notes": [words.WARNING, *words.NOTES],
    }

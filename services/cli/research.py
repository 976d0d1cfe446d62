"""`research`: run a research job on a question and a folder of documents."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated, cast, get_args

import msgspec
import typer

from services.cli import jobs
from services.cli.arguments import Json
from services.cli.output import say, say_json, warn
from services.cli.process import me
from services.cli.wiring import Wiring, open_bus
from services.research.materials.intake import read_manifest, store_intake
from services.research.materials.manifest import Task
from shared.config.llm import with_setting_names
from shared.config.settings import load_settings
from shared.core.errors import UserError
from shared.events.jobs import JobFinished
from shared.events.research import RESEARCH, Objective, Report, ResearchArguments, Specialist
from shared.formats.text import counted, flattened
from shared.trading.tickers import read_ticker
from shared.views.research_report import plain_text


async def research(
    question: Annotated[
        str | None,
        typer.Argument(metavar="QUESTION", help="Optional if the intake's task.md has one."),
    ] = None,
    objective: Annotated[
        Objective | None,
        typer.Option(
            metavar="AIM",
            case_sensitive=False,
            help=f"One of {', '.join(get_args(Objective))}. Default: task.md's, or the question's.",
        ),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--intake", metavar="DIR", help="task.md, and PDF, text or CSV documents."),
    ] = None,
    ticker: Annotated[
        list[str] | None,
        typer.Option("--ticker", metavar="TICKER", help="Up to five. Default: from the question."),
    ] = None,
    constraint: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A requirement. May be repeated.")
    ] = None,
    non_goal: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="What to leave out. May be repeated.")
    ] = None,
    verify: Annotated[
        list[str] | None,
        typer.Option(metavar="AGENT", help="Verify its claims straight away. May be repeated."),
    ] = None,
    as_json: Json = False,
) -> None:
    if question is None and folder is None:
        raise typer.BadParameter("give a QUESTION, or an --intake whose task.md asks one")
    agents = cast(tuple[Specialist, ...], tuple(each.lower() for each in verify or ()))
    if not set(agents) <= set(get_args(Specialist)):
        raise typer.BadParameter(f"--verify takes {', '.join(get_args(Specialist))}")
    typed = ResearchArguments(
        question=question or "",
        objective=objective,
        tickers=tuple(ticker or ()),
        constraints=tuple(constraint or ()),
        non_goals=tuple(non_goal or ()),
        verify=agents,
    )
    settings = load_settings().checked(may_use_record=True)
    async with open_bus(settings) as bus:
        settings.checked()
        hint = settings.missing_model_hint("RESEARCH")
        obstacle = hint and with_setting_names(hint)
        service = jobs.Service(RESEARCH, partial(Wiring(bus, settings).run, RESEARCH), obstacle)
        await jobs.check_ready(bus, service)
        intake, task = _store_intake(folder, settings.data_dir) if folder else (None, Task())
        inquiry = inquiry_of(typed, task, intake)
        finished = await jobs.run_job(bus, service, msgspec.to_builtins(inquiry))
    _show(finished, settings.data_dir, as_json)
    if finished.failure:
        raise UserError(finished.failure)


def inquiry_of(typed: ResearchArguments, task: Task, intake: str | None) -> ResearchArguments:
    """A typed question or objective replaces the task's. Constraints and non-goals add up."""
    if not (question := flattened(typed.question) or flattened(task.question)):
        raise UserError('there is no question: type one, or put it under "Question" in task.md')
    fields = {
        "question": question,
        "objective": typed.objective or task.objective,
        "tickers": _distinct(map(read_ticker, " ".join(typed.tickers).replace(",", " ").split())),
        "constraints": _distinct([*typed.constraints, *task.constraints]),
        "non_goals": _distinct([*typed.non_goals, *task.non_goals]),
        "verify": _distinct(typed.verify),
        "intake": intake,
        "by": me(),
    }
    try:
        return msgspec.convert(fields, ResearchArguments)
    except msgspec.ValidationError as error:
        raise UserError(_limit_message(str(error))) from None


def _limit_message(fault: str) -> str:
    if not (found := re.search(r"<= (\d+) - at `\$\.(\w+)(\[)?", fault)):
        return fault
    limit, what = int(found[1]), found[2].replace("_", "-")
    if found[3] or what == "question":
        return (
            f"{'one of ' if found[3] else ''}the {what} is over the limit of {limit:,} characters"
        )
    return f"there are more {what} than the limit of {limit}"


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(flattened, texts))))


def _store_intake(folder: Path, data_dir: Path) -> tuple[str, Task]:
    intake = store_intake(folder, data_dir)
    manifest = read_manifest(data_dir, intake)
    task = manifest.task
    found = {
        "document": manifest.documents,
        "constraint": task.constraints,
        "non-goal": task.non_goals,
    }
    warn(f"intake {intake} has {', '.join(counted(len(v), noun) for noun, v in found.items())}")
    for each in manifest.unread:
        warn(f"not read: {each.name}: {each.cause}")
    return intake, task


def _show(finished: JobFinished, data_dir: Path, as_json: bool) -> None:
    path = str(data_dir / finished.file) if finished.file else None
    if as_json:
        job = {"job_id": finished.job_id, "summary": finished.summary, "failure": finished.failure}
        say_json(job | {"file": path, "report": finished.result or None})
    elif finished.result:
        report = msgspec.convert(finished.result, Report)
        say(*plain_text(report), *(["", f"Saved as {path}"] if path else []))

"""Arguments of the commands for research, grading and replay."""

from pathlib import Path
from typing import Annotated, get_args

import typer

from services.cli.arguments import Json, SignalId
from shared.events.research import Objective, Specialist


def brief(json: Json = False) -> None:
    """Write the morning briefing now."""
    from services.cli import briefing

    briefing.brief(json)


def research(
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
    intake: Annotated[
        Path | None, typer.Option(metavar="DIR", help="task.md, and PDF, text or CSV documents.")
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
    json: Json = False,
) -> None:
    """Ask a panel of specialists a question, and get a report with checked claims."""
    if question is None and intake is None:
        raise typer.BadParameter("give a QUESTION, or an --intake whose task.md asks one")
    agents = [each.lower() for each in verify or ()]
    if not set(agents) <= set(get_args(Specialist)):
        raise typer.BadParameter(f"--verify takes {', '.join(get_args(Specialist))}")
    from services.cli import research

    options = research.Options(
        question or "", objective, ticker or (), constraint or (), non_goal or (), agents
    )
    research.research(options, intake, json)


def earnings(
    ticker: Annotated[str, typer.Argument(metavar="TICKER", help="A company that files 8-Ks.")],
    live: Annotated[
        bool, typer.Option("--live", help="Predict the newest release, and learn from it later.")
    ] = False,
    accession: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="Only the 8-K with this accession number.")
    ] = None,
    quarters: Annotated[
        int | None, typer.Option(min=1, max=40, metavar="N", help="Default: from your rules.")
    ] = None,
    json: Json = False,
) -> None:
    """Study a company's earnings releases: predicted against actual, quarter by quarter."""
    from services.cli import earnings

    earnings.earnings(earnings.study_of(ticker, live, accession, quarters), json)


def grade(json: Json = False) -> None:
    """Grade every signal that has no final grade yet against later prices."""
    from services.cli import grading

    grading.grade(json)


def fill(
    signal_id: SignalId,
    entry: Annotated[
        float, typer.Option(metavar="PRICE", help="Your actual entry price, per share.")
    ],
    exit_price: Annotated[
        float | None,
        typer.Option("--exit", metavar="PRICE", help="Your exit price."),
    ] = None,
    quantity: Annotated[
        float, typer.Option(metavar="N", help="Contracts; negative if you sold first.")
    ] = 1,
    shares: Annotated[bool, typer.Option("--shares", help="The quantity is in shares.")] = False,
    json: Json = False,
) -> None:
    """Record your real fill and exit, which are shown separately from the grade."""
    from services.cli import grading

    grading.fill(signal_id, entry, exit_price, quantity, shares, json)


def scorecard(
    days: Annotated[
        int | None,
        typer.Option(min=1, max=36_500, metavar="N", help="Only the signals of the last N days."),
    ] = None,
    json: Json = False,
) -> None:
    """Compare you, the committee and the gates, on graded signals."""
    from services.cli import scorecard

    scorecard.show(days, json)


def whatif(
    rules: Annotated[Path, typer.Option(metavar="FILE", help="The rules to try.")],
    json: Json = False,
) -> None:
    """Replay history under other rules, and list the verdicts that flip. Writes nothing."""
    from services.cli import whatif

    whatif.show(rules, json)


def backtest(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="JSON Lines, or TradingView's alert log as CSV.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for logs and scorecard.")],
    rules: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: your own rules.")
    ] = None,
    models: Annotated[
        bool, typer.Option("--models", help="Use COMMITTEE_LLM, and pay for its calls.")
    ] = False,
    json: Json = False,
) -> None:
    """Run past alerts through the same workers, on a simulated clock. Posts nothing."""
    from services.cli import backtest

    backtest.run(file, out, rules, models, json)


COMMANDS = (brief, research, earnings, grade, fill, scorecard, whatif, backtest)

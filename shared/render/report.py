"""The scorecard as one HTML file that needs no network, script or other file."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple

from markupsafe import Markup

from shared.config.rules import Rules
from shared.render import plots
from shared.render.html import environment
from shared.render.report_rules import rule_rows
from shared.views.scorecard import Scorecard
from shared.views.scorecard_sections import WAYS, Line, Section

MAX_LISTED = 10


class Run(NamedTuple):
    """The results under one rules file, or the desk's own record."""

    name: str
    card: Scorecard
    ungraded: Mapping[str, int]  # The number of signals for each reason.
    rules: Rules | None  # None for the desk's record, whose rules may have changed at any time.
    failed_steps: int = 0


def report_html(
    title: str, facts: Mapping[str, str], runs: Sequence[Run], notes: Mapping[str, Sequence[str]]
) -> str:
    """`facts` say what was run, and `notes` list problems by kind. Several runs are compared."""
    rules = [run.rules for run in runs if run.rules]
    styles = (files("shared.render") / "static" / name for name in ("base.css", "report.css"))
    return (
        environment()
        .get_template("report.html")
        .render(
            title=title,
            facts=facts,
            runs=runs,
            is_backtest=bool(rules),
            rules=rule_rows(rules),
            compared=_compared(runs) if len(runs) > 1 else None,
            style=Markup("".join(path.read_text("utf-8") for path in styles)),
            notes=notes,
            MAX_LISTED=MAX_LISTED,
        )
    )


def _compared(runs: Sequence[Run]) -> tuple[list[plots.Series], list[Section]]:
    curves = [
        plots.series_of(run.card, "committee")._replace(style=f"run-{n}", name=run.name)
        for n, run in enumerate(runs)
    ]
    tables = [
        Section(WAYS[way], [Line(run.name, run.card.ways[way]) for run in runs])
        for way in ("committee", "every_card")
    ]
    return curves, tables

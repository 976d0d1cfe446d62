"""A scorecard as plain text: in columns for a terminal, and in sentences for a notice."""

from collections.abc import Sequence
from textwrap import wrap

from shared.formats.numbers import show_usd
from shared.formats.text import counted
from shared.views import real_dollars_text as real
from shared.views import scorecard_findings as findings
from shared.views import scorecard_options as options
from shared.views import scorecard_sections as sections
from shared.views import scorecard_strategies as strategies
from shared.views.option_grade_text import parts_of
from shared.views.scorecard import Scorecard
from shared.views.scorecard_headline import headline
from shared.views.scorecard_numbers import (
    show_count,
    show_drawdown,
    show_profit_factor,
    show_r,
    show_range,
    show_rate,
    show_rate_range,
)
from shared.views.scorecard_sections import Line, Section

_WIDTH = 80
_HEADING = (
    ("", "Made", "Hit", "", "", "Profit", "Worst"),
    ("Trades", "money", "target", "Mean", "Total", "factor", "drawdown"),
)
_COLUMN_WIDTHS = (11, 11, 11, 16, 11, 9, 10)
_OPTION_HEADING = ("Made money", "Total", "Direction", "Time", "Volatility", "Spread, fees")
_OPTION_WIDTHS = (13,) * len(_OPTION_HEADING)
_POSTED_STRATEGIES = 4
_MAX_POST_CHARS = 3900  # Before escaping. Discord would cut the closing caveats off at 4,096.


def scorecard_lines(
    card: Scorecard, if_ungraded: str | None = None, *, how_to_unfold: str | None = None
) -> list[str]:
    """`if_ungraded` replaces the advice on an empty scorecard, which is for a live desk.

    With `how_to_unfold`, the long tables show only their clear rows.
    """
    closing = _real_lines(card)
    if not card.graded:
        return [*_wrapped(if_ungraded or findings.nothing_graded(card)), card.about, *closing]

    lines = [strategies.QUESTION, *_wrapped(strategies.headline(card)), ""]
    lines += [findings.question(card), *_wrapped(headline(card)), ""]
    for finding in findings.findings(card):
        lines += wrap(finding, _WIDTH, initial_indent="- ", subsequent_indent="  ")
    lines += ["", *_wrapped(findings.coverage(card)), card.about, *_wrapped(findings.HOW_TO_READ)]

    for section in (strategies.table(card), sections.ways(card), *sections.sections(card)):
        shown = section
        if how_to_unfold and section.is_folded:
            shown = Section(f"{section.title}: {section.summary}", section.clear_lines)
        lines += ["", *section_lines(shown)]
    lines += ["", *_wrapped(how_to_unfold)] if how_to_unfold else []
    return [*lines, *_option_lines(card), *closing]


def section_lines(section: Section) -> list[str]:
    heading = map(_aligned, _HEADING) if section.lines else ()
    rows = (row for line in section.lines for row in _rows(line))
    notes = (line for note in section.notes for line in _wrapped(note, "  "))
    return [*_wrapped(section.title), *heading, *rows, *notes]


def scorecard_post(card: Scorecard, graded_this_week: int) -> str:
    """The answer and the main figures, with nothing that needs a fixed-width font."""
    if not card.graded:
        return "\n".join([*real.post_lines(card), findings.WHAT_A_RANGE_IS])
    delay = sections.delay(card)
    decisions = [*sections.overrides(card).lines, *delay.lines]
    gates = sections.gates(card).clear_lines
    listed = strategies.table(card).lines[:_POSTED_STRATEGIES]
    is_all = len(listed) == len(card.by_strategy)
    on_options = [options.QUESTION, *said] if (said := options.summary(card)) else []
    lists = {  # The first are the first to be left out of a post that is too long.
        "options": options.listing(card),
        "gates": _listing("Gates that stopped signals which clearly made or lost money", gates),
        "ways": _listing("Had you taken", sections.ways(card).lines),
        "yours": _listing("Your overrides and delays", [d for d in decisions if d.figure.trades]),
        "strategies": _listing(
            "Strategies" if is_all else f"The first {len(listed)} strategies", listed
        ),
    }

    def post() -> str:
        paragraphs = [
            [findings.question(card), headline(card)],
            [f"• {finding}" for finding in findings.findings(card)],
            [strategies.QUESTION, strategies.headline(card)],
            lists["strategies"],
            lists["ways"],
            lists["yours"],
            list(delay.notes) if card.delay.slip_r.count else [],
            lists["gates"],
            [*on_options, *lists["options"]],
            real.post_lines(card),
            [
                f"{findings.coverage(card)} New this week: {graded_this_week:,}.",
                f"{card.about} {findings.WHAT_A_RANGE_IS} The desk's Scorecard page has the rest.",
            ],
        ]
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)

    for name in lists:
        if len(post()) > _MAX_POST_CHARS:
            lists[name] = []
    return post()


def _rows(line: Line) -> list[str]:
    """The name and its reading, the figures, and their ranges: one row would be too wide."""
    figure, mean = line.figure, line.figure.mean_r
    if not figure.trades:
        return _wrapped(f"{line.name} (no trades)", "  ")
    rates = (figure.profitable_rate, figure.win_rate)
    values = (
        f"{figure.trades:,}",
        *(f"{rate.value:.0%}" for rate in rates),
        show_r(mean.value),
        show_r(figure.total_r, 1),
        show_profit_factor(figure),
        show_drawdown(figure),
    )
    blocks = counted(mean.blocks, "block") if mean.has_too_few_blocks else ""
    ranges = (blocks, *map(show_rate_range, rates), show_range(mean), "", "", "")
    return [
        *_wrapped(f"{line.name} ({line.reading})", "  "),
        *filter(None, map(_aligned, (values, ranges))),
        *_wrapped(line.note, "    "),
    ]


def _option_lines(card: Scorecard) -> list[str]:
    if not (summary := options.summary(card)):
        return []
    lines = ["", options.QUESTION, *_wrapped(" ".join(summary), "  ")]
    if rows := options.rows(card):
        lines.append(_aligned(_OPTION_HEADING, _OPTION_WIDTHS))
    for name, totals in rows:
        dollars = [totals.total_usd, *(usd for _, usd in parts_of(totals))]
        cells = (f"{totals.profitable:,} of {totals.trades:,}", *map(show_usd, dollars))
        lines += [f"  {name} ({options.show_basis(totals)})", _aligned(cells, _OPTION_WIDTHS)]
    return lines + _wrapped(options.HOW_TO_READ if rows else "", "  ")


def _real_lines(card: Scorecard) -> list[str]:
    if not (summary := real.summary(card)):
        return []
    lines = ["", real.TITLE, *(line for each in summary for line in _wrapped(each, "  "))]
    if habits := real.habit_lines(card):
        lines += ["", real.HABITS_TITLE]
    for habit in habits:
        lines += _wrapped(f"{habit.name}: {habit.finding}", "  ")
        lines += _wrapped(habit.definition, "    ")
    return lines


def _aligned(cells: Sequence[str], widths: Sequence[int] = _COLUMN_WIDTHS) -> str:
    columns = zip(cells, widths, strict=True)
    return "".join(f" {cell}".rjust(width) for cell, width in columns).rstrip()


def _wrapped(text: str, indent: str = "") -> list[str]:
    return wrap(text, _WIDTH, initial_indent=indent, subsequent_indent=indent)


def _listing(title: str, lines: Sequence[Line]) -> list[str]:
    return [f"{title}:", *map(_sentence, lines)] if lines else []


def _sentence(line: Line) -> str:
    figure = line.figure
    if not figure.trades:
        return f"• {line.name} — no trades yet."
    span = f" ({show_range(figure.mean_r)})" if figure.mean_r.low is not None else ""
    return (
        f"• {line.name} — {line.reading}. {show_count(figure.mean_r)}, "
        f"mean {show_r(figure.mean_r.value)}{span}, "
        f"{show_rate(figure.profitable_rate)} made money. {line.note}"
    ).rstrip()

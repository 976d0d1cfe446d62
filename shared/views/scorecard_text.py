"""A scorecard as plain text: in columns for a terminal, and in sentences for a notice."""

from collections.abc import Sequence
from textwrap import wrap

from shared.formats.text import counted
from shared.views import scorecard_sections as words
from shared.views.scorecard import Scorecard
from shared.views.scorecard_headline import headline
from shared.views.scorecard_sections import Line, show_r, show_range, show_rate, show_rate_range

_WIDTH = 80
_HEADING = ("", "Trades", "Win rate", "Mean", "Total")
_ALIGNMENT = "<>>>>"


def scorecard_lines(card: Scorecard, if_ungraded: str | None = None) -> list[str]:
    """`if_ungraded` replaces the advice on an empty scorecard, which is for a live desk."""
    fills = words.real_fills(card)
    closing = ["", "Your real fills", *_wrapped(fills, "  ")] if fills else []
    if not card.graded:
        return [*_wrapped(if_ungraded or words.nothing_graded(card)), card.about, *closing]

    lines = [words.QUESTION, *_wrapped(headline(card)), ""]
    for finding in words.findings(card):
        lines += wrap(finding, _WIDTH, initial_indent="- ", subsequent_indent="  ")
    lines += ["", *_wrapped(words.coverage(card)), card.about, *_wrapped(words.HOW_TO_READ)]

    sections = [words.ways(card), *words.sections(card)]
    tables = [[row for line in section.lines for row in _rows(line)] for section in sections]
    rows = [_HEADING, *(row for table in tables for row in table)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for section, table in zip(sections, tables, strict=True):
        lines += ["", section.title, *(_aligned(row, widths) for row in (_HEADING, *table))]
        lines += [line for note in section.notes for line in _wrapped(note, "  ")]
    return lines + closing


def scorecard_post(card: Scorecard, graded_this_week: int) -> str:
    """The answer and the main figures, with nothing that needs a fixed-width font."""
    delay = words.delay(card)
    decisions = [*words.overrides(card).lines, *delay.lines]
    gates = [line for line in words.gates(card).lines if line.is_good is not None]
    fills = words.real_fills(card)
    paragraphs = [
        [words.QUESTION, headline(card)],
        [f"• {finding}" for finding in words.findings(card)],
        _listing("Had you taken", words.ways(card).lines),
        _listing("Your overrides and delays", [line for line in decisions if line.figure.trades]),
        list(delay.notes) if card.delay.slip_r.count else [],
        _listing("Gates that stopped signals which clearly made or lost money", gates),
        [f"Your real fills: {fills}"] if fills else [],
        [
            f"{words.coverage(card)} New this week: {graded_this_week:,}.",
            f"{card.about} {words.WHAT_A_RANGE_IS} The desk's Scorecard page has the rest.",
        ],
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _rows(line: Line) -> list[tuple[str, ...]]:
    """The figures, with their verdict and ranges on a second row: one row would be too wide."""
    name, figure = f"  {line.name}", line.figure
    rate, mean = figure.win_rate, figure.mean_r
    if not figure.trades:
        return [(name, "0", "", "", "")]
    total = show_r(figure.total_r, 1)
    blocks = counted(mean.blocks, "block") if mean.has_too_few_blocks else ""
    return [
        (name, f"{figure.trades:,}", f"{rate.value:.0%}", show_r(mean.value), total),
        (f"    {line.reading}", blocks, show_rate_range(rate), show_range(mean), ""),
    ]


def _aligned(cells: Sequence[str], widths: Sequence[int]) -> str:
    columns = zip(cells, _ALIGNMENT, widths, strict=True)
    return "  ".join(f"{cell:{side}{width}}" for cell, side, width in columns).rstrip()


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
        f"• {line.name} — {line.reading}. {words.show_count(figure.mean_r)}, "
        f"mean {show_r(figure.mean_r.value)}{span}, won {show_rate(figure.win_rate)}."
    )

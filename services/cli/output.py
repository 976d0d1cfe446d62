"""Prints text, tables, JSON and logs, with terminal control characters replaced."""

import io
import logging
import shutil
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import zip_longest

import msgspec

from shared.core.log import log
from shared.formats.text import printable

_MIN_TEXT_WIDTH = 14
_GAP = "  "


def configure_logging(log_level: int = logging.ERROR) -> None:
    """Send the log to stderr. Tracebacks show no variables, which can hold secrets."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    log.configure_with(partial(_configure_structlog, log_level))


def _configure_structlog(log_level: int) -> None:
    import structlog

    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="%Y-%m-%d %H:%M:%S", utc=False),
            structlog.processors.format_exc_info,
            _sanitize,
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(),
                pad_event_to=0,
                exception_formatter=structlog.dev.plain_traceback,
            ),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(log_level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )


def _sanitize(_logger: object, _method: str, record: Mapping[str, object]) -> dict[str, object]:
    return {key: printable(v) if isinstance(v, str) else v for key, v in record.items()}


def say(*lines: str) -> None:
    sys.stdout.write("".join(printable(line) + "\n" for line in lines))
    sys.stdout.flush()


def say_wrapped(*lines: str) -> None:
    """On a terminal, wrap long lines with a hanging indent, never inside a word."""
    say(*(map(_wrapped, lines) if sys.stdout.isatty() else lines))


def _wrapped(line: str) -> str:
    return textwrap.fill(
        line,
        shutil.get_terminal_size().columns,
        subsequent_indent=" " * (len(line) - len(line.lstrip()) + 2),
        break_long_words=False,
        break_on_hyphens=False,
    )


def warn(text: str) -> None:
    print(f"committee: {printable(text)}", file=sys.stderr)


def say_json(value: object, indent: int = 0) -> None:
    """UTF-8 whatever the locale, and one line unless it is indented."""
    text = msgspec.json.encode(value)
    sys.stdout.buffer.write((msgspec.json.format(text, indent=indent) if indent else text) + b"\n")
    sys.stdout.buffer.flush()


def say_result(as_json: bool, value: object, *lines: str, wrap: bool = False) -> None:
    """Print a command's result: the value with `--json`, and otherwise the lines."""
    if as_json:
        say_json(value)
    else:
        (say_wrapped if wrap else say)(*lines)


def say_table(
    rows: Iterable[Sequence[str]], *, heading: bool = False, right: Sequence[int] = ()
) -> None:
    """Aligned columns. Sentences wrap on a terminal, but an id or a figure is never broken.

    Not rich's table, which takes 10 seconds over 25,000 rows.
    """
    from rich.cells import cell_len

    cells = [[printable(cell).expandtabs() for cell in row] for row in rows]
    columns = [
        [line for cell in each for line in cell.split("\n")] for each in zip(*cells, strict=True)
    ]
    widths = [max(map(cell_len, column)) for column in columns]
    if on_terminal := sys.stdout.isatty():
        _shrink(widths, [i for i, column in enumerate(columns) if any(" " in c for c in column)])

    def padded(text: str, index: int) -> str:
        padding = " " * (widths[index] - cell_len(text))
        return padding + text if index in right else text + padding

    lines = []
    for number, row in enumerate(cells):
        for parts in zip_longest(*map(_wrap_cell, row, widths), fillvalue=""):
            line = _GAP.join(map(padded, parts, range(len(parts)))).rstrip()
            lines.append(
                f"\x1b[1m{line}\x1b[0m" if heading and on_terminal and not number else line
            )
    print("\n".join(lines), flush=True)


def _shrink(widths: list[int], prose: list[int]) -> None:
    """Narrow the widest text column until the table fits, or all are at the minimum."""
    excess = sum(widths) + len(_GAP) * (len(widths) - 1) - shutil.get_terminal_size().columns
    for _ in range(excess if prose else 0):
        widest = max(prose, key=widths.__getitem__)
        widths[widest] -= widths[widest] > _MIN_TEXT_WIDTH


def _wrap_cell(cell: str, width: int) -> list[str]:
    if len(cell) <= width and "\n" not in cell:
        return [cell]
    wrap = partial(textwrap.wrap, width=width, break_on_hyphens=False)
    return [part for line in cell.split("\n") for part in wrap(line) or [""]]

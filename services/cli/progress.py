"""A job's progress, on stderr: a row for each part on a terminal, and plain lines elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from shared.events.jobs import JobProgressed
from shared.formats.text import one_line

Show = Callable[[JobProgressed], None]


@contextmanager
def showing_progress() -> Iterator[Show]:
    if not sys.stderr.isatty():
        yield lambda news: print(_line(news), file=sys.stderr, flush=True)
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False)
    rows: dict[str, TaskID] = {}
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as board:

        def show(news: JobProgressed) -> None:
            if news.part not in rows:
                rows[news.part] = board.add_task("", total=1)
            board.update(
                rows[news.part], description=_line(news), completed=news.stage != "started"
            )

        yield show


def _line(news: JobProgressed) -> str:
    return one_line(f"{news.part}: {news.stage}{f' ({news.note})' if news.note else ''}", 300)

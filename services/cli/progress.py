"""Shows a job's progress on stderr: live rows on a terminal, and plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from shared.events.jobs import JobProgressed
from shared.formats.text import one_line

Show = Callable[[JobProgressed], None]
Count = Callable[[str, int, int], None]  # Takes the stage, how many are done, and of how many.

LINE_SECONDS = 10


@contextmanager
def showing_progress() -> Iterator[Show]:
    if not sys.stderr.isatty():
        yield lambda event: print(_line(event), file=sys.stderr, flush=True)
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False)
    rows: dict[str, TaskID] = {}
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:

        def show(event: JobProgressed) -> None:
            if event.part not in rows:
                rows[event.part] = progress.add_task("", total=1)
            progress.update(
                rows[event.part], description=_line(event), completed=event.stage != "started"
            )

        yield show


@contextmanager
def showing_count() -> Iterator[Count]:
    """A bar on a terminal. Elsewhere, a line every few seconds, so a short run prints none."""
    if not sys.stderr.isatty():
        printed_at = time.monotonic()

        def print_line(stage: str, done: int, total: int) -> None:
            nonlocal printed_at
            if time.monotonic() - printed_at >= LINE_SECONDS:
                printed_at = time.monotonic()
                print(f"{one_line(stage)}: {done:,} of {total:,}", file=sys.stderr, flush=True)

        yield print_line
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        row = bar.add_task("", total=None)
        yield lambda stage, done, total: bar.update(
            row, description=one_line(stage), completed=done, total=total
        )


def _line(event: JobProgressed) -> str:
    return one_line(f"{event.part}: {event.stage}{f' ({event.note})' if event.note else ''}", 300)

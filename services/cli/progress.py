"""Shows a job's progress on stderr: live rows on a terminal, and plain lines elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from shared.events.jobs import JobProgressed
from shared.formats.text import one_line

Show = Callable[[JobProgressed], None]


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


def _line(event: JobProgressed) -> str:
    return one_line(f"{event.part}: {event.stage}{f' ({event.note})' if event.note else ''}", 300)

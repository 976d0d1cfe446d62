"""The state of a research run, from its trail."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import reduce
from typing import Literal, TypeVar

import msgspec

from shared.events.base import Event
from shared.events.bus_events import EntryDeadLettered
from shared.events.jobs import JobFinished, JobProgressed, JobRequested
from shared.events.research import RESEARCH, Report, ResearchArguments
from shared.formats.times import show_time
from shared.views.health import Health

T = TypeVar("T")


NO_WORKER = (
    "No research worker is running, so runs wait. "
    "Start one with `committee run research`, or all the workers with `committee up`."
)


@dataclass(frozen=True)
class Run:
    job_id: str
    asked_at: datetime
    inquiry: ResearchArguments
    parts: dict[str, JobProgressed] = field(default_factory=dict)  # The latest event of each.
    finished: JobFinished | None = None
    dead_letter: EntryDeadLettered | None = None

    @property
    def failure(self) -> str | None:
        if self.finished:
            return self.finished.failure
        return self.dead_letter.error if self.dead_letter else None

    @property
    def state(self) -> Literal["waiting", "running", "done", "failed"]:
        if self.failure is not None:
            return "failed"
        return "done" if self.finished else "running" if self.parts else "waiting"

    @property
    def is_over(self) -> bool:
        return self.state in ("done", "failed")

    @property
    def report(self) -> Report | None:
        return _read(self.finished.result, Report) if self.finished else None


def run_view(trail: Iterable[Event]) -> Run | None:
    """None unless it is the trail of a research job."""
    return reduce(evolve, trail, None)


def evolve(run: Run | None, event: Event) -> Run | None:
    if run is None:
        if not (isinstance(event, JobRequested) and event.kind == RESEARCH):
            return None
        inquiry = _read(event.arguments, ResearchArguments) or ResearchArguments(
            question="An unreadable request"
        )
        return Run(event.job_id, event.at, inquiry)
    match event:
        case JobProgressed():  # After a dead letter, this shows that it was retried.
            return replace(run, parts=run.parts | {event.part: event}, dead_letter=None)
        case JobFinished():
            return replace(run, finished=event)
        case EntryDeadLettered() if event.worker == RESEARCH:
            return replace(run, dead_letter=event)
    return run


def lacks_a_worker(health: Health, name: str = RESEARCH) -> bool:
    is_running = any(each.name == name and each.is_running for each in health.workers)
    return not (is_running or health.redis_outage)


def pause_notes(health: Health) -> list[str]:
    return [
        f"Calls to {provider} models are paused until {show_time(pause.until)}: {pause.cause}. "
        "A run that needs them fails until then, unless you restart with a new key."
        for provider, pause in health.model_pauses.items()
        if health.at < pause.until
    ]


def _read(value: object, kind: type[T]) -> T | None:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        return None

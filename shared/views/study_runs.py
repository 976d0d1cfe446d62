"""The state of a job that studies a ticker's earnings, from its trail."""

from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec

from shared.events.base import Event
from shared.events.bus_events import EntryDeadLettered
from shared.events.earnings_studies import EARNINGS, StudyArguments
from shared.events.jobs import JobFinished, JobProgressed, JobRequested


@dataclass(frozen=True)
class StudyJob:
    job_id: str
    study: StudyArguments
    state: str = "waiting"  # Or `running`, `done` or `failed`.
    failure: str | None = None


def evolve(job: StudyJob | None, event: Event) -> StudyJob | None:
    if job is None:
        if isinstance(event, JobRequested) and event.kind == EARNINGS:
            with suppress(msgspec.ValidationError):
                return StudyJob(event.job_id, msgspec.convert(event.arguments, StudyArguments))
        return None
    match event:
        case JobProgressed() if job.state != "done":
            return replace(job, state="running", failure=None)
        case JobFinished():
            return replace(job, state="failed" if event.failure else "done", failure=event.failure)
        case EntryDeadLettered() if event.worker == EARNINGS:
            return replace(job, state="failed", failure=event.error)
    return job

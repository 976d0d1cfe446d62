"""Long jobs: requesting one, running it in a worker, and finding out how it ended."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

from shared.api.halt_switch import read_halt
from shared.bus import Bus, Step, Transaction
from shared.core.errors import UserError
from shared.core.files import write_atomically
from shared.events.base import Output
from shared.events.bus_events import (
    DEAD_LETTERS_TRAIL,
    DeadLetterClosed,
    DeadLetterEvent,
    EntryDeadLettered,
)
from shared.events.jobs import JobFinished, JobProgressed, JobRequested, Stage, job_trail
from shared.formats.text import one_line
from shared.views.dead_letters import open_dead_letters

T = TypeVar("T")
Handler = Callable[[Step[JobRequested]], Awaitable[Sequence[Output]]]

MAX_CAUSE_CHARS = 400
JobEnd = JobFinished | EntryDeadLettered


async def request_job(bus: Bus, kind: str, arguments: dict[str, Any]) -> tuple[str, bool]:
    """The job's id, and whether it is new. The same arguments rejoin a job that has not ended."""
    encoded = msgspec.json.encode(arguments | {"by": None}, order="sorted")
    for number in count(1):
        job_id = f"{kind}-{hashlib.sha256(encoded).hexdigest()[:10]}-{number}"
        request = JobRequested(at=bus.clock(), job_id=job_id, kind=kind, arguments=arguments)
        is_new = await bus.commit([request], guards={request.subject: 0})
        if is_new or not await read_job_end(bus, job_id, kind):
            break
    return job_id, bool(is_new)


async def read_job_end(bus: Bus, job_id: str, group: str) -> JobEnd | None:
    """A dead letter ends a job too, unless it was retried."""
    subject = job_trail(job_id)
    for event in await bus.trail(subject):
        if isinstance(event, JobFinished):
            return event
    letters = [
        each
        for each in await bus.trail(DEAD_LETTERS_TRAIL)
        if isinstance(each, DeadLetterEvent) and each.worker == group
        if not isinstance(each, DeadLetterClosed) or each.retried
    ]
    for letter in open_dead_letters(letters):
        entry = await bus.entry(letter.source, letter.entry_id)
        if entry and entry.subject == subject.encode():
            return letter
    return None


def job_handler(kind: str, run: Handler) -> Handler:
    """A handler that runs each unfinished job of that kind, and commits only its first result."""

    async def handle(step: Step[JobRequested]) -> Sequence[Output]:
        if step.event.kind != kind or await is_finished(step.bus, step.event.job_id):
            return []
        outputs = await run(step)
        # Read through the step only now, since the job's own progress would break the guard.
        return [] if await is_finished(step, step.event.job_id) else outputs

    return handle


def read_arguments(job: JobRequested, kind: type[T]) -> T:
    try:
        return msgspec.convert(job.arguments, kind)
    except msgspec.ValidationError as error:
        raise UserError(f"the request cannot be read: {error}") from None


async def refuse_if_halted(step: Step[JobRequested]) -> None:
    if await read_halt(step.bus):
        raise UserError("the desk is halted")


def failed(step: Step[JobRequested], cause: str) -> JobFinished:
    """The final event of a job that failed."""
    job, cause = step.event, one_line(cause, MAX_CAUSE_CHARS)
    return JobFinished(
        at=step.now(), job_id=job.job_id, kind=job.kind, summary=cause, failure=cause
    )


def save_file(job: JobRequested, data_dir: Path, suffix: str, text: str) -> str:
    """Write the job's report, and return its path within the data folder. Raises OSError."""
    file = f"{job.kind}/{quote(job.job_id, safe='')}{suffix}"
    (data_dir / job.kind).mkdir(parents=True, exist_ok=True)
    write_atomically(data_dir / file, text.encode())
    return file


async def report_progress(
    step: Step[JobRequested], part: str, stage: Stage, note: str = ""
) -> None:
    """Committed immediately, and only once, however often the job is resumed."""
    job = step.event
    progress = JobProgressed(
        at=step.now(), job_id=job.job_id, kind=job.kind, part=part, stage=stage, note=note
    )
    await step.bus.commit([progress], guards={progress.trails[-1]: 0})


async def is_finished(reader: Bus | Transaction, job_id: str) -> bool:
    return any(isinstance(each, JobFinished) for each in await reader.trail(job_trail(job_id)))

"""Helpers for the workers that run long jobs: reading a request, progress and the result."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import msgspec

from shared.api.halt_switch import read_halt
from shared.bus import Bus, Step, Transaction
from shared.core.errors import UserError
from shared.core.files import write_atomically
from shared.events.base import Output
from shared.events.jobs import JobFinished, JobProgressed, JobRequested, Stage, job_trail
from shared.formats.text import one_line

T = TypeVar("T")
Handler = Callable[[Step[JobRequested]], Awaitable[Sequence[Output]]]

MAX_CAUSE_CHARS = 400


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

"""Requesting a long job, and finding out how it ended."""

import hashlib
from itertools import count
from typing import Any

import msgspec

from shared.bus import Bus
from shared.events.bus_events import (
    DEAD_LETTERS_TRAIL,
    DeadLetterClosed,
    DeadLetterEvent,
    EntryDeadLettered,
)
from shared.events.jobs import JobFinished, JobRequested, job_trail
from shared.views.dead_letters import open_dead_letters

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

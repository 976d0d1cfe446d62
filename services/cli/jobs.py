"""Asking for a long job and seeing it to its end, whether or not its worker is running."""

import asyncio
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import msgspec

from services.cli.output import warn
from services.cli.process import Work, stop_signals
from services.cli.progress import Show, showing_progress
from shared.api.halt_switch import read_halt
from shared.bus import Bus, ConsumerConfig
from shared.bus.consumer import hosts_running
from shared.core.errors import UserError
from shared.events.base import Event
from shared.events.bus_events import (
    DEAD_LETTERS_TRAIL,
    DeadLetterClosed,
    DeadLetterEvent,
    EntryDeadLettered,
)
from shared.events.jobs import JobFinished, JobProgressed, JobRequested, job_trail
from shared.views.dead_letters import dead_letter_id, open_dead_letters
from shared.views.halt import show_halt

Ending = JobFinished | EntryDeadLettered

ONE_OFF_CONFIG = ConsumerConfig(is_one_off=True, grace=1)
GLANCE_SECONDS = 0.1

_TO_RESUME = "Run the same command to rejoin it; no recorded answer is paid for twice"


@dataclass(frozen=True)
class Service:
    """Whatever does one kind of job."""

    kind: str  # Also the name of its worker and its group.
    run: Callable[[ConsumerConfig], Work]  # That worker, for this process.
    unfit: str | None = None  # Why it cannot run in this process.


async def check_ready(bus: Bus, service: Service) -> None:
    """A worker that is running has settings of its own, and answers for itself."""
    if halt := await read_halt(bus):
        raise UserError(f"the desk was halted {show_halt(halt)}: `committee resume`, and ask again")
    if service.unfit and not await hosts_running(bus, service.kind):
        raise UserError(service.unfit)


async def run_with_retries(bus: Bus, service: Service, arguments: dict[str, Any]) -> JobFinished:
    """Raises UserError if the wait ends before the job does."""
    with _noting_a_stop() as stop:
        job_id, is_new = await ask(bus, service.kind, arguments)
        warn(f"started {job_id}. If you stop, it is kept" if is_new else f"rejoined {job_id}")
        with showing_progress() as show:
            ending = await _follow(bus, service, job_id, show, stop)
    if isinstance(ending, EntryDeadLettered):
        retry = f"`committee dead --retry {dead_letter_id(ending)}` resumes it"
        raise UserError(f"the worker gave up on {job_id}: {ending.error}. {retry}")
    return ending


async def ask(bus: Bus, kind: str, arguments: dict[str, Any]) -> tuple[str, bool]:
    """The job's id, and whether it is new. Ids count up from what is asked, whoever asks it."""
    asked = msgspec.json.encode(arguments | {"by": None}, order="sorted")
    for number in count(1):
        job_id = f"{kind}-{hashlib.sha256(asked).hexdigest()[:10]}-{number}"
        request = JobRequested(at=bus.clock(), job_id=job_id, kind=kind, arguments=arguments)
        is_new = await bus.commit([request], guards={request.subject: 0})
        if is_new or not await _ending(bus, job_id, kind):
            break
    return job_id, bool(is_new)


async def _follow(
    bus: Bus, service: Service, job_id: str, show: Show, stop: asyncio.Event
) -> Ending:
    subject, seen, shown = job_trail(job_id), 0, 0
    guest: asyncio.Task[None] | None = None
    try:
        while True:
            trails = await bus.trails([subject, DEAD_LETTERS_TRAIL], last=1)
            if (length := sum(each.length for each in trails.values())) > seen:
                seen, ending = length, await _ending(bus, job_id, service.kind)
                news = [e for e in await bus.trail(subject) if isinstance(e, JobProgressed)]
                for each in news[shown:]:
                    show(each)
                if ending:
                    return ending
                shown = len(news)
            if stop.is_set():
                raise UserError(f"stopped waiting, and {job_id} is kept. {_TO_RESUME}")
            if guest and guest.done():
                guest.result()  # A worker ends only by an error.
            if not guest and not await hosts_running(bus, service.kind):
                if service.unfit:
                    raise UserError(f"its worker stopped, and {job_id} is kept. {service.unfit}")
                warn(
                    f"no {service.kind} worker is running, so this command stands in for one, "
                    "for this job alone. `status` cannot see it"
                )
                guest = asyncio.create_task(service.run(_guest_for(service.kind, job_id)))
            await asyncio.sleep(GLANCE_SECONDS)
    finally:
        if guest:
            guest.cancel()
            await asyncio.wait([guest])


def _guest_for(kind: str, job_id: str) -> ConsumerConfig:
    """Another job would spend money unasked, and be cut off when this one ends."""

    def is_another_job(event: Event) -> bool:
        return isinstance(event, JobRequested) and event.kind == kind and event.job_id != job_id

    return replace(ONE_OFF_CONFIG, should_skip=is_another_job)


async def _ending(bus: Bus, job_id: str, group: str) -> Ending | None:
    """A dead letter ends a job too, unless it was given back to its worker."""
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


@contextmanager
def _noting_a_stop() -> Iterator[asyncio.Event]:
    loop, stop, stops = asyncio.get_running_loop(), asyncio.Event(), stop_signals()
    for each in stops:
        loop.add_signal_handler(each, stop.set)
    try:
        yield stop
    finally:
        for each in stops:
            loop.remove_signal_handler(each)

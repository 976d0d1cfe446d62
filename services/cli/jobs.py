"""Requests a long job and waits for it. Runs its worker here if none is running."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from services.cli.output import warn
from services.cli.process import Work, stop_signals
from services.cli.progress import Show, showing_progress
from shared.api.halt_switch import read_halt
from shared.api.jobs import JobEnd, read_job_end, request_job
from shared.bus import Bus, ConsumerConfig
from shared.bus.consumer import hosts_running
from shared.core.errors import UserError
from shared.events.base import Event
from shared.events.bus_events import DEAD_LETTERS_TRAIL, EntryDeadLettered
from shared.events.jobs import JobFinished, JobProgressed, JobRequested, job_trail
from shared.views.dead_letters import dead_letter_id
from shared.views.halt import show_halt

POLL_SECONDS = 0.1

_TO_RESUME = "Run the same command to rejoin it; no recorded answer is paid for twice"


@dataclass(frozen=True)
class Service:
    """The worker for one kind of job."""

    kind: str  # Also the name of its worker and its group.
    run: Callable[[ConsumerConfig], Work]  # That worker, for this process.
    obstacle: str | None = None  # Why it cannot run in this process.
    config: ConsumerConfig = ConsumerConfig(is_one_off=True, grace=1)  # noqa: RUF009


async def check_ready(bus: Bus, service: Service) -> None:
    """This process's settings matter only if no worker is running."""
    if halt := await read_halt(bus):
        raise UserError(f"the desk was halted {show_halt(halt)}: `committee resume`, and ask again")
    if service.obstacle and not await hosts_running(bus, service.kind):
        raise UserError(service.obstacle)


async def run_job(bus: Bus, service: Service, arguments: dict[str, Any]) -> JobFinished:
    """Raises UserError if the wait ends before the job does."""
    with _stop_event() as stop:
        job_id, is_new = await request_job(bus, service.kind, arguments)
        started = f"started {job_id}. After Ctrl-C, the same command rejoins it"
        warn(started if is_new else f"rejoined {job_id}")
        with showing_progress() as show:
            end = await _follow(bus, service, job_id, show, stop)
    if isinstance(end, EntryDeadLettered):
        retry = f"`committee dead --retry {dead_letter_id(end)}` resumes it"
        raise UserError(f"the worker gave up on {job_id}: {end.error}. {retry}")
    return end


async def _follow(
    bus: Bus, service: Service, job_id: str, show: Show, stop: asyncio.Event
) -> JobEnd:
    subject, seen, shown = job_trail(job_id), 0, 0
    local_worker: asyncio.Task[None] | None = None
    try:
        while True:
            trails = await bus.trails([subject, DEAD_LETTERS_TRAIL], last=1)
            if (length := sum(each.length for each in trails.values())) > seen:
                seen, end = length, await read_job_end(bus, job_id, service.kind)
                progress = [e for e in await bus.trail(subject) if isinstance(e, JobProgressed)]
                for each in progress[shown:]:
                    show(each)
                if end:
                    return end
                shown = len(progress)
            if stop.is_set():
                raise UserError(f"stopped waiting, and {job_id} is kept. {_TO_RESUME}")
            if local_worker and local_worker.done():
                local_worker.result()  # A worker ends only by an error.
            if not local_worker and not await hosts_running(bus, service.kind):
                if service.obstacle:
                    raise UserError(f"its worker stopped, and {job_id} is kept. {service.obstacle}")
                warn(
                    f"no {service.kind} worker is running, so this command runs one, "
                    "for this job alone. `status` cannot see it"
                )
                local_worker = asyncio.create_task(service.run(_config_for(service, job_id)))
            await asyncio.sleep(POLL_SECONDS)
    finally:
        if local_worker:
            local_worker.cancel()
            await asyncio.wait([local_worker])


def _config_for(service: Service, job_id: str) -> ConsumerConfig:
    """Skip other jobs: they would spend money, and be cut off when this one ends."""

    def is_another_job(event: Event) -> bool:
        return (
            isinstance(event, JobRequested)
            and event.kind == service.kind
            and event.job_id != job_id
        )

    return replace(service.config, should_skip=is_another_job)


@contextmanager
def _stop_event() -> Iterator[asyncio.Event]:
    loop, stop, stops = asyncio.get_running_loop(), asyncio.Event(), stop_signals()
    for each in stops:
        loop.add_signal_handler(each, stop.set)
    try:
        yield stop
    finally:
        for each in stops:
            loop.remove_signal_handler(each)

"""Starting a research run from a button, so that no click is paid for twice."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from shared.api.halt_switch import read_halt
from shared.bus import Bus, Transaction
from shared.core.errors import UserError
from shared.events.base import Requester
from shared.events.jobs import JobRequested
from shared.views.card import card_view
from shared.views.research_runs import Run, deep_dive, run_view


class Started(NamedTuple):
    job_id: str
    earlier: Run | None  # The existing run, if it had been requested already.


async def start_deep_dive(bus: Bus, signal_id: str, by: Requester) -> Started:
    made = card_view(await bus.trail(signal_id)).made
    if made is None:
        raise UserError(f"{signal_id} has no card")
    return await start_once(bus, partial(deep_dive, made, by, bus.clock()))


async def start_once(bus: Bus, request_at: Callable[[int], JobRequested]) -> Started:
    """Store the first attempt that has not failed, unless it is stored already."""
    attempt = 1
    while True:
        transaction, request = Transaction(bus), request_at(attempt)
        run = run_view(await transaction.trail(request.subject))
        if run and run.state == "failed":
            attempt += 1
        elif run:
            return Started(request.job_id, run)
        elif await read_halt(transaction):
            raise UserError("the desk is halted, so no research can start")
        elif await bus.commit([request], guards=transaction.guards):
            return Started(request.job_id, None)

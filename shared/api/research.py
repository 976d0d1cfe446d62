"""Starting research or a study from a button or a form, so that no click is paid for twice."""

import hashlib
from typing import NamedTuple

import msgspec

from shared.api.halt_switch import read_halt
from shared.api.requests import Caller
from shared.bus import Bus, Transaction
from shared.core.errors import UserError
from shared.events.earnings_studies import EARNINGS, StudyArguments
from shared.events.jobs import JobRequested
from shared.events.research import RESEARCH, ResearchArguments
from shared.trading.levels import side_of
from shared.views.card import card_view
from shared.views.research_runs import Run, run_view


class Started(NamedTuple):
    job_id: str
    earlier: Run | None  # The existing run, if it had been requested already.


async def start_deep_dive(bus: Bus, caller: Caller, signal_id: str) -> Started:
    """Research a card's idea. Each revision of the card gets one run."""
    made = card_view(await bus.trail(signal_id)).made
    if made is None:
        raise UserError(f"{signal_id} has no card")
    signal, side = made.signal, side_of(made.signal.direction)
    inquiry = ResearchArguments(
        question=f"Is a {side} position in {signal.ticker} worth taking now?",
        objective="invest",
        tickers=(signal.ticker,),
        signal_id=signal.id,
    )
    return await start_research(bus, caller, inquiry, f"card {signal.id} {made.revision}")


async def start_research(bus: Bus, caller: Caller, inquiry: ResearchArguments, key: str) -> Started:
    """The same key gives the same run, whoever asks and however often, unless that run failed."""
    attempt, arguments = 1, msgspec.to_builtins(msgspec.structs.replace(inquiry, by=caller.by))
    while True:
        job_id = f"{RESEARCH}_{hashlib.sha256(f'{attempt} {key}'.encode()).hexdigest()[:16]}"
        request = JobRequested(at=bus.clock(), job_id=job_id, kind=RESEARCH, arguments=arguments)
        transaction = Transaction(bus)
        run = run_view(await transaction.trail(request.subject))
        if run and run.state == "failed":
            attempt += 1
        elif run:
            return Started(job_id, run)
        elif await read_halt(transaction):
            raise UserError("the desk is halted, so no research can start")
        elif await bus.commit([request], guards=transaction.guards):
            return Started(job_id, None)


async def start_study(bus: Bus, caller: Caller, study: StudyArguments, key: str) -> None:
    """The same key starts one job. It continues wherever an earlier one stopped."""
    if await read_halt(bus):
        raise UserError("the desk is halted, so no study can start")
    job_id = f"{EARNINGS}_{hashlib.sha256(key.encode()).hexdigest()[:16]}"
    arguments = msgspec.to_builtins(msgspec.structs.replace(study, by=caller.by))
    request = JobRequested(at=bus.clock(), job_id=job_id, kind=EARNINGS, arguments=arguments)
    await bus.commit([request], guards={request.subject: 0})

"""Check an intent, then answer it or delegate it to another worker."""

import asyncio
import time
from dataclasses import replace
from datetime import timedelta

import msgspec

from services.assistant import allowed_requests, delegated_work, fills
from services.assistant.allowed_requests import Approval, Take
from services.assistant.decide import TRADER, Accepted, Case, Job, check_intent, is_answered
from services.assistant.queries.base import Sources
from services.assistant.replies import Reply, failure
from services.assistant.respond import answer, session_chain, state_hash
from services.assistant.sessions.session import (
    CheckpointNotes,
    Session,
    checkpoint_events,
    header,
    session_of,
)
from shared.api.approval_tokens import without_tokens
from shared.api.decisions import decision_request
from shared.api.halt_switch import read_halt
from shared.api.requests import Caller
from shared.bus import Bus, Transaction
from shared.bus.archive.segments import ArchiveUnreadable
from shared.bus.consumer import hosts_running
from shared.config.rules import Rules
from shared.config.rules_file import overlay
from shared.core.errors import Outage, UserError
from shared.events.base import Event, Output, Timer
from shared.events.intents import IntentDispatched, IntentDue, IntentReceived
from shared.events.jobs import JobRequested
from shared.events.requests import DECISION_WORDS
from shared.events.sessions import session_trail
from shared.views.card import card_view

CHECKS_SECONDS = 5
START_UP_SECONDS = 1  # Workers that start together do not send their heartbeats at once.
APPROVALS = "approvals"

_Result = tuple[list[Event], Reply | None]  # No reply means that another worker was asked.


async def dispatch(
    transaction: Transaction, received: IntentReceived, sources: Sources
) -> list[Output]:
    """The commit is guarded by the trails of the intent, its session and the halt."""
    rules = sources.settings.rules
    earlier = await transaction.trail(received.subject)
    if is_answered(received.arrival, earlier) or any(
        isinstance(each, IntentDispatched) and each.arrival == received.arrival for each in earlier
    ):
        return []
    events, reply = await _handle(transaction, received, earlier, sources)
    if reply:
        return [*events, *await answer(transaction, received, reply)]
    now, intent_id, arrival = transaction.now(), received.intent_id, received.arrival
    until = now + timedelta(minutes=rules.assistant.work_minutes)
    return [
        *events,
        IntentDispatched(at=now, intent_id=intent_id, arrival=arrival, until=until),
        Timer(IntentDue(at=until, intent_id=intent_id, arrival=arrival)),
    ]


async def _handle(
    transaction: Transaction, received: IntentReceived, earlier: list[Event], sources: Sources
) -> _Result:
    rules = sources.settings.rules
    try:
        async with asyncio.timeout(CHECKS_SECONDS):
            case, session = await _load_case(transaction, received)
    except TimeoutError:
        cause = f"Nothing was done: this intent's checks took over {CHECKS_SECONDS} s."
        return [], failure("TIMEOUT", cause, "READ:STATUS")
    except ArchiveUnreadable as lost:  # Waiting for the file would slow every other intent.
        return [], failure("INFRA_ERROR", f"Nothing was done: {lost}", "Tell the trader")
    request_id = delegated_work.request_id_for(received.intent_id)
    if (
        session
        and session.status != "ACTIVE"
        and await fills.was_stored(transaction.bus, request_id)
    ):
        case = replace(case, session_status="ACTIVE")  # It ended between the fill and this answer.
    verdict = check_intent(replace(case, earlier=earlier), allowed_requests.ALLOWED_REQUESTS)
    if isinstance(verdict, Reply):
        return [], verdict
    if job := verdict.allowed.job:
        return await _request_job(transaction.bus, received, job, verdict.payload, rules)
    if isinstance(verdict.payload, Approval):
        return await _request_decision(transaction.bus, received, verdict.name[1], verdict.payload)
    if isinstance(verdict.payload, fills.NewFill | fills.Removal):
        return await fills.change_journal(transaction.bus, request_id, verdict.payload, rules.risk)
    assert session, "no intent passes without one"
    if isinstance(verdict.payload, CheckpointNotes):
        return checkpoint_events(session, verdict.payload, transaction.now(), received.intent_id)
    return [], await _read(verdict, session, sources)


async def is_running(bus: Bus, group: str) -> bool:
    deadline = time.monotonic() + START_UP_SECONDS
    while not (hosts := await hosts_running(bus, group)) and time.monotonic() < deadline:
        await asyncio.sleep(0.05)
    return bool(hosts)


async def _load_case(
    transaction: Transaction, received: IntentReceived
) -> tuple[Case, Session | None]:
    intent = received.intent
    session = session_of(await transaction.trail(session_trail(intent.session_id or "")))
    successors = (await session_chain(transaction, intent.session_id))[1:]
    case = Case(
        received,
        transaction.now(),
        session_status=session.status if session else None,
        successor=successors[-1] if successors else None,
        halt=await read_halt(transaction),
    )
    if intent.type == "APPROVE" and isinstance(signal_id := intent.payload.get("signal_id"), str):
        # Subjects other than signals start with "@", and their trails may be long.
        trail = [] if signal_id.startswith("@") else await transaction.trail(signal_id)
        current = await state_hash(transaction.bus)
        case = replace(case, revision=card_view(trail).revision, state_hash=current)
    return case, session


async def _read(accepted: Accepted, session: Session, sources: Sources) -> Reply:
    try:
        async with asyncio.timeout(60 * sources.settings.rules.assistant.work_minutes):
            if isinstance(accepted.payload, allowed_requests.Help):
                return allowed_requests.explain(accepted.payload)
            query = accepted.allowed.query  # Of the rest, only READ:SESSION has none.
            return await query(sources, accepted.payload) if query else header(session)
    except UserError as error:
        return failure("DOCTRINE_REJECT", str(error))
    except Outage as outage:  # If Redis is what is unreachable, this is not stored either.
        return failure("INFRA_ERROR", str(outage), "READ:STATUS")
    except TimeoutError:
        cause = f"{':'.join(accepted.name)} ran past its time limit, and was stopped."
        return failure("TIMEOUT", cause, "Ask for less, such as fewer days")


async def _request_job(
    bus: Bus, received: IntentReceived, job: Job, payload: msgspec.Struct, rules: Rules
) -> _Result:
    if isinstance(payload, allowed_requests.WhatIf):  # Or a typo would look like a failed job.
        try:
            overlay(rules, payload.rules)
        except UserError as error:
            return [], failure("SCHEMA_ERROR", f"rules: {error}")
    arguments = msgspec.to_builtins(payload)
    if job in allowed_requests.JOBS_WITH_REQUESTER:
        arguments["by"] = msgspec.to_builtins(TRADER)
    job_id = delegated_work.request_id_for(received.intent_id)
    reply = None if await is_running(bus, job.group) else delegated_work.left_queued(job, job_id)
    return [JobRequested(at=bus.clock(), job_id=job_id, kind=job.kind, arguments=arguments)], reply


async def _request_decision(
    bus: Bus, received: IntentReceived, word: str, approval: Approval
) -> _Result:
    """Unlike a job, a decision is not queued for a worker that may be down for hours."""
    if not await is_running(bus, APPROVALS):
        return [], delegated_work.approvals_not_running()
    request = decision_request(
        bus.clock(),
        Caller(TRADER, request_id=delegated_work.request_id_for(received.intent_id)),
        approval.signal_id,
        DECISION_WORDS[word.lower()],
        without_tokens(approval.reason or ""),
        received.intent.token_revision,
        approval.choice if isinstance(approval, Take) else None,
    )
    return [request], None

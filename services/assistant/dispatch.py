"""Check an intent, then answer it or delegate it to another worker."""

import asyncio
import time
from dataclasses import replace
from datetime import timedelta

import msgspec

from services.assistant import allowed_requests, delegated_work
from services.assistant.decide import TRADER, Case, Job, Passed, inquire, is_settled
from services.assistant.queries import READINGS, Sources
from services.assistant.replies import Reply, failure
from services.assistant.respond import answer, line_of
from services.assistant.sessions.session import (
    CheckpointNotes,
    Session,
    hand_on,
    header,
    session_of,
)
from services.assistant.state_hash import state_hash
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
from shared.events.base import Output, Timer
from shared.events.intents import IntentDispatched, IntentDue, IntentReceived
from shared.events.jobs import JobRequested
from shared.events.requests import DECISION_WORDS
from shared.events.sessions import session_trail
from shared.views.card import card_view

CHECKS_SECONDS = 5
START_UP_SECONDS = 1  # Workers that start together do not send their heartbeats at once.
APPROVALS = "approvals"


async def dispatch(
    transaction: Transaction, received: IntentReceived, sources: Sources
) -> list[Output]:
    """The commit is guarded by the trails of the intent, its session and the halt."""
    rules = sources.settings.rules
    earlier = await transaction.trail(received.subject)
    if is_settled(received.arrival, earlier) or any(
        isinstance(each, IntentDispatched) and each.arrival == received.arrival for each in earlier
    ):
        return []
    try:
        async with asyncio.timeout(CHECKS_SECONDS):
            case, session = await _load_case(transaction, received, rules)
    except TimeoutError:
        cause = f"Nothing was done: this intent's checks took over {CHECKS_SECONDS} s."
        return await answer(transaction, received, failure("TIMEOUT", cause, "READ:STATUS"), rules)
    except ArchiveUnreadable as lost:  # To wait for the file would slow every other intent.
        reply = failure("INFRA_ERROR", f"Nothing was done: {lost}", "Tell the trader")
        return await answer(transaction, received, reply, rules)
    verdict = inquire(replace(case, earlier=earlier), allowed_requests.DOCTRINE)
    if isinstance(verdict, Reply):
        return await answer(transaction, received, verdict, rules)
    if job := verdict.allowed.job:
        return await _ask_for_job(transaction, received, job, verdict.payload, rules)
    if isinstance(verdict.payload, allowed_requests.Approval):
        return await _ask_approvals(transaction, received, verdict.name[1], verdict.payload, rules)
    assert session, "no intent passes without one"
    if isinstance(verdict.payload, CheckpointNotes):
        events, reply = hand_on(session, verdict.payload, transaction.now(), received.intent_id)
        return [*events, *await answer(transaction, received, reply, rules)]
    return await answer(transaction, received, await _read(verdict, session, sources), rules)


async def is_running(bus: Bus, group: str) -> bool:
    deadline = time.monotonic() + START_UP_SECONDS
    while not (hosts := await hosts_running(bus, group)) and time.monotonic() < deadline:
        await asyncio.sleep(0.05)
    return bool(hosts)


async def _load_case(
    transaction: Transaction, received: IntentReceived, rules: Rules
) -> tuple[Case, Session | None]:
    intent = received.intent
    session = session_of(await transaction.trail(session_trail(intent.session_id or "")))
    successors = (await line_of(transaction, intent.session_id))[1:]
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
        current = await state_hash(transaction.bus, rules)
        case = replace(case, revision=card_view(trail).revision, state_hash=current)
    return case, session


async def _read(passed: Passed, session: Session, sources: Sources) -> Reply:
    try:
        async with asyncio.timeout(60 * sources.settings.rules.assistant.work_minutes):
            if isinstance(passed.payload, allowed_requests.Help):
                return allowed_requests.explain(passed.payload)
            if passed.name == allowed_requests.SESSION:
                return header(session)
            return await READINGS[passed.name].read(sources, passed.payload)
    except UserError as error:
        return failure("DOCTRINE_REJECT", str(error))
    except Outage as outage:  # If Redis is what is unreachable, this is not stored either.
        return failure("INFRA_ERROR", str(outage), "READ:STATUS")
    except TimeoutError:
        cause = f"{':'.join(passed.name)} ran past its time limit, and was stopped."
        return failure("TIMEOUT", cause, "Ask for less, such as fewer days")


async def _ask_for_job(
    transaction: Transaction,
    received: IntentReceived,
    job: Job,
    payload: msgspec.Struct,
    rules: Rules,
) -> list[Output]:
    if isinstance(payload, allowed_requests.WhatIf):  # Or a typo would look like a failed job.
        try:
            overlay(rules, payload.rules)
        except UserError as error:
            return await answer(
                transaction, received, failure("SCHEMA_ERROR", f"rules: {error}"), rules
            )
    requester = {"by": msgspec.to_builtins(TRADER)} if job in allowed_requests.SIGNED_JOBS else {}
    has_worker = await is_running(transaction.bus, job.group)
    request = JobRequested(
        at=transaction.now(),
        job_id=delegated_work.request_id_for(received.intent_id),
        kind=job.kind,
        arguments=msgspec.to_builtins(payload) | requester,
    )
    if has_worker:
        return [request, *_awaiting(transaction, received, rules)]
    return [
        request,
        *await answer(
            transaction, received, delegated_work.left_queued(job, request.job_id), rules
        ),
    ]


async def _ask_approvals(
    transaction: Transaction,
    received: IntentReceived,
    word: str,
    approval: allowed_requests.Approval,
    rules: Rules,
) -> list[Output]:
    """Unlike a job, a decision is not queued for a worker that may be down for hours."""
    if not await is_running(transaction.bus, APPROVALS):
        return await answer(transaction, received, delegated_work.approvals_not_running(), rules)
    request = decision_request(
        transaction.now(),
        Caller(TRADER, request_id=delegated_work.request_id_for(received.intent_id)),
        approval.signal_id,
        DECISION_WORDS[word.lower()],
        without_tokens(approval.reason or ""),
        received.intent.token_revision,
    )
    return [request, *_awaiting(transaction, received, rules)]


def _awaiting(transaction: Transaction, received: IntentReceived, rules: Rules) -> list[Output]:
    now, intent_id, arrival = transaction.now(), received.intent_id, received.arrival
    until = now + timedelta(minutes=rules.assistant.work_minutes)
    return [
        IntentDispatched(at=now, intent_id=intent_id, arrival=arrival, until=until),
        Timer(IntentDue(at=until, intent_id=intent_id, arrival=arrival)),
    ]

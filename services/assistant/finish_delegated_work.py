"""Answer an intent when its delegated work ends, times out or is dead-lettered.

Each answer is guarded by the intent's trail, so of any that race, only one is stored.
"""

from typing import NamedTuple

from services.assistant import delegated_work
from services.assistant.allowed_requests import ALLOWED_REQUESTS
from services.assistant.decide import GROUP, Job, answers_to, is_answered
from services.assistant.dispatch import APPROVALS, is_running
from services.assistant.replies import Reply
from services.assistant.respond import answer
from shared.bus import Transaction
from shared.bus.entries import Malformed
from shared.events.base import Event, Output
from shared.events.bus_events import EntryDeadLettered
from shared.events.intents import IntentDispatched, IntentDue, IntentReceived, intent_trail
from shared.events.jobs import job_trail
from shared.events.requests import request_trail


class Waiting(NamedTuple):
    """An intent that is waiting for another worker."""

    received: IntentReceived
    job: Job | None  # None for an approval.
    has_partial_answer: bool


async def follow_up(transaction: Transaction, event: Event) -> list[Output]:
    if (waiting := await _waiting_on(transaction, event)) is None:
        return []
    reply = delegated_work.final_reply(event) or await _final_reply(transaction, waiting)
    if reply is None and isinstance(event, IntentDue):
        reply = await _overdue(transaction, waiting)
    return await answer(transaction, waiting.received, reply) if reply else []


async def report_dead_letter(transaction: Transaction, letter: EntryDeadLettered) -> list[Output]:
    event = await _event_in(transaction, letter)
    if isinstance(event, IntentReceived) and letter.worker == GROUP:
        if is_answered(event.arrival, await transaction.trail(event.subject)):
            return []
        reply = delegated_work.dead_lettered(letter, may_still_apply=False)
        return await answer(transaction, event, reply)
    if event is None or (waiting := await _waiting_on(transaction, event)) is None:
        return []
    if letter.worker not in (GROUP, waiting.job.group if waiting.job else APPROVALS):
        return []  # Another reader's failure does not stop the work.
    # If this worker failed on the final event, reading it again would fail again.
    ended = None if letter.worker == GROUP else await _final_reply(transaction, waiting)
    reply = ended or delegated_work.dead_lettered(letter, may_still_apply=waiting.job is None)
    return await answer(transaction, waiting.received, reply)


async def _waiting_on(transaction: Transaction, event: Event) -> Waiting | None:
    if (intent_id := delegated_work.intent_id_of(event)) is None:
        return None
    trail = await transaction.trail(intent_trail(intent_id))
    dispatched = {each.arrival for each in trail if isinstance(each, IntentDispatched)}
    for each in trail:
        if isinstance(each, IntentReceived) and each.arrival in dispatched:
            allowed = ALLOWED_REQUESTS.get((each.intent.type, each.intent.subtype))
            job = allowed.job if allowed else None
            waiting = Waiting(each, job, bool(answers_to(each.arrival, trail)))
            return None if is_answered(each.arrival, trail) else waiting
    return None


async def _final_reply(transaction: Transaction, waiting: Waiting) -> Reply | None:
    work_id = delegated_work.request_id_for(waiting.received.intent_id)
    trail = await transaction.trail(job_trail(work_id) if waiting.job else request_trail(work_id))
    return next(filter(None, map(delegated_work.final_reply, trail)), None)


async def _overdue(transaction: Transaction, waiting: Waiting) -> Reply | None:
    if waiting.job is None:
        return delegated_work.undecided()
    if waiting.has_partial_answer:
        return None
    job_id = delegated_work.request_id_for(waiting.received.intent_id)
    if await is_running(transaction.bus, waiting.job.group):
        return delegated_work.still_running(waiting.job, job_id)
    return delegated_work.left_queued(waiting.job, job_id)


async def _event_in(transaction: Transaction, letter: EntryDeadLettered) -> Event | None:
    entry = await transaction.bus.entry(letter.source, letter.entry_id)
    try:
        return transaction.bus.event_registry.decode(entry) if entry else None
    except Malformed:
        return None

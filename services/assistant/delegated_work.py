"""Jobs and decisions that an intent delegates to another worker: their ids, and the replies."""

from dataclasses import replace

import yaml

from services.assistant.decide import Job
from services.assistant.replies import Reply, failure
from shared.events.base import Event
from shared.events.bus_events import EntryDeadLettered
from shared.events.decisions import DecisionAnswered, DecisionRefused
from shared.events.intents import ErrorType, IntentEvent
from shared.events.jobs import JobEvent, JobFinished
from shared.events.requests import DecisionRequested
from shared.views.dead_letters import dead_letter_id

_PREFIX = "asked-"
_STORED = "The decision is stored and may still be applied: do not treat the card as undecided."
_ERRORS: dict[str, ErrorType] = {
    "halted": "HALTED",
    "not_allowed": "DOCTRINE_REJECT",
    "no_card": "DOCTRINE_REJECT",
}


def request_id_for(intent_id: str) -> str:
    """Only the first arrival under an id is ever acted on, so the id alone will do."""
    return _PREFIX + intent_id


def intent_id_of(event: Event) -> str | None:
    match event:
        case IntentEvent():
            return event.intent_id
        case (
            JobEvent(job_id=request_id)
            | DecisionRequested(request_id=request_id)
            | DecisionAnswered(request=DecisionRequested(request_id=request_id))
        ) if request_id.startswith(_PREFIX):
            return request_id.removeprefix(_PREFIX)
    return None


def final_reply(event: Event) -> Reply | None:
    """The other worker's reply, if this event ends delegated work."""
    match event:
        case JobFinished():
            return _finished(event)
        case DecisionRefused():  # For any other cause, the card has moved on.
            next_action = f"READ:TRAIL {{signal_id: {event.subject}}}"
            error = _ERRORS.get(event.cause, "STATE_CONFLICT")
            return replace(failure(error, event.reply.split("\n"), next_action), detail=event.reply)
        case DecisionAnswered():
            return Reply(event.reply.split("\n"), detail=event.reply)
    return None


def _finished(job: JobFinished) -> Reply:
    lines = job.summary.split("\n")
    if job.failure:
        lines = list(dict.fromkeys([job.failure, *lines]))
        return replace(failure("INFRA_ERROR", lines), job_id=job.job_id, file=job.file)
    has_result = job.result and not job.file
    detail = yaml.safe_dump(job.result, sort_keys=False, allow_unicode=True) if has_result else ""
    return Reply(lines, detail=detail, job_id=job.job_id, file=job.file)


def still_running(job: Job, job_id: str) -> Reply:
    return Reply(
        [f"The {job.kind} job {job_id} is not done yet. Its answer will follow."],
        next_actions=[_look_up(job_id)],
        status="PARTIAL",
        job_id=job_id,
    )


def left_queued(job: Job, job_id: str) -> Reply:
    cause = (
        f"The {job.worker} worker is not running. The {job.kind} job {job_id} stays queued, "
        "and is done when that worker starts. No other answer will follow."
    )
    reply = failure("INFRA_ERROR", cause, _start(job.worker), _look_up(job_id))
    return replace(reply, job_id=job_id)


def approvals_not_running() -> Reply:
    cause = "Nothing was decided or queued: the approvals worker is not running."
    return failure("INFRA_ERROR", cause, _start("approvals"))


def undecided() -> Reply:
    return failure("TIMEOUT", f"Approvals has not answered in time. {_STORED}", "READ:TRAIL")


def dead_lettered(letter: EntryDeadLettered, *, may_still_apply: bool) -> Reply:
    lines = [
        f"The {letter.worker} worker gave up, and left dead letter {dead_letter_id(letter)}.",
        *([_STORED] if may_still_apply else []),
        letter.error,
    ]
    return failure("INFRA_ERROR", lines, "Tell the trader: `committee dead`")


def _look_up(job_id: str) -> str:
    return f"READ:JOB {{job_id: {job_id}}}"


def _start(worker: str) -> str:
    return f"Ask the trader to start it: `committee run {worker}`"

"""Choose, order and format the responses that a conversation gets. No I/O."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from shared.events.base import Event
from shared.events.intents import IntentAnswered, ResponseDelivered
from shared.formats.fit_summary import fit_summary

EARLIER_PER_CALL = 3


def undelivered(trail: Sequence[Event]) -> tuple[list[IntentAnswered], datetime | None]:
    """A session's answers after the last delivered one, and the latest time among the rest."""
    answers = [event for event in trail if isinstance(event, IntentAnswered)]
    marks = {event.response_id for event in trail if isinstance(event, ResponseDelivered)}
    delivered = max(
        (n for n, answer in enumerate(answers, 1) if answer.response.response_id in marks),
        default=0,
    )
    return answers[delivered:], max((answer.at for answer in answers[:delivered]), default=None)


def to_show(
    own: IntentAnswered, others: Iterable[IntentAnswered], delivered_until: datetime | None
) -> list[IntentAnswered]:
    """A call's own answer, and the newest few others that are not stale, by their times."""
    fresh = [each for each in others if delivered_until is None or each.at >= delivered_until]
    newest = sorted(fresh, key=lambda answer: answer.at)[-EARLIER_PER_CALL:]
    # In a tie, the end of a job still follows its PARTIAL answer.
    return sorted(
        [*newest, own], key=lambda each: (each.at, each != own and each.arrival == own.arrival)
    )


def format_answer(answer: IntentAnswered, detail: str, *, is_own: bool) -> str:
    response = answer.response
    label = "" if is_own else f"Meanwhile, intent {answer.intent_id}: "
    state = f" (state {response.state_hash})" if response.state_hash else ""
    status = f"FAILED:{response.error_type}" if response.status == "FAILED" else response.status
    lines = [label + status + state, response.summary]
    if response.job_id and response.job_id not in response.summary:
        lines.append(f"Job: {response.job_id}")
    return "\n".join(filter(None, [*lines, detail, _next(response.next_actions)]))


def format_failure(error_type: str, cause: str, next_actions: Sequence[str]) -> str:
    """For what goes wrong before the desk has answered."""
    lines = [f"FAILED:{error_type}", fit_summary([cause]), _next(next_actions)]
    return "\n".join(filter(None, lines))


def _next(actions: Sequence[str]) -> str:
    return fit_summary([f"Next: {'; '.join(actions)}"], 200) if actions else ""

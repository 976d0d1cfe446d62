"""A reply to an intent, and the stored response that is built from it."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from shared.api.approval_tokens import without_tokens
from shared.events.intents import ErrorType, IntentAnswered, Response, ResponseStatus
from shared.formats.fit_summary import MAX_SUMMARY_BYTES, fit_summary
from shared.formats.text import one_line

MAX_DETAIL_BYTES = 10_000
_CUT = "The detail was cut at 10 kB."


@dataclass(frozen=True)
class Reply:
    lines: Sequence[str]  # For the summary, the most important first.
    detail: str = ""
    next_actions: Sequence[str] = ()
    status: ResponseStatus = "COMPLETE"
    error_type: ErrorType | None = None
    job_id: str | None = None
    file: str | None = None


def failure(error_type: ErrorType, cause: str | list[str], *next_actions: str) -> Reply:
    status: ResponseStatus = "STATE_CONFLICT" if error_type == "STATE_CONFLICT" else "FAILED"
    lines = [cause] if isinstance(cause, str) else cause
    return Reply(lines, next_actions=next_actions, status=status, error_type=error_type)


def answered(
    reply: Reply,
    *,
    at: datetime,
    intent_id: str,
    arrival: str,
    session_id: str | None = None,
    state_hash: str | None = None,
) -> IntentAnswered:
    """Build the event for a reply, within the size limits and without any approval token."""
    whole = without_tokens(reply.detail).encode(errors="replace")
    warning = f"\n{_CUT}" if len(whole) > MAX_DETAIL_BYTES else ""
    lines = [one_line(without_tokens(line), 2 * MAX_SUMMARY_BYTES) for line in reply.lines]
    response = Response(
        response_id=str(uuid.uuid5(uuid.NAMESPACE_URL, f"{intent_id}/{arrival}/{reply.status}")),
        status=reply.status,
        error_type=reply.error_type,
        summary=fit_summary(lines, MAX_SUMMARY_BYTES - len(warning)) + warning,
        next_actions=tuple(reply.next_actions),
        state_hash=state_hash,
        job_id=reply.job_id,
    )
    return IntentAnswered(
        at=at,
        intent_id=intent_id,
        arrival=arrival,
        session_id=session_id,
        response=response,
        detail=whole[:MAX_DETAIL_BYTES].decode(errors="ignore"),
        file=reply.file,
    )

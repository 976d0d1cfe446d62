"""The context bundle: JSON as the contract, from which the predictor's text is rendered."""

from datetime import datetime
from typing import Any, Literal

import msgspec

from shared.events.base import Record, Status, Time
from shared.events.lessons import Lesson


class Reading(Record, frozen=True, kw_only=True):
    """One source's answer. An unavailable one has no lines."""

    source: str  # Its name in the catalogue.
    status: Status
    as_of: Time
    lines: tuple[str, ...] = ()
    cause: str | None = None  # For people alone, since an error may quote later data.


class Fetched(Record, frozen=True, kw_only=True):
    question: str
    tier: int | None  # The one that answered, counted from 1.
    sources: tuple[Reading, ...]  # All that were asked.


class Bundle(Record, frozen=True, kw_only=True):
    schema: Literal["context_bundle.v1"] = "context_bundle.v1"
    ticker: str
    accession: str
    as_of: Time
    content: str = msgspec.field(name="8k_content")
    guidance_history: str
    u1_feedback: tuple[Lesson, ...]
    fetched_data: dict[str, Fetched] = {}


def nothing(source: str, as_of: datetime, cause: str) -> Reading:
    return Reading(source=source, status="unavailable", as_of=as_of, cause=cause)


def flaw_in(stored: dict[str, Any], filed_at: datetime) -> str | None:
    """Why a bundle is malformed or not of its time, if it is."""
    try:
        bundle = msgspec.convert(stored, Bundle)
    except msgspec.ValidationError as error:
        return f"its bundle is malformed: {error}"
    times = [bundle.as_of, *(lesson.known_at for lesson in bundle.u1_feedback)]
    times += [each.as_of for fetched in bundle.fetched_data.values() for each in fetched.sources]
    return "its bundle holds something dated after the filing" if max(times) > filed_at else None

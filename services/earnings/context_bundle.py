"""The context bundle: the stored JSON from which the predictor's prompt is rendered."""

from datetime import datetime
from typing import Any, Literal

import msgspec

from shared.events.base import Record, Status, Time
from shared.events.lessons import Lesson
from shared.formats.passages import Passage


class SourceData(Record, frozen=True, kw_only=True):
    """One source's answer. An unavailable one has no lines."""

    source: str  # Its name in the catalogue.
    status: Status
    as_of: Time
    lines: tuple[str, ...] = ()
    cause: str | None = None  # Never shown to a model, since an error may quote later data.


class Fetched(Record, frozen=True, kw_only=True):
    question: str
    tier: int | None  # The tier that answered, counted from 1.
    sources: tuple[SourceData, ...]  # All that were asked.


class Bundle(Record, frozen=True, kw_only=True):
    schema: Literal["context_bundle.v1"] = "context_bundle.v1"
    ticker: str
    accession: str
    as_of: Time
    content: str = msgspec.field(name="8k_content")  # All of it, or the passages of a long one.
    passages: tuple[Passage, ...] = ()  # Those that the models see. Older bundles have none.
    passage_count: int = 0  # In the whole release.
    guidance_history: str
    u1_feedback: tuple[Lesson, ...]
    fetched_data: dict[str, Fetched] = {}


def unavailable(source: str, as_of: datetime, cause: str) -> SourceData:
    return SourceData(source=source, status="unavailable", as_of=as_of, cause=cause)


def bundle_error(stored: dict[str, Any], filed_at: datetime) -> str | None:
    """Return an error if a bundle is malformed or holds data dated after the filing."""
    try:
        bundle = msgspec.convert(stored, Bundle)
    except msgspec.ValidationError as error:
        return f"its bundle is malformed: {error}"
    times = [bundle.as_of, *(lesson.known_at for lesson in bundle.u1_feedback)]
    times += [each.as_of for fetched in bundle.fetched_data.values() for each in fetched.sources]
    return "its bundle holds something dated after the filing" if max(times) > filed_at else None

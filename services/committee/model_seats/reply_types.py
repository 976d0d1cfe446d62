"""The schema of each seat's reply, and the fact check of a reply."""

from typing import Annotated, Generic, Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Meta
from msgspec.structs import asdict, replace

from shared.events.recommendations import Action, Conviction, Usage
from shared.formats.text import one_line
from shared.llm.fact_check import KnownFigures, remove_unverified, unverified
from shared.llm.prose import is_prose

Long = Annotated[str, Meta(max_length=400)]
Short = Annotated[str, Meta(max_length=220)]
_CHOICES = ("action", "conviction", "danger")


class Reply(msgspec.Struct, frozen=True):
    """A reply fails if nothing is left of its first field.

    No reply has a field for a level or a size: code computes those.
    """


class CaseReply(Reply, frozen=True):
    analysis: Long
    conviction: Conviction


class RiskReply(Reply, frozen=True):
    analysis: Long
    danger: Literal["LOW", "MEDIUM", "HIGH"]


class PivotReply(Reply, frozen=True):
    synthesis: Long
    disagreement: Short
    invalidation: Short
    action: Action
    conviction: Conviction


class RevisionReply(PivotReply, frozen=True):
    answer_to_objection: Short


class ScreenshotReply(Reply, frozen=True):
    description: Long


R = TypeVar("R", bound=Reply)


class ModelReply(NamedTuple, Generic[R]):
    """A checked reply, or else why there is none."""

    reply: R | None
    model: str
    prompt_hash: str
    usage: Usage
    failure: str | None = None
    removed: int = 0


def unverified_figures(reply: Reply, known: KnownFigures) -> list[str]:
    """The figures in a reply that match no fact."""
    found = (figure for text in _texts(reply).values() for figure in unverified(text, known))
    return list(dict.fromkeys(found))


def drop_unverified(checked: ModelReply[R], known: KnownFigures) -> ModelReply[R]:
    """Remove each sentence with a figure that matches no fact. If none is left, the seat fails."""
    if checked.reply is None:
        return checked
    kept = {name: remove_unverified(text, known) for name, text in _texts(checked.reply).items()}
    removed = sum(each.count for each in kept.values())
    prose = {name: each.text if is_prose(each.text) else "" for name, each in kept.items()}
    if not next(iter(prose.values())):
        cause = "nothing that it said passed the fact check" if removed else "it gave no argument"
        return checked._replace(reply=None, failure=cause, removed=removed)
    return checked._replace(reply=replace(checked.reply, **prose), removed=removed)


def _texts(reply: Reply) -> dict[str, str]:
    """Each as it will be shown, so that nothing changes after it is checked."""
    fields = asdict(reply).items()
    return {name: one_line(text, 1000) for name, text in fields if name not in _CHOICES}

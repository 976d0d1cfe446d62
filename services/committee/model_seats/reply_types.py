"""What a model in each seat must answer with, and what is left of it after the fact check."""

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
    """Its first field is the one that it is worth nothing without.

    No reply has a place for a level or a size: those are code's.
    """


class Argument(Reply, frozen=True):
    analysis: Long
    conviction: Conviction


class Caution(Reply, frozen=True):
    analysis: Long
    danger: Literal["LOW", "MEDIUM", "HIGH"]


class Ruling(Reply, frozen=True):
    synthesis: Long
    disagreement: Short
    invalidation: Short
    action: Action
    conviction: Conviction


class SecondRuling(Ruling, frozen=True):
    answer_to_objection: Short


class Description(Reply, frozen=True):
    description: Long


R = TypeVar("R", bound=Reply)


class Heard(NamedTuple, Generic[R]):
    """A checked reply, or else why there is none."""

    reply: R | None
    model: str
    prompt_hash: str
    usage: Usage
    failure: str | None = None
    struck: int = 0


def doubts(reply: Reply, known: KnownFigures) -> list[str]:
    """The figures in a reply that match no fact."""
    found = (figure for text in _texts(reply).values() for figure in unverified(text, known))
    return list(dict.fromkeys(found))


def vet(heard: Heard[R], known: KnownFigures) -> Heard[R]:
    """Strike each sentence that holds such a figure. With nothing left, the seat has failed."""
    if heard.reply is None:
        return heard
    kept = {name: remove_unverified(text, known) for name, text in _texts(heard.reply).items()}
    struck = sum(each.count for each in kept.values())
    prose = {name: each.text if is_prose(each.text) else "" for name, each in kept.items()}
    if not next(iter(prose.values())):
        cause = "nothing that it said passed the fact check" if struck else "it gave no argument"
        return heard._replace(reply=None, failure=cause, struck=struck)
    return heard._replace(reply=replace(heard.reply, **prose), struck=struck)


def _texts(reply: Reply) -> dict[str, str]:
    """Each as it will be shown, so that nothing changes after it is checked."""
    fields = asdict(reply).items()
    return {name: one_line(text, 1000) for name, text in fields if name not in _CHOICES}

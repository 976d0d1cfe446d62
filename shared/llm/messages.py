"""A question for a model, its answer, and usage totals."""

from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from shared.events.base import Record
from shared.events.model_calls import Limit
from shared.events.recommendations import Usage
from shared.llm.prompts import Prompt
from shared.views.model_spending import price_kinds

T = TypeVar("T")


class Question(NamedTuple):
    agent: str  # The role, such as TORO or verifier.
    prompt: Prompt  # The system prompt.
    user: str
    max_tokens: int  # For the visible reply; room for thinking is added to it.
    images: tuple[bytes, ...] = ()  # As `shared.store.images` keeps them.
    seat: str | None = None  # Selects the model. Defaults to `agent`.
    documents: tuple[str, ...] = ()  # The reference materials in the prompt, for the record.
    ids: tuple[str, ...] = ()  # The statements that the reply may cite.


class Answer(Record, Generic[T], frozen=True, kw_only=True):
    """A reply or a failure, never both."""

    model: str
    reply: T | None = None
    failure: str | None = None  # A short cause in our own words, fit for a card.
    usage: Usage = Usage()  # Over every attempt.
    refused_by: Limit | None = None  # The limit that blocked the call.


def total(usages: Iterable[Usage]) -> Usage:
    """Sum the usages. The cost is unknown if any part's cost is."""
    parts = list(usages)
    costs = [part.usd for part in parts if part.usd is not None]
    return Usage(
        calls=sum(part.calls for part in parts),
        input_tokens=sum(part.input_tokens for part in parts),
        output_tokens=sum(part.output_tokens for part in parts),
        usd=round(sum(costs, 0.0), 9) if len(costs) == len(parts) else None,
        prices=price_kinds(kind for part in parts for kind in part.prices),
    )

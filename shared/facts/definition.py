"""What a fact's module must define."""

from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar, get_args

from shared.events.alerts import Asset, Signal
from shared.events.contexts import Fact
from shared.llm.topic import Topic
from shared.market.source import Market

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class FactDefinition(Generic[T]):
    field: str  # Its field in `Context`, and the name of its module.
    type: type[Fact[T]]  # A fetched fact that would not decode as this is unavailable.
    name: str  # In the card's list of unknowns, and in a revision's list of changes.
    label: str  # The start of its line on the models' fact sheet.
    # Marks the fact stale if its data is too old, and raises NoData if there is none.
    fetch: Callable[[Market, Signal, datetime], Coroutine[Any, Any, Fact[T]]]
    describe: Callable[[T, Asset], str]  # The rest of its line on the fact sheet.
    assets: tuple[Asset, ...] = get_args(Asset)  # For others, it is stored but not shown.
    applies_to: Callable[[Signal], bool] = lambda _: True  # If not, it is None and is not fetched.
    needs_daily_bars: bool = False  # If so, it is not listed as unknown when they already are.
    # The parts of `describe`, if a model may cite each only in a sentence that names it.
    topics: Callable[[T, Asset], Iterable[Topic]] | None = None
    # Its figures for a deep dive, by label. By default these are `label` and `describe`.
    research_figures: Callable[[T], dict[str, str]] | None = None
    listed_if_changed: bool = True  # By a revised card.


def join_topics(topics: Iterable[Topic]) -> str:
    return "; ".join(topic.text for topic in topics)

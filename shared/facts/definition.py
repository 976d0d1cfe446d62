"""What a fact's module must define."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar, get_args

from shared.events.alerts import Asset, Signal
from shared.events.contexts import Fact
from shared.market.source import Market

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class FactDefinition(Generic[T]):
    field: str  # Its field in `Context`, and the name of its module.
    type: type[Fact[T]]  # A fetched fact that would not decode as this is unavailable.
    name: str  # In the card's list of unknowns, and in a revision's list of changes.
    # Marks the fact stale if its data is too old, and raises NoData if there is none.
    fetch: Callable[[Market, Signal, datetime], Coroutine[Any, Any, Fact[T]]]
    # Models may cite "label: description". Omit both if the committee's `statements` word the fact.
    label: str = ""
    describe: Callable[[T, Asset], str] = lambda *_: ""
    assets: tuple[Asset, ...] = get_args(Asset)  # For others, it is stored but not shown.
    applies_to: Callable[[Signal], bool] = lambda _: True  # If not, it is None and is not fetched.
    needs_daily_bars: bool = False  # If so, it is not listed as unknown when they already are.
    # Its figures for a deep dive, by label. By default these are `label` and `describe`.
    research_figures: Callable[[T], dict[str, str]] | None = None
    listed_if_changed: bool = True  # By a revised card.

"""Fetch a fact. If its source fails or is too slow, the fact is marked unavailable."""

from collections.abc import Coroutine, Iterable
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from shared.events.alerts import Signal
from shared.events.contexts import Fact
from shared.facts.definition import FactDefinition
from shared.market.deadlines import NoAnswer, ask, together
from shared.market.origin import track_origin
from shared.market.source import Market

T = TypeVar("T")


async def read_facts(
    definitions: Iterable[FactDefinition[Any]], market: Market, signal: Signal, now: datetime
) -> dict[str, Fact[Any]]:
    """Those that apply to the signal, by their fields in a context."""
    wanted = [each for each in definitions if each.applies_to(signal)]
    values = await together(*(partial(read_fact, each, market, signal, now) for each in wanted))
    facts = {each.field: value for each, value in zip(wanted, values, strict=True)}
    if "quote" in facts and is_namesake(facts["quote"]):
        return {name: f if f.source == "alert" else facts["quote"] for name, f in facts.items()}
    return facts


def is_namesake(quote: Fact[float]) -> bool:
    """Whether the alert shows that the sources have another instrument under its symbol."""
    return quote.source == "alert" and quote.status == "unavailable"


async def read_fact(
    definition: FactDefinition[T],
    market: Market,
    signal: Signal,
    now: datetime,
    within_seconds: float | None = None,
) -> Fact[T]:
    if signal.foreign_venue:
        return listed_abroad(signal)
    call = definition.fetch(market, signal, now)
    return await fact_or_unavailable(market.name, call, definition.type, within_seconds)


def listed_abroad(signal: Signal) -> Fact[Any]:
    """Sources go by the symbol alone, and would answer for the US company that shares it."""
    note = (
        f"{signal.ticker} is listed on {signal.foreign_venue}, and only US listings are looked up"
    )
    return Fact(source="alert", status="unavailable", note=note)


async def fact_or_unavailable(
    source: str,
    call: Coroutine[Any, Any, Fact[T]],
    kind: type[Fact[T]],
    within_seconds: float | None = None,
) -> Fact[T]:
    """A fact that names `source` is given the name of whichever source really answered."""
    with track_origin(source) as origin:
        answer = await ask(call, kind, within_seconds)
    if isinstance(answer, NoAnswer):
        return Fact(source=origin.source, status="unavailable", note=answer.note)
    if answer.source != source or not (origin.names or origin.fallback or answer.fallback):
        return answer
    return replace(answer, source=origin.source, fallback=origin.fallback)

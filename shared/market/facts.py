"""Market reads that return a `Fact`, marked unavailable if the source fails or is too slow."""

from collections.abc import Coroutine
from datetime import datetime
from typing import Any, TypeVar

from shared.events.alerts import Signal
from shared.events.contexts import Fact
from shared.market.deadlines import NoAnswer, ask
from shared.market.quotes import quote_fact
from shared.market.source import Market
from shared.trading.cfds import is_cfd

WARM_UP_SECONDS = 20

T = TypeVar("T")


async def warm_up(market: Market, now: datetime) -> None:
    """Load the source's library now, so that the first read with a deadline need not."""
    await ask(market.daily_bars("SPY", "stock", now), within_seconds=WARM_UP_SECONDS)


async def read_quote(
    market: Market, signal: Signal, now: datetime, within_seconds: float | None = None
) -> Fact[float]:
    if signal.foreign_venue:
        return listed_abroad(signal)

    async def fetch() -> Fact[float]:
        quote = await market.quote(signal.ticker, signal.asset, now)
        return quote_fact(quote, market.name, signal.asset, now, is_cfd(signal))

    return await read_fact(market.name, fetch(), Fact[float], within_seconds)


def listed_abroad(signal: Signal) -> Fact[Any]:
    """Sources go by the symbol alone, and would answer for the US company that shares it."""
    note = (
        f"{signal.ticker} is listed on {signal.foreign_venue}, and only US listings are looked up"
    )
    return Fact(source="alert", status="unavailable", note=note)


async def read_fact(
    source: str,
    call: Coroutine[Any, Any, Fact[T]],
    kind: type[Fact[T]],
    within_seconds: float | None = None,
) -> Fact[T]:
    answer = await ask(call, kind, within_seconds)
    if isinstance(answer, NoAnswer):
        return Fact(source=source, status="unavailable", note=answer.note)
    return answer

"""How fills relate to cards: the Take that a fill followed, and the order that a Take suggests."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace

from shared.events.alerts import Signal
from shared.events.base import Event
from shared.events.decisions import DecisionMade
from shared.events.journal import Fill
from shared.events.recommendations import RecommendationMade
from shared.options.contracts import occ_symbol
from shared.portfolio.direction import direction_of
from shared.portfolio.symbols import instrument_of, symbol_of
from shared.portfolio.trades import as_holdings
from shared.trading.futures import FUTURES
from shared.trading.hours import new_york_date

_CLICKED_LATE = timedelta(minutes=30)  # The trader may place the order first, and click after.
_MOST_DAYS = 7


class SuggestedLeg(NamedTuple):
    symbol: str
    quantity: Decimal  # Signed. One, if the card gave no size.
    price: Decimal | None  # As quoted on the card, so not what the trader got.


def with_card(fill: Fill, signal: Signal) -> Fill:
    review_of = signal.override.of if signal.override else None
    return replace(fill, signal_id=signal.id, review_of=review_of)


def is_about(signal: Signal, symbol: str) -> bool:
    return family_of(symbol) == family_of(symbol_of(signal))


def family_of(symbol: str) -> str:
    """The same for a ticker and its options, and for a future and its micro."""
    ticker, _, _, is_future = instrument_of(symbol)
    if not is_future:
        return ticker
    return f"/{(ticker in FUTURES and FUTURES[ticker].micro) or ticker}"


def followed_take(entry: Sequence[Fill], takes: Iterable[DecisionMade]) -> DecisionMade | None:
    """The Take that a trade's opening fills followed, within a week.

    One whose card named a filled contract comes first, then the latest on the same side.
    """
    first, symbols = entry[0], {fill.symbol for fill in entry}
    found = []
    for take in takes:
        signal, clicked = take.card.signal, take.request.at
        days = (new_york_date(first.at) - new_york_date(clicked)).days
        is_after = first.at >= clicked - _CLICKED_LATE if first.has_time else days >= 0
        if not is_after or days > _MOST_DAYS or not is_about(signal, first.symbol):
            continue
        sides = {(leg.symbol, leg.quantity > 0) for leg in _option_legs(take, 1)}
        is_named = any((fill.symbol, fill.quantity > 0) in sides for fill in entry)
        if is_named or direction_of(as_holdings(entry)) == signal.direction:
            is_exact = symbols == {symbol for symbol, _ in sides}
            found.append(((is_exact, is_named, clicked), take))
    return max(found, key=lambda each: each[0])[1] if found else None


def suggested_legs(trail: Sequence[Event]) -> list[SuggestedLeg]:
    """The order on a signal's taken card, long leg first. Empty if it was not taken."""
    takes = (e for e in trail if isinstance(e, DecisionMade) and e.request.decision == "TAKE")
    if not (take := next((e for e in takes if e.subject == trail[0].subject), None)):
        return []
    signal, plan = take.card.signal, take.card.plan
    if take.structure:
        sizes = [
            candidate.contracts
            for event in trail
            if isinstance(event, RecommendationMade) and event.options
            for candidate in event.options.candidates or (event.options,)
            if candidate.structure == take.structure
        ]
        return _option_legs(take, (sizes[-1] if sizes else None) or 1)
    size = (plan.shares or plan.contracts if plan else None) or 1
    price = (take.recheck.price if take.recheck else None) or take.card.price
    side = 1 if signal.direction == "BULLISH" else -1
    return [SuggestedLeg(symbol_of(signal), Decimal(side * size), _exact(price))]


def _option_legs(take: DecisionMade, contracts: int) -> list[SuggestedLeg]:
    if not (structure := take.structure):
        return []
    ticker, long, short = take.card.signal.ticker, structure.long, structure.short
    legs = [SuggestedLeg(occ_symbol(long, ticker), Decimal(contracts), _exact(long.ask))]
    if short:
        legs.append(SuggestedLeg(occ_symbol(short, ticker), Decimal(-contracts), _exact(short.bid)))
    return legs


def _exact(price: float | None) -> Decimal | None:
    return None if price is None else Decimal(f"{price:.10g}")

"""Compare the price, the regime and the trader's exposure at the click with the card."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from services.approvals.option_check import recheck_option
from shared.events.base import Event
from shared.events.contexts import Fact, Take
from shared.events.decisions import DecisionMade, Recheck
from shared.events.limits import Limit, blocking
from shared.events.lookups import PriceChecked
from shared.events.recommendations import RecommendationMade
from shared.events.regime import Regime
from shared.events.requests import DecisionRequested
from shared.trading.regime import defcon_block
from shared.views.card import card_price, is_through_stop
from shared.views.option_choices import chosen

_NO_QUOTE = Fact[Any](source="market data", status="unavailable", note="no quote within a second")
_NOT_ASKED = replace(_NO_QUOTE, note="no monitor worker is running to ask for a quote")


def not_asked(request: DecisionRequested) -> PriceChecked:
    """Stands in for the monitor's answer. It is never stored."""
    return PriceChecked(
        at=request.at,
        signal_id=request.signal_id,
        request_id=request.request_id,
        quote=_NOT_ASKED,
        legs=_NOT_ASKED,
    )


def recheck(
    made: RecommendationMade,
    request: DecisionRequested,
    checked: PriceChecked | None,
    regime: Regime,
    takes_since: tuple[Take, ...] = (),
    limits: Iterable[Limit] = (),
) -> Recheck:
    quote, on_card = checked.quote if checked else _NO_QUOTE, card_price(made)
    # Only a current quote, no older than the card's price, shows a move or breaks a stop.
    price = quote.value if quote.status == "ok" else None
    # An alert on a daily bar fires just after the session's last trade, and gives its price.
    is_the_close = made.context.market_closed and on_card is not None and price == on_card.value
    if price and on_card and quote.at and quote.at < on_card.at and not is_the_close:
        price, quote = None, replace(quote, note="older than the price on the card")
    option = None
    if request.decision == "TAKE" and made.options and (order := chosen(made, request.choice)):
        legs = (checked.legs if checked else None) or _NO_QUOTE
        option = recheck_option(made.options, order, legs, request.at)
    return Recheck(
        status="checked" if price else "unchecked",
        card_price=on_card.value if on_card else None,
        quote=quote,
        moved_pct=round((price / on_card.value - 1) * 100, 2) if price and on_card else None,
        through_stop=price is not None and is_through_stop(made, price),
        regime=regime,
        defcon_block=defcon_block(made.signal, regime),
        takes_since=takes_since,
        option=option,
        past_limits=tuple(blocking(limits)) if request.decision == "TAKE" else (),
    )


def uncounted_takes(
    made: RecommendationMade, built_at: datetime, takes: Iterable[Event]
) -> tuple[Take, ...]:
    """The Takes on the card's side that came after its facts were gathered."""
    counted = {take.signal_id for take in made.context.takes}
    return tuple(
        taken.as_take()
        for taken in takes
        if isinstance(taken, DecisionMade)
        and taken.card.signal.direction == made.signal.direction
        and taken.at >= built_at
        and taken.subject not in counted
    )

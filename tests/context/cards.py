"""A short in SPY from 100 with its stop at 103, the clicks on it, and a market to move."""

import asyncio
from itertools import count

from services.approvals.decide import settle
from shared.config.rules import CardRules
from shared.events.base import Event, Requester
from shared.events.lookups import PriceChecked
from shared.events.requests import DecisionRequested
from shared.market.off import NoMarket
from shared.market.source import NoData, Quote
from shared.views.card import card_view
from tests.builders import NOW, a_regime

TRADER = Requester(surface="cli", user_id="nick")
_ids = count()


class Tape(NoMarket):
    """Quotes each ticker at the price that a test sets. A price of None never comes."""

    name = "Yahoo"

    def __init__(self, **prices):
        self.prices, self.asked = prices, []

    async def quote(self, ticker, asset, as_of):
        self.asked.append(ticker)
        if ticker not in self.prices:
            raise NoData(f"there is no price for {ticker}")
        if self.prices[ticker] is None:
            await asyncio.Event().wait()
        return Quote(self.prices[ticker], as_of)


def click(made, decision, at=NOW, by=TRADER):
    return DecisionRequested(
        at=at, request_id=f"r{next(_ids)}", by=by, signal_id=made.signal.id, decision=decision
    )


def decided(made, decision, quote=None, at=NOW):
    """What approvals makes of a click, which it checks against the quote if there is one."""
    request = click(made, decision, at)
    trail = [made, request]
    if quote:
        trail.append(
            PriceChecked(at=at, signal_id=made.subject, request_id=request.request_id, quote=quote)
        )
    outputs = settle(card_view(trail), a_regime(), CardRules(), at)
    return next(output for output in outputs if isinstance(output, Event))

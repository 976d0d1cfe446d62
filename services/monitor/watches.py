"""Polls the prices of watched cards, and reports those that cross a level."""

import asyncio
from functools import partial

from services.monitor.decide import announce_crossing, is_price_settled, watch_on
from shared.api.regime import read_regime
from shared.bus import Bus, Transaction, transact
from shared.events.base import Event
from shared.events.contexts import Fact
from shared.events.decisions import WATCHES_TRAIL, DecisionMade
from shared.facts.quote import QUOTE
from shared.facts.read import read_fact
from shared.market.source import Market
from shared.views.card import card_view

MAX_WATCHES = 200
_QUOTES_AT_ONCE = 2  # Leaves the source free for the price at a click.


async def poll_watches(bus: Bus, market: Market, *, is_remote: bool = False) -> None:
    """Any number of replicas may poll: the card's trail lets only one report a crossing.

    A card can stay open over a weekend, and a remote source is not asked while nothing trades.
    """
    slots = asyncio.Semaphore(_QUOTES_AT_ONCE)

    async def poll(signal_id: str) -> None:
        async with slots:
            if watch := watch_on(card_view(await bus.trail(signal_id)), bus.clock()):
                quote = await read_fact(QUOTE, market, watch.made.signal, bus.clock())
                await transact(bus, partial(_decide, signal_id, quote))

    unexpired = {
        event.subject
        for event in await bus.trail(WATCHES_TRAIL, last=MAX_WATCHES)
        if isinstance(event, DecisionMade)
        and bus.clock() < event.card.expires_at
        and not (is_remote and is_price_settled(event.card.signal, bus.clock()))
    }
    # One card's error is raised only after every card has been polled.
    for error in await asyncio.gather(*map(poll, sorted(unexpired)), return_exceptions=True):
        if error:
            raise error


async def _decide(signal_id: str, quote: Fact[float], transaction: Transaction) -> list[Event]:
    regime = await read_regime(transaction)
    card, now = card_view(await transaction.trail(signal_id)), transaction.now()
    return announce_crossing(card, quote, regime.in_force(now), now)

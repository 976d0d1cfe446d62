"""Finding the cards that can still be answered."""

from datetime import timedelta

from shared.bus import Bus
from shared.bus.history import cursor_before, history
from shared.config.rules import Rules
from shared.events.decisions import CardDue
from shared.events.recommendations import RecommendationMade
from shared.views.card import CardView, card_view

_STREAMS = (RecommendationMade.stream,)


async def open_cards(bus: Bus, rules: Rules) -> dict[str, CardView]:
    """By signal id, oldest first.

    Approvals sets a timer for each card's deadline, so the timers list the cards that it has seen.
    Newer cards are found in recent history, going back one card lifetime.
    """
    now = bus.clock()
    since = now - timedelta(minutes=rules.cards.expire_minutes)
    recent = [
        event.signal.id
        async for page in history(bus, cursor_before(since, _STREAMS), _STREAMS)
        for event in page
        if isinstance(event, RecommendationMade) and now < event.expires_at
    ]
    timed = [due.signal_id for due in await bus.timers(CardDue)]
    trails = await bus.trails([*recent, *timed])
    cards = (card_view(trail.events) for trail in trails.values())
    still_open = [card for card in cards if card.is_open(now)]
    still_open.sort(key=lambda card: card.revisions[0].at)
    return {card.revisions[0].subject: card for card in still_open}

"""Finding the cards that can still be answered."""

from shared.bus import Bus
from shared.bus.history import cursor_of_group, history
from shared.events.decisions import CardDue
from shared.events.recommendations import RecommendationMade
from shared.views.card import CardView, card_view


async def open_cards(bus: Bus) -> dict[str, CardView]:
    """By signal id, oldest first.

    Approvals sets a timer for each card's deadline, so the timers list the cards that it has seen.
    The others are in the part of the stream that it has yet to finish.
    """
    now = bus.clock()
    unseen = await cursor_of_group(bus, "approvals", RecommendationMade.stream)
    recent = [
        event.signal.id
        async for page in history(bus, unseen, list(unseen))
        for event in page
        if isinstance(event, RecommendationMade) and now < event.expires_at
    ]
    timed = [due.signal_id for due in await bus.timers(CardDue)]
    trails = await bus.trails([*recent, *timed])
    cards = (card_view(trail.events) for trail in trails.values())
    still_open = [card for card in cards if card.is_open(now)]
    still_open.sort(key=lambda card: card.revisions[0].at)
    return {card.revisions[0].subject: card for card in still_open}

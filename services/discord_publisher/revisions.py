"""The notices that end a re-evaluation, and which revision must post the card."""

from collections.abc import Sequence
from datetime import datetime

from shared.events.base import Event, tag_of
from shared.events.bus_events import EntryDeadLettered
from shared.events.notices import NoticeRequested
from shared.events.recommendations import RecommendationMade, RevisionDropped
from shared.views.card import CardView
from shared.views.recommendation_text import call_change, differences

TOPIC = "revision"


def must_post_card(made: RecommendationMade, trail: Sequence[Event], publisher: str) -> bool:
    """Whether this revision must post the card, because all earlier posts were dead-lettered."""
    poster = None
    for event in trail:
        if isinstance(event, RecommendationMade):
            poster = poster or event.revision
        elif isinstance(event, EntryDeadLettered) and event.worker == publisher:
            poster = None if event.entry_type == tag_of(RecommendationMade) else poster
    return poster == made.revision


def revision_notice(made: RecommendationMade, card: CardView, now: datetime) -> list[Event]:
    """Discord does not notify of edits, so this pings if the call changed."""
    if made not in card.revisions[1:]:
        return []
    before = card.revisions[card.revisions.index(made) - 1]
    why = [made.change.why] if made.change else []
    title = f"revision {made.revision}: {call_change(made)}"
    ping = made.action != before.action and card.is_open(now)
    return [_notice(made, title, [*why, *differences(before, made)], now, ping=ping)]


def no_revision_notice(
    end: RevisionDropped | EntryDeadLettered, card: CardView, now: datetime
) -> list[Event]:
    if card.made is None or not card.objections:
        return []
    if isinstance(end, RevisionDropped):
        lines = [f"Revision {end.revision} was dropped: {end.reason}"]
    else:
        lines = [f"The {end.worker} worker gave up: `committee dead` has the cause."]
    return [_notice(card.made, "was not revised: the call is unchanged", lines, now, ping=False)]


def _notice(
    made: RecommendationMade, title: str, lines: list[str], now: datetime, *, ping: bool
) -> NoticeRequested:
    signal = made.signal
    return NoticeRequested(
        at=now,
        topic=TOPIC,
        title=f"{signal.named_idea} {title}",
        text="\n".join(lines),
        signal_id=signal.id,
        ping=ping,
    )

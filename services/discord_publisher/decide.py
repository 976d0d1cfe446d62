"""The publisher's rules: deadlines, obsolete notices, and the digest of expired signals."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from shared.events.base import Event, Timer
from shared.events.bus_events import AnswerRecorded
from shared.events.decisions import CardDue
from shared.events.notices import DigestClosed, DigestDue, NoticeRequested, SignalExpired
from shared.events.recommendations import RecommendationMade
from shared.events.replies import RepliesDue
from shared.events.whales import WhaleExpired, WhalePrompted
from shared.formats.text import counted, whole_lines
from shared.formats.times import show_time
from shared.views.card import CardView, card_view

DIGEST_DELAY = timedelta(seconds=10)
MAX_DIGEST_CHARACTERS = 2000  # Escaping at most doubles it, so Discord shows it whole.
REPLY_GRACE = timedelta(seconds=2)  # Allows for skew between Discord's clock and ours.
MIN_REREAD_DELAY, MAX_REREAD_DELAY = timedelta(seconds=15), timedelta(minutes=15)
INTENT = "intent to post"  # The name under which a step records that it may have posted.
LATE_POST_DELAY = timedelta(minutes=5)

_OPEN_CARD_TOPICS = ("reminder", "watch")

Expiry = SignalExpired | WhaleExpired


def view_of(made: RecommendationMade, trail: Sequence[Event]) -> CardView:
    """This recommendation's card, even if another was added by hand under the same id."""
    card = card_view(trail)
    is_its_own = made.revision > 1 or (card.revisions and card.revisions[0].at == made.at)
    return card if card.made and is_its_own else card_view([made])


def was_answered(card: CardView) -> bool:
    """Whether the trader answered in time, even if approvals has not confirmed it yet."""
    return (
        card.watch is not None
        or card.outcome in ("TAKE", "PASS")
        or any(request.by.allowed and card.is_open(request.at) for request in card.undecided)
    )


def late_post_timer(signal_id: str, trail: Sequence[Event], now: datetime) -> list[Timer]:
    """For a card that is given up: a request that was already sent may still reach Discord."""
    return [Timer(CardDue(at=now + LATE_POST_DELAY, signal_id=signal_id))] if intents(trail) else []


def intents(trail: Sequence[Event]) -> list[AnswerRecorded]:
    return [each for each in trail if isinstance(each, AnswerRecorded) and each.name == INTENT]


def is_obsolete(notice: NoticeRequested, trail: Sequence[Event], now: datetime) -> bool:
    """Whether the notice is in a digest, or about a closed card or levels that were revised."""
    if notice.trade and notice.trade.in_digest:
        return True
    card = card_view(trail)
    if notice.topic not in _OPEN_CARD_TOPICS or card.made is None:
        return False
    return not card.is_open(now) or (notice.topic == "watch" and notice.at < card.made.at)


def replies_timer(prompted: WhalePrompted) -> Timer:
    return Timer(RepliesDue(at=prompted.deadline + REPLY_GRACE, signal_id=prompted.signal.id))


def reread_timer(prompted: WhalePrompted, now: datetime) -> Timer:
    """Back off: the longer replies have been unreadable, the longer the delay."""
    pause = min(max((now - prompted.deadline) / 4, MIN_REREAD_DELAY), MAX_REREAD_DELAY)
    return Timer(RepliesDue(at=now + pause, signal_id=prompted.signal.id))


def digest_timer(expired: Expiry) -> Timer:
    return Timer(DigestDue(at=expired.at + DIGEST_DELAY, day=expired.at.astimezone(UTC).date()))


def close_digest(due: DigestDue, trail: Sequence[Event], now: datetime) -> list[Event]:
    """List every expiry since the last digest, unless a later expiry's timer will."""
    pending: list[Expiry] = []
    for event in trail:
        if isinstance(event, Expiry):
            pending.append(event)
        elif isinstance(event, DigestClosed):
            pending.clear()
    if not pending or any(due.at < expired.at + DIGEST_DELAY for expired in pending):
        return []
    lines = whole_lines([_line(expired) for expired in pending], MAX_DIGEST_CHARACTERS)
    if more := len(pending) - len(lines):
        lines.append(f"and {more} more")
    title = f"{counted(len(pending), 'signal')} expired with no card"
    notice = NoticeRequested(at=now, topic="digest", title=title, text="\n".join(lines))
    return [DigestClosed(at=now, day=due.day), notice]


def _line(expired: Expiry) -> str:
    signal = expired.signal
    if isinstance(expired, WhaleExpired):
        what = f"a whale alert of {show_time(signal.fired_at)} that you were never shown"
    else:
        what = show_time(expired.expires_at)
    return f"{signal.named_idea}, {what} ({signal.id})"

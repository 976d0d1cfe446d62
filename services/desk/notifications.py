"""What a browser is notified of: open cards and prompts, their reminders, and open trades."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import quote

from msgspec import Struct

from shared.api.open_cards import open_cards
from shared.api.trade_notices import recent_trade_notices
from shared.bus import Bus
from shared.events.notices import NoticeRequested, notice_trail
from shared.events.recommendations import RecommendationMade
from shared.events.whales import WhaleDue
from shared.formats.names import plain_text
from shared.formats.times import show_time
from shared.views.card import CardView, card_view
from shared.views.whale import whale_view

_NEW_FOR = timedelta(minutes=30)  # A browser that was closed for longer is not told of old news.
_MAX_NOTICES = 20
_WATCH_TOPICS = ("reminder", "watch")


class Notification(Struct, frozen=True):
    tag: str  # A browser shows each tag once.
    title: str
    body: str
    url: str
    is_new: bool


class Reminder(NamedTuple):
    title: str
    card: RecommendationMade


async def read_reminders(bus: Bus) -> list[Reminder]:
    """Those whose cards are still open, newest first."""
    notices = await _card_notices(bus, "reminder")
    trails = await bus.trails((each.signal_id or "" for each in notices), archived=False)
    cards = {signal_id: card_view(trail.events) for signal_id, trail in trails.items()}
    return [
        Reminder(each.title, card.made)
        for each in reversed(notices)
        if (card := cards[each.signal_id or ""]).made and card.is_open(bus.clock())
    ]


async def read_notifications(bus: Bus) -> list[Notification]:
    """All that still apply. A browser withdraws any other that it is showing."""
    now, cards = bus.clock(), await open_cards(bus)
    notices = [each for topic in _WATCH_TOPICS for each in await _card_notices(bus, topic)]
    notices = [each for each in notices if each.signal_id in cards]
    notices += await recent_trade_notices(bus, _MAX_NOTICES)
    return [
        *_of_cards(cards, now),
        *await _of_prompts(bus, now),
        *(_of_notice(each, now) for each in notices if not (each.trade and each.trade.in_digest)),
        *(_of_notice(each, now) for each in await _digests(bus)),
    ]


async def _recent(bus: Bus, topic: str) -> list[NoticeRequested]:
    """Twice the limit is read, since the trail also has each notice's post."""
    [trail] = (await bus.trails([notice_trail(topic)], 2 * _MAX_NOTICES, archived=False)).values()
    return [each for each in trail.events if isinstance(each, NoticeRequested)]


async def _card_notices(bus: Bus, topic: str) -> list[NoticeRequested]:
    return [each for each in await _recent(bus, topic) if each.signal_id]


async def _digests(bus: Bus) -> list[NoticeRequested]:
    return [each for each in await _recent(bus, "trade") if not each.trade]


def _of_cards(cards: Mapping[str, CardView], now: datetime) -> Iterator[Notification]:
    for signal_id, card in cards.items():
        first, made = card.revisions[0], card.revisions[-1]
        yield Notification(
            f"card {signal_id} {first.at.timestamp()}",
            f"New card: {made.signal.idea}",
            f"The committee says {made.action}. It expires {show_time(made.expires_at)}.",
            f"/signals/{signal_id}",
            is_new=now - first.at < _NEW_FOR and not card.outcome,
        )


async def _of_prompts(bus: Bus, now: datetime) -> list[Notification]:
    trails = await bus.trails(due.signal_id for due in await bus.timers(WhaleDue))
    whales = (whale_view(trail.events) for trail in trails.values())
    return [
        Notification(
            f"prompt {prompt.signal.id} {prompt.at.timestamp()}",
            f"Whale alert: {prompt.signal.idea}",
            f"Confirm it with a screenshot by {show_time(prompt.deadline)}.",
            f"/signals/{prompt.signal.id}",
            is_new=now - prompt.at < _NEW_FOR,
        )
        for whale in whales
        if (prompt := whale.prompted) and not whale.outcome and now < prompt.deadline
    ]


def _of_notice(notice: NoticeRequested, now: datetime) -> Notification:
    trade = notice.trade
    about = trade.trade_id if trade else notice.signal_id
    if about and about == notice.signal_id:
        url = f"/signals/{about}"
    else:
        url = f"/trades/{quote(about)}" if about and not about.startswith("file:") else "/trades"
    tag = f"{notice.topic} {about} {trade.key if trade else ''} {notice.at.timestamp()}"
    title, body = plain_text(notice.title), plain_text(notice.text)
    return Notification(tag, title, body, url, is_new=now - notice.at < _NEW_FOR)

"""Tells the trader once when a loss limit is passed."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from shared.api.limits import read_limits
from shared.bus import Step, Worker
from shared.config.rules import Rules
from shared.events.base import Event
from shared.events.book import ReadMergedBook
from shared.events.decisions import DecisionMade
from shared.events.journal import JournalChanged, StopMoved
from shared.events.limits import LIMIT_TOPIC, Limit
from shared.events.notices import NoticeRequested, notice_trail
from shared.events.recommendations import RecommendationMade
from shared.formats.times import show_date
from shared.portfolio.limits import limits_in_force

# A card is a cue too, because the positions file changes and options lapse without an event.
_READS = (JournalChanged, StopMoved, DecisionMade, RecommendationMade)
_RECENT = 200
_OPEN_RISK_PASSED = "Past your limit on open risk"
_OPEN_RISK_OK = "Back within your limit on open risk"


def worker(rules: Rules, merged_book: ReadMergedBook) -> Worker:
    async def handle(step: Step[Event]) -> list[NoticeRequested]:
        if not limits_in_force(rules.risk):
            return []
        sent = await step.trail(notice_trail(LIMIT_TOPIC), last=_RECENT)
        limits = await read_limits(step.bus, await merged_book(), rules.risk)
        titles = [each.title for each in sent if isinstance(each, NoticeRequested)]
        return list(notices(limits, titles, step.now()))

    return Worker("limits", _READS, handle, batch=500, low_priority=True)


def notices(
    limits: Sequence[Limit], sent: Sequence[str], now: datetime
) -> Iterator[NoticeRequested]:
    """`sent` has the titles of earlier notices, oldest first. A title names its day or week."""
    on_open_risk = [title for title in sent if title in (_OPEN_RISK_PASSED, _OPEN_RISK_OK)]
    was_over = on_open_risk[-1:] == [_OPEN_RISK_PASSED]
    for limit in limits:
        is_passed = limit.status == "passed"
        if limit.name == "open_risk":
            title = _OPEN_RISK_PASSED if is_passed else _OPEN_RISK_OK
            is_new = not was_over if is_passed else was_over and limit.status == "ok"
        elif is_passed and limit.since:
            week = "week of " if limit.name == "weekly_loss" else ""
            title = f"Past your {limit.label}, {week}{show_date(limit.since)}"
            is_new = title not in sent
        else:
            continue
        if is_new:
            effect = " The committee will not say TAKE, and a Take is recorded as an override."
            text = limit.sentence + (effect if is_passed else "")
            yield NoticeRequested(at=now, topic=LIMIT_TOPIC, title=title, text=text, ping=is_passed)

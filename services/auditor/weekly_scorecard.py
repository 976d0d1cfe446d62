"""Posts the weekly scorecard. The first grade or fill sets the timer, and each post the next."""

from calendar import SATURDAY
from datetime import datetime, time, timedelta

from shared.api.scorecard import read_scorecard
from shared.bus import Step, Worker
from shared.events.base import Output, Timer
from shared.events.journal import JournalChanged
from shared.events.notices import NoticeRequested, notice_trail
from shared.events.outcomes import ScorecardDue, SignalGraded
from shared.formats.times import show_date
from shared.store import queries
from shared.store.read_models import ReadModels
from shared.trading.hours import new_york_date, new_york_time
from shared.views.scorecard_text import scorecard_post

TOPIC = "scorecard"

_HOUR = time(9)  # In New York, when Friday's bars have been graded.
_WEEK = timedelta(weeks=1)
_NEARLY_DUE = timedelta(days=1)  # A late post this close to the next one replaces it.


def worker() -> Worker:
    return Worker("scorecard", (SignalGraded, JournalChanged, ScorecardDue), _handle, batch=500)


def next_post(after: datetime) -> datetime:
    today = new_york_date(after)
    saturday = today + timedelta(days=(SATURDAY - today.weekday()) % 7)
    this_week = new_york_time(saturday, _HOUR)
    return this_week if this_week > after else new_york_time(saturday + _WEEK, _HOUR)


async def _handle(step: Step[SignalGraded | JournalChanged | ScorecardDue]) -> list[Output]:
    dues = [event.at for event in step.events if isinstance(event, ScorecardDue)]
    now = max([step.now(), *dues])  # The replica that fired the timer may have a faster clock.
    timer = Timer(ScorecardDue(at=next_post(now)))
    if not dues:
        return [timer]
    posted = await step.trail(notice_trail(TOPIC))
    last = max((each.at for each in posted if isinstance(each, NoticeRequested)), default=None)
    if last and now < next_post(last + _NEARLY_DUE):
        return [timer]

    read_models, card = ReadModels(step.bus), await read_scorecard(step.bus)
    if not (card.graded or card.fills.closed):
        return []
    today = new_york_date(now)
    notice = NoticeRequested(
        at=now,
        topic=TOPIC,
        title=f"Weekly scorecard, {show_date(today)}",
        text=scorecard_post(card, await read_models.read(queries.graded_since, today - _WEEK)),
    )
    return [notice, timer]

"""The scorecard, posted once a week. The first grade sets its timer, and each post the next."""

from calendar import SATURDAY
from datetime import UTC, datetime, time, timedelta

from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.events.base import Output, Timer
from shared.events.notices import NoticeRequested, notice_trail
from shared.events.outcomes import ScorecardDue, SignalGraded
from shared.formats.times import show_date
from shared.store import queries
from shared.store.read_models import ReadModels
from shared.trading.hours import NEW_YORK, new_york_date
from shared.views.scorecard_text import scorecard_post

TOPIC = "scorecard"

_HOUR = time(9)  # In New York, when Friday's bars have been graded.
_WEEK = timedelta(weeks=1)
_NEARLY_DUE = timedelta(days=1)  # A late post this close to the next one replaces it.


async def run(bus: Bus, consumer_config: ConsumerConfig | None = None) -> None:
    await consume(
        bus, Worker("scorecard", (SignalGraded, ScorecardDue), _handle, batch=500), consumer_config
    )


def next_post(after: datetime) -> datetime:
    today = new_york_date(after)
    saturday = today + timedelta(days=(SATURDAY - today.weekday()) % 7)
    times = (datetime.combine(day, _HOUR, NEW_YORK) for day in (saturday, saturday + _WEEK))
    return next(at for at in times if at > after).astimezone(UTC)


async def _handle(step: Step[SignalGraded | ScorecardDue]) -> list[Output]:
    dues = [event.at for event in step.events if isinstance(event, ScorecardDue)]
    now = max([step.now(), *dues])  # The replica that fired the timer may have a faster clock.
    timer = Timer(ScorecardDue(at=next_post(now)))
    if not dues:
        return [timer]
    posted = await step.trail(notice_trail(TOPIC))
    last = max((each.at for each in posted if isinstance(each, NoticeRequested)), default=None)
    if last and now < next_post(last + _NEARLY_DUE):
        return [timer]

    read_models = ReadModels(step.bus)
    if not (card := await read_models.read(queries.scorecard)).graded:
        return []
    today = new_york_date(now)
    notice = NoticeRequested(
        at=now,
        topic=TOPIC,
        title=f"Weekly scorecard, {show_date(today)}",
        text=scorecard_post(card, await read_models.read(queries.graded_since, today - _WEEK)),
    )
    return [notice, timer]

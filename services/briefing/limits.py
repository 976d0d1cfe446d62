"""The loss limits that are passed now, or were at the end of a day since the last briefing."""

from datetime import datetime, time, timedelta

from shared.api.limits import read_limits
from shared.bus import Bus
from shared.config.rules import RiskRules
from shared.events.book import MergedBook
from shared.events.limits import blocking
from shared.trading.hours import new_york_date, new_york_time

_MAX_DAYS = 7


async def passed_limits(bus: Bus, book: MergedBook, risk: RiskRules, since: datetime) -> list[str]:
    """A morning briefing is written after the daily limit has started afresh."""
    today = new_york_date(bus.clock())
    limits = []
    for ago in range(min((today - new_york_date(since)).days, _MAX_DAYS), 0, -1):
        day_ends = new_york_time(today - timedelta(days=ago), time.max)
        limits += blocking(await read_limits(bus, None, risk, day_ends))
    limits += blocking(await read_limits(bus, book, risk))
    latest = {(each.name, each.since): each.sentence.removesuffix(".") for each in limits}
    return list(dict.fromkeys(latest.values()))

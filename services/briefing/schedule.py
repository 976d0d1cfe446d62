"""When a briefing is due. Days are in the trader's time zone."""

from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from shared.config.rules import BriefingRules

_DAY = timedelta(days=1)
_NEARLY_DUE = timedelta(hours=6)  # A late briefing is skipped if the next is this close.


class Schedule(NamedTuple):
    zone: ZoneInfo
    hour: time | None  # None when it is off.

    def day_of(self, at: datetime) -> date:
        return at.astimezone(self.zone).date()

    def next_after(self, now: datetime) -> datetime | None:
        return min((due for due in self._due_times(now).values() if due > now), default=None)

    def day_due(self, timer_at: datetime, now: datetime) -> date | None:
        """The day to brief when a timer fires, if any. The timer may be late or use an old time."""
        upcoming = self.next_after(now)
        if upcoming is None or upcoming - now < _NEARLY_DUE:
            return None
        day = max(day for day, due in self._due_times(now).items() if due <= now)
        return day if day >= self.day_of(timer_at) else None

    def _due_times(self, now: datetime) -> dict[date, datetime]:
        """In UTC, where an hour that the clocks skip or repeat is still one instant."""
        if self.hour is None:
            return {}
        days = (self.day_of(now) + step * _DAY for step in (-1, 0, 1))
        return {day: datetime.combine(day, self.hour, self.zone).astimezone(UTC) for day in days}


def schedule_of(rules: BriefingRules) -> Schedule:
    zone = ZoneInfo(rules.timezone)
    if rules.time == "off":
        return Schedule(zone, None)
    hour, minute = rules.time.split(":")
    return Schedule(zone, time(int(hour), int(minute)))

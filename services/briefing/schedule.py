"""When a briefing is due. Days are those of the trader's own zone."""

from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from shared.config.rules import BriefingRules

_DAY = timedelta(days=1)
_NEARLY_DUE = timedelta(hours=6)  # A late briefing this close to the next is left to that one.


class Schedule(NamedTuple):
    zone: ZoneInfo
    hour: time | None  # None when it is off.

    def day_of(self, at: datetime) -> date:
        return at.astimezone(self.zone).date()

    def next_after(self, now: datetime) -> datetime | None:
        return min((due for due in self._around(now).values() if due > now), default=None)

    def owed(self, set_for: datetime, now: datetime) -> date | None:
        """The day whose briefing a timer calls for. It may be late, or set under other rules."""
        coming = self.next_after(now)
        if coming is None or coming - now < _NEARLY_DUE:
            return None
        day = max(day for day, due in self._around(now).items() if due <= now)
        return day if day >= self.day_of(set_for) else None

    def _around(self, now: datetime) -> dict[date, datetime]:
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

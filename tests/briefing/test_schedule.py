from datetime import UTC, date, datetime, timedelta

import pytest

from services.briefing.schedule import schedule_of
from services.briefing.worker import worker
from services.cli.wiring import Wiring
from shared.bus import consume
from shared.config.rules import BriefingRules
from shared.events.jobs import JobFinished, JobRequested
from shared.events.notices import NoticeRequested
from tests.support import QUICK, arrival, drained, eventually, in_background, rewind, stored


@pytest.mark.parametrize("time", ["06:00", "2:30", "01:30", "00:00", "23:59"])
def test_every_date_of_a_year_has_one_briefing_across_daylight_saving_changes(time):
    schedule = schedule_of(BriefingRules(time=time))
    due, days = datetime(2026, 1, 1, 4, 59, 30, tzinfo=UTC), []

    for _ in range(365):
        due = schedule.next_after(due)
        days.append(schedule.day_due(due, due))

    assert days == [date(2026, 1, 1) + timedelta(days=n) for n in range(365)]


def test_a_late_briefing_is_skipped_when_the_next_is_nearly_due():
    schedule = schedule_of(BriefingRules(timezone="UTC"))
    timer_at = datetime(2026, 3, 1, 6, tzinfo=UTC)

    assert schedule.day_due(timer_at, datetime(2026, 3, 9, 3, tzinfo=UTC)) is None
    assert schedule.day_due(timer_at, datetime(2026, 3, 9, 9, tzinfo=UTC)) == date(2026, 3, 9)


@pytest.fixture
def briefing_at(real_bus, make_settings, tmp_path):
    def start_at(time):
        (rules := tmp_path / "rules.toml").write_text(f'[briefing]\ntime = "{time}"')
        settings = make_settings(COMMITTEE_RULES=rules)
        sources = Wiring(real_bus, settings).briefing_sources()
        return in_background(consume(real_bus, worker(real_bus, settings, sources), QUICK))

    return start_at


async def briefed(bus, timers):
    await arrival(bus, JobRequested, timers)
    await drained(bus)
    return [each.job_id for each in await stored(bus, JobFinished)]


async def test_replicas_brief_once_a_day_and_once_after_a_long_stop(real_bus, clock, briefing_at):
    async with briefing_at("06:00"), briefing_at("06:00"):
        await drained(real_bus)
        assert await stored(real_bus, JobFinished) == []
        clock.advance(hours=19)
        assert await briefed(real_bus, 1) == ["briefing-2026-03-11"]
    clock.advance(days=9, hours=3)
    async with briefing_at("06:00"):
        await briefed(real_bus, 2)
        await rewind(real_bus)
        assert await briefed(real_bus, 2) == ["briefing-2026-03-11", "briefing-2026-03-20"]
    assert len(await stored(real_bus, NoticeRequested)) == 2


@pytest.mark.parametrize(
    ("time", "timers", "count"), [("05:00", 2, 1), ("9:00", 2, 1), ("off", 1, 0)]
)
async def test_a_changed_time_never_doubles_a_day(
    real_bus, clock, briefing_at, time, timers, count
):
    async with briefing_at("06:00"):
        await drained(real_bus)
    clock.advance(hours=12)
    async with briefing_at(time):
        await eventually(lambda: timers_set(real_bus, timers))
        clock.advance(hours=11)
        assert await briefed(real_bus, timers) == ["briefing-2026-03-11"] * count


async def timers_set(bus, count):
    return await bus.connection.call("ZCARD", bus.connection.prefix + "timers") == count

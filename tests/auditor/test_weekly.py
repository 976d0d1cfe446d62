from datetime import UTC, datetime, timedelta

import pytest

from services.auditor import weekly_scorecard
from shared.bus import consume
from shared.events.base import Timer
from shared.events.notices import NoticeRequested
from shared.events.outcomes import ScorecardDue
from shared.formats.names import plain_text
from shared.render.notice_card import notice_card
from shared.views.scorecard_sections import GATES
from tests.builders import admitted
from tests.shared.graded import carded, each, stopped
from tests.support import QUICK, arrival, drained, rewind, stop, stored

SATURDAY = datetime(2026, 3, 14, 13, tzinfo=UTC)
WEEK = timedelta(weeks=1)


@pytest.fixture
def replica(bus, start):
    return lambda: start(consume(bus, weekly_scorecard.worker(), QUICK))


async def posts_by(bus, now):
    await drained(bus)
    bus.clock.now = now
    await bus.fire_timers()
    await drained(bus)
    return await stored(bus, NoticeRequested)


def test_it_is_due_on_saturday_at_nine_in_new_york_whatever_the_season():
    winter = datetime(2026, 3, 7, 14, tzinfo=UTC)

    assert weekly_scorecard.next_post(winter - timedelta(seconds=1)) == winter
    assert weekly_scorecard.next_post(winter) == SATURDAY


async def test_two_replicas_post_once_a_week_through_a_repeated_timer_and_a_rewind(bus, replica):
    await bus.append(*carded(2))
    await replica(), await replica()

    assert await posts_by(bus, SATURDAY - timedelta(seconds=1)) == []
    [first] = await posts_by(bus, SATURDAY)
    await bus.append(Timer(ScorecardDue(at=SATURDAY)))
    await rewind(bus)
    assert await posts_by(bus, SATURDAY + timedelta(days=3)) == [first]
    [_, second] = await posts_by(bus, SATURDAY + WEEK)

    assert first.title == "Weekly scorecard, Mar 14, 2026"
    assert "New this week: 1." in first.text
    assert "New this week: 0." in second.text


async def test_a_long_stop_ends_in_one_post_even_just_before_the_next_is_due(bus, replica):
    await bus.append(*carded(2))
    running = await replica()
    await drained(bus)
    await stop(running)
    bus.clock.now = SATURDAY + 5 * WEEK - timedelta(hours=1)

    await replica()

    await arrival(bus, NoticeRequested)
    assert len(await posts_by(bus, SATURDAY + 5 * WEEK)) == 1
    assert len(await posts_by(bus, SATURDAY + 6 * WEEK)) == 2


async def test_nothing_is_posted_while_nothing_has_been_graded(bus, replica):
    await bus.append(admitted(), Timer(ScorecardDue(at=SATURDAY)))
    await replica()

    assert await posts_by(bus, SATURDAY + WEEK) == []


async def test_a_full_post_reaches_discord_whole_and_has_no_columns(bus, replica):
    answers = [("TAKE", "TAKE"), ("TAKE", "PASS"), ("TAKE", None), ("PASS", "TAKE")]
    await bus.append(*(event for gate in GATES for event in each([-1] * 20, stopped, gate)))
    await bus.append(*(e for pair in answers for e in each([2, -1], carded, *pair, price=99)))
    await replica()

    [post] = await posts_by(bus, SATURDAY)

    assert "Daily cap — saved 20.0R. 20 trades" in post.text
    assert "  " not in post.text
    assert len(post.text) < 3500
    assert notice_card(post).lines[0][1] == plain_text(post.text).replace("\n\n", "\n")

"""A 5-minute, a daily and a weekly strategy buy ACME at 100, on Tuesday 10 March at 15:00.

Until then every 5-minute bar has spanned 0.4, every day 2 and every week 4, so those are the ATRs.
The stop is 1.5 ATRs away, and the targets 3 and 4.5.
"""

import json
from datetime import date, datetime
from itertools import groupby

import pytest

from services.monitor import charts
from services.replay.market import open_past_market
from services.replay.simulation import Simulation
from shared.bus import Bus
from shared.bus.sequential_runner import SequentialRunner
from shared.core.clock import ManualClock
from shared.events.bus_events import EntryDeadLettered
from shared.events.decisions import CardExpired
from shared.events.lessons import LessonLearned
from shared.events.lookups import ChartDrawn
from shared.events.outcomes import BaselineMeasured, SignalGraded
from shared.events.recommendations import RecommendationMade
from shared.market.source import Bar
from shared.render.chart import draw_chart
from shared.store.images import Images
from shared.trading.hours import NEW_YORK
from tests.auditor.bars import daily, intraday, save
from tests.support import stored

RULES = """
[strategies.scalp]
[strategies.swing]
[strategies.position]
expire_minutes = 780
"""
TIMEFRAMES = {"scalp": "5m", "swing": "1d", "position": "1w"}


def at(month, day, hour, minute=0):
    return datetime(2026, month, day, hour, minute, tzinfo=NEW_YORK)


FIRED_AT = at(3, 10, 15)
CALM, UP, DOWN = (100, 100.2, 99.8, 100), (100, 102, 100, 100), (100, 100, 98, 100)
FIVES_BEFORE = intraday(at(3, 9, 9, 30), *[CALM] * 78, minutes=5)
FIVES_BEFORE += intraday(at(3, 10, 9, 30), *[CALM] * 66, minutes=5)
FIVES_AFTER = intraday(FIRED_AT, *[CALM] * 4, (100, 101.3, 99.8, 100), *[CALM] * 7, minutes=5)
DAYS_BEFORE = daily(*[UP, DOWN] * 101, first=date(2026, 3, 9), step=-1)  # From Monday 19 May.
DAYS_AFTER = daily(
    (100, 101.3, 99.8, 100),
    UP,
    (100, 100, 96.5, 100),  # Thursday, the second session after the alerts.
    *[UP] * 47,
    (100, 103, 100, 103),  # 20 May, the fiftieth.
    (103, 103, 90, 90),
    *[(90, 91, 89, 90)] * 70,
)


def weeks_before():
    by_week = groupby(DAYS_BEFORE[:-1], lambda bar: bar.opens_at.isocalendar()[:2])
    weeks = [list(days) for _, days in by_week]
    return [Bar(days[0].opens_at, days[-1].closes_at, 100, 102, 98, 100) for days in weeks]


@pytest.fixture
async def run(redis_url, namespace, make_settings, tmp_path):
    """Every event of the run, and the images that it saved."""
    folder = save(tmp_path / "bars", "ACME", DAYS_BEFORE + DAYS_AFTER)
    save(folder, "ACME.5m", FIVES_BEFORE + FIVES_AFTER)
    (rules := tmp_path / "rules.toml").write_text(RULES)
    settings = make_settings(COMMITTEE_MARKET_DATA=folder, COMMITTEE_RULES=rules)
    clock, market = ManualClock(FIRED_AT), open_past_market(folder, at(12, 1, 0))
    async with Bus(redis_url, namespace, clock) as bus:
        artist = SequentialRunner(bus, [charts.worker(settings, market)])
        await artist.join()
        async with Simulation(bus, clock, settings, market) as desk:
            for name, timeframe in TIMEFRAMES.items():
                alert = {"ticker": "ACME", "direction": "LONG", "price": 100, "score": 85}
                alert |= {"id": name, "strategy": name, "timeframe": timeframe}
                await desk.submit(json.dumps(alert).encode())
            await artist.drain()
            await desk.advance_to(at(9, 1, 0))
        assert not await stored(bus, EntryDeadLettered)
        return await stored(bus), Images(settings.data_dir)


def test_each_gets_the_levels_chart_expiry_and_grade_of_its_own_timeframe(run):
    events, images = run

    def of_each(kind):
        found = [event for event in events if isinstance(event, kind)]
        assert sorted(event.subject for event in found) == sorted(TIMEFRAMES)
        return [next(event for event in found if event.subject == name) for name in TIMEFRAMES]

    cards = of_each(RecommendationMade)
    assert [(card.plan.stop, *card.plan.targets) for card in cards] == [
        (99.4, 101.2, 101.8),
        (97, 106, 109),
        (94, 112, 118),
    ]

    candles = FIVES_BEFORE, DAYS_BEFORE, weeks_before()
    for card, drawn, bars in zip(cards, of_each(ChartDrawn), candles, strict=True):
        expected = draw_chart(card.signal, card.plan, bars, "CSV files", TIMEFRAMES[card.subject])
        assert drawn.image == images.save(expected), card.subject

    # With its hold; after 60 trading minutes today and 180 tomorrow; after two sessions' worth.
    expiries = [at(3, 10, 15, 50), at(3, 11, 12, 30), at(3, 12, 15)]
    assert [card.expires_at for card in cards] == expiries
    assert [event.at for event in of_each(CardExpired)] == expiries

    graded = of_each(SignalGraded)
    assert [(each.grade.result, each.grade.r, each.grade.exited_at) for each in graded] == [
        ("WIN", 2, at(3, 10, 15, 25)),  # (101.2 - 100) / 0.6
        ("LOSS", -1, at(3, 12, 16)),  # (97 - 100) / 3
        ("EXPIRED", 0.5, at(5, 20, 16)),  # (103 - 100) / 6
    ]
    times = [at(3, 10, 16, 45), at(3, 13, 0, 30), at(5, 21, 0, 30)]
    assert [each.at for each in graded] == times

    assert [(each.lesson.kind, each.lesson.actual) for each in of_each(LessonLearned)] == [
        ("strategy scalp", "WIN, +2.00R on the underlying in 25 trading minutes"),
        ("strategy swing", "LOSS, -1.00R on the underlying in 2 trading days"),
        ("strategy position", "EXPIRED, +0.50R on the underlying in 50 trading days"),
    ]
    # Prices were flat for the later entries, and there are no more 5-minute bars for the scalp's.
    baselines = {event.subject: event.r for event in events if isinstance(event, BaselineMeasured)}
    assert baselines == {"swing": 0, "position": 0}

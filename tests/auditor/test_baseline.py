"""The same trade, entered at random times."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from services.auditor.baseline import (
    entries_window,
    entry_times,
    is_comparable,
    measure,
    plan_entries,
)
from services.auditor.worker import worker
from shared.events.outcomes import BaselineMeasured, Levels
from shared.market import open_market
from shared.market.bars import closed_after
from shared.market.source import BarWindow
from shared.trading.hours import NEW_YORK
from tests.auditor.bars import (
    BELL,
    LATER,
    QUIET,
    a_long,
    daily,
    graded,
    inputs_of,
    intraday,
    past,
    rejected,
    save,
)
from tests.auditor.worlds import STRATEGIES, study
from tests.builders import received
from tests.support import drained, stored

STOP = (100, 101, 97, 98)


def rising(days):
    """From 200, by 1% a day."""
    return [(p := 200 * 1.01**n, p * 1.01, p, p * 1.01) for n in range(days)]


def baseline_of(signal, rows, knows_splits=True):
    bars = daily(*rows)
    entries = plan_entries(signal, graded(signal, bars, knows_splits=True))
    window = entries_window(entries)
    after = closed_after(bars, window.starts_at, LATER)
    return measure(entries, window, BarWindow([], after, (), knows_splits), LATER)


def test_the_stop_and_target_keep_their_distances_in_percent():
    rows = [STOP, QUIET, QUIET, *rising(14)]
    short = replace(a_long(hold="3d", stop=104, targets=(92,)), direction="BEARISH")

    assert baseline_of(a_long(hold="3d"), rows).r == pytest.approx(3.0301 / 2, abs=1e-4)
    assert baseline_of(a_long(hold="3d", targets=(103,)), rows).r == 1.5
    assert baseline_of(short, rows).r == pytest.approx(-3.0301 / 4, abs=1e-4)


def test_entries_fall_after_the_hold_at_the_signals_time_of_day():
    fired_at = BELL - timedelta(hours=5)  # Monday at 11:00. The hold ends on Thursday.
    draws = [entry_times(a_long(id=f"s{n}", hold="3d"), fired_at) for n in range(30)]

    times = {at.astimezone(NEW_YORK) for draw in draws for at in draw}

    assert {(at.hour, at.minute) for at in times} == {(11, 0)}
    assert sorted(at.day for at in times) == [13, 16, 17, 18, 19, 20, 23, 24, 25, 26]
    assert draws[0] == entry_times(a_long(id="s0", hold="3d"), fired_at)


def test_there_is_none_for_an_unfilled_trade_a_missing_day_or_a_possible_split():
    signal, unfilled = a_long(hold="3d"), a_long(hold="3d", entry=90, stop=88)
    halved = [*[QUIET] * 8, *[(50, 50.5, 49.5, 50)] * 9]

    assert plan_entries(unfilled, graded(unfilled, daily(*[QUIET] * 3))) is None
    assert baseline_of(signal, [*[QUIET] * 8, None, *[QUIET] * 8]) is None
    assert baseline_of(signal, halved, knows_splits=False) is None


@pytest.mark.parametrize(
    ("stop", "has_finer", "expected"),
    [(99, False, False), (97, False, True), (99, True, True)],
)
@pytest.mark.parametrize("row", [QUIET, STOP])
def test_a_tight_stop_inside_a_daily_bar_is_not_compared(stop, has_finer, expected, row):
    """The ATR is 2, so three hours of a day usually span 1.36."""
    [day] = daily(row)
    signal = a_long(fired_at=day.opens_at + timedelta(hours=3), stop=stop)
    finer = (intraday(signal.fired_at, *[row] * 7),) if has_finer else ()
    window = inputs_of(received(signal, signal.fired_at)).window
    levels = Levels(entry=100, stop=stop, targets=(104,), source="alert")

    assert is_comparable(window, BarWindow(past(), [day], finer), levels) == expected


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_in_a_rising_market_a_strategy_with_no_edge_does_as_well_as_its_baseline(strategy):
    own, baseline, error = study(strategy, worlds=24, days=250)

    assert own > 0.3
    assert abs(own - baseline) < 3 * error < 0.2


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_planted_edge_shows(strategy):
    """Without it a trade makes about 0.47R."""
    own, baseline, _ = study(strategy, worlds=24, days=250, edge=0.004, rest=25)

    assert own - baseline > 0.8 * (own - 0.47) > 0.4


async def test_it_is_recorded_once_and_only_when_its_bars_have_come(
    real_bus, clock, tmp_path, start
):
    bars = past() + daily(*[QUIET] * 20)
    market = open_market(save(tmp_path / "bars", "ACME", bars[:25]), clock)
    await real_bus.append(rejected(a_long(hold="1d")))
    await start(real_bus, worker(market))

    for day in range(40):
        await drained(real_bus)
        if day == 22:
            assert not await stored(real_bus, BaselineMeasured)
            save(tmp_path / "bars", "ACME", bars)
        clock.advance(days=1)
        await real_bus.fire_timers()

    [measured] = await stored(real_bus, BaselineMeasured)
    assert (measured.subject, measured.r, measured.entries) == ("sig_ACME", 0, 5)
    assert await real_bus.connection.call("ZCARD", real_bus.connection.prefix + "timers") == 0

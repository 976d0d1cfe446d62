"""Grading over holds from minutes to a year. The usual signal fires on Tuesday at 10:00."""

from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest
from msgspec.structs import replace

from services.auditor.schedule import next_check
from services.auditor.worker import audit, worker
from shared.bus import Transaction
from shared.events.outcomes import BaselineMeasured, GradePending, GradingDue, SignalGraded
from shared.market import open_market
from shared.trading.hours import sessions_from
from shared.views.grade_and_fill_text import show_time_held
from shared.views.retention import ALL, retention_of
from tests.auditor.bars import (
    BELL,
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
from tests.builders import received
from tests.fakes.yahoo import TOO_MANY, fake_yahoo
from tests.support import arrival, drained, eventually, stored

OPEN = datetime(2026, 3, 10, 13, 30, tzinfo=UTC)
TEN, CLOSE = OPEN + timedelta(minutes=30), OPEN + timedelta(hours=6.5)
DAY, MINUTE = timedelta(days=1), timedelta(minutes=1)
ABOVE, FIRST, STOP = (101, 101, 101, 101), (100, 104, 99, 103), (100, 101, 97, 98)


def a_scalp(**fields):
    return a_long(**{"fired_at": TEN, "timeframe": "5m", "hold": "50m"} | fields)


def fives(*rows, at=TEN):
    return intraday(at, *rows, minutes=5)


async def run_until(bus, clock, until):
    """Stop every quarter of an hour on the first day, and then once a day."""
    slow_from = clock() + DAY
    while clock() < until:
        await drained(bus)
        clock.now += 15 * MINUTE if clock() < slow_from else DAY
        await bus.fire_timers()
    await drained(bus)


@pytest.mark.parametrize(
    ("rows", "result", "r", "minutes"),
    [
        pytest.param([*[QUIET] * 9, ABOVE, STOP], "EXPIRED", 0.5, 50, id="bar 11 is too late"),
        pytest.param([*[QUIET] * 9, STOP], "LOSS", -1, 50, id="bar 10 is not"),
        pytest.param([QUIET, FIRST, *[QUIET] * 8], "WIN", 2, 10, id="held until the first target"),
    ],
)
def test_a_five_minute_alert_gets_ten_bars(rows, result, r, minutes):
    grade = graded(a_scalp(), past(), fives(*rows))

    assert (grade.result, grade.r, grade.exited_at) == (result, r, TEN + minutes * MINUTE)
    assert grade.known_at == TEN + 50 * MINUTE


@pytest.mark.parametrize("bars", range(10))
def test_a_hold_does_not_expire_before_its_last_bar_has_come(bars):
    pending = graded(a_scalp(), past(), fives(*[QUIET] * bars), now=TEN + 2 * 60 * MINUTE)

    assert pending.kind == "open"
    assert pending.reason.endswith("its hold of 50 trading minutes ends Tue Mar 10 10:50 ET")


def test_a_hole_in_the_bars_that_is_short_for_a_day_is_long_for_fifty_minutes():
    pending = graded(a_scalp(), past(), fives(QUIET, *[None] * 4, *[QUIET] * 9))

    assert pending.kind == "bars"


def test_finer_bars_decide_what_came_first():
    both = fives((100, 104, 97, 98), *[QUIET] * 9)
    ones = intraday(TEN, FIRST, STOP, *[QUIET] * 48, minutes=1)

    assert graded(a_scalp(), past(), both).result == "LOSS"
    assert graded(a_scalp(), past(), ones, both).result == "WIN"


@pytest.mark.parametrize(("late", "result"), [(0.05, "EXPIRED"), (2, "EXPIRED"), (3, "LOSS")])
def test_a_hold_that_ends_inside_a_bar_is_rounded_to_its_nearer_end(late, result):
    grade = graded(a_scalp(fired_at=TEN + late * MINUTE), past(), fives(*[QUIET] * 10, STOP))

    assert grade.result == result
    assert any("rounded" in note for note in grade.notes) == (late == 2)


def test_a_hold_carries_over_the_night_but_not_for_the_seconds_that_an_alert_took():
    last_ten = fives(*[QUIET] * 10, at=CLOSE - 50 * MINUTE)
    bars = last_ten + fives((94, 95, 93, 94), at=OPEN + DAY)
    on_time, late = (a_scalp(fired_at=CLOSE - minutes * MINUTE) for minutes in (49.95, 45))

    assert graded(on_time, past(), last_ten, now=CLOSE).result == "EXPIRED"
    assert graded(late, past(), last_ten, now=CLOSE).kind == "open"
    assert (grade := graded(late, past(), bars)).r == -3
    assert show_time_held(SignalGraded(at=CLOSE, signal=late, grade=grade)) == "50 trading minutes"


@pytest.mark.parametrize("row", [QUIET, STOP, FIRST])
def test_daily_bars_never_grade_a_hold_of_minutes(row):
    pending = graded(a_scalp(), past() + daily(row, row))

    assert pending == (
        "coarse",
        "a hold of 50 trading minutes needs bars of 12 minutes or less, "
        'and there are only longer ones: add a file of them and run "committee grade"',
    )


def test_a_file_of_finer_bars_that_is_not_up_to_date_is_waited_for():
    pending = graded(a_scalp(), past() + daily(STOP), fives(QUIET, at=TEN - DAY))

    assert pending == ("bars", "bars of 12 minutes or less are missing for Mar 10, 2026")


def test_daily_bars_grade_a_hold_in_hours_that_spans_four_sessions():
    signal = a_long(timeframe="4h", hold="40h")  # Six sessions and an hour.

    grade = graded(signal, past() + daily(*[QUIET] * 5, ABOVE, STOP))

    assert (grade.result, grade.r, grade.days_held) == ("EXPIRED", 0.5, 6)


@pytest.mark.parametrize(("hold", "sessions"), [("1d", 1), ("10w", 50), ("52w", 260)])
def test_a_hold_in_sessions_ends_at_the_last_ones_close(hold, sessions):
    bars = past() + daily(*[QUIET] * (sessions - 1), ABOVE, STOP)

    grade = graded(a_long(hold=hold), bars, now=BELL + 500 * DAY)

    assert (grade.result, grade.r, grade.days_held) == ("EXPIRED", 0.5, sessions)


def test_a_signal_stored_without_a_hold_keeps_daily_levels_and_ten_sessions():
    signal = a_long(timeframe="5m", stop=None, targets=())

    grade = graded(signal, past() + daily(*[QUIET] * 12))

    assert (grade.levels.stop, grade.levels.targets, grade.days_held) == (97, (106, 109), 10)


def test_a_rejected_signal_is_graded_on_the_hold_in_its_verdict():
    sent = received(a_scalp(hold=None), TEN)

    assert inputs_of(sent, rejected(a_scalp())).window.ends_at == TEN + 50 * MINUTE


def test_a_long_trade_is_checked_every_night_until_it_has_lacked_bars_for_weeks():
    window = inputs_of(received(a_long(hold="52w"), BELL)).window
    now = BELL + 203 * DAY  # A Monday.

    waits = [
        (next_check(window, kind, now - days * DAY, now) - now).days
        for kind, days in [("open", 200), ("bars", 3), ("bars", 30)]
    ]

    assert waits == [0, 0, 4]
    assert next_check(window, "open", BELL, window.ends_at + 400 * DAY) is None


def test_an_open_signal_stays_in_redis_for_all_of_its_hold():
    def kept(hold, days):
        return retention_of("sig", [rejected(a_long(hold=hold))], BELL + days * DAY).last == ALL

    assert (kept("52w", 390), kept("52w", 420)) == (True, False)
    assert (kept(None, 59), kept(None, 62)) == (True, False)


async def test_with_only_daily_bars_a_scalp_leaves_the_nightly_work(
    real_bus, clock, tmp_path, start
):
    market = open_market(save(tmp_path / "bars", "ACME", past() + daily(*[STOP] * 9)), clock)
    await real_bus.append(rejected(a_scalp()))
    await start(real_bus, worker(market))

    await run_until(real_bus, clock, TEN + 4 * DAY)

    assert [each.kind for each in await stored(real_bus, GradePending)] == ["coarse"]
    assert await real_bus.connection.call("ZCARD", real_bus.connection.prefix + "timers") == 0


@pytest.mark.parametrize(
    ("asset", "ticker", "symbol", "hour"),
    [("stock", "ACME", "ACME", 20), ("future", "CL1!", "CL=F", 21)],
)
async def test_a_scalp_with_no_card_is_graded_that_evening_from_its_own_atr(
    real_bus, clock, start, asset, ticker, symbol, hour
):
    """Each 5-minute bar spans 0.4, so the stop is 0.6 away and the first target 1.2."""
    calm, rally = (100, 100.2, 99.8, 100, 1), (100, 101.3, 99.8, 100, 1)
    rows = {OPEN - DAY + n * 5 * MINUTE: calm for n in range(78)}
    rows |= {OPEN + n * 5 * MINUTE: calm for n in range(78)} | {TEN + 20 * MINUTE: rally}
    signal = a_scalp(stop=None, targets=(), asset=asset)
    with fake_yahoo(clock) as yahoo:
        yahoo.add(symbol).intraday = {"5m": rows}
        await real_bus.append(rejected(replace(signal, ticker=ticker)))
        await start(real_bus, worker(open_market("yahoo", clock)))

        await run_until(real_bus, clock, CLOSE + 120 * MINUTE)

    [event] = await stored(real_bus, SignalGraded)
    assert event.at == CLOSE.replace(hour=hour, minute=45)
    assert (event.grade.levels.stop, event.grade.levels.targets) == (99.4, (101.2, 101.8))
    assert (event.grade.result, event.grade.r) == ("WIN", 2)


async def test_a_weekly_atr_is_in_the_prices_from_before_a_later_split(real_bus, clock):
    """Each week spanned 2 at today's prices, and so 8 before the 4-for-1 split."""
    signal = a_long(timeframe="1w", hold="1d", stop=None, targets=())
    await real_bus.append(rejected(signal))
    clock.now = BELL + 8 * DAY
    with fake_yahoo(clock) as yahoo:
        yahoo.add("ACME", days=200, price=25).splits = {(BELL + 3 * DAY).date(): 4}

        [done] = await audit(Transaction(real_bus), open_market("yahoo", clock), [signal.id])

    assert (done.found.levels.stop, done.found.notes) == (88, ())


async def test_a_source_that_fails_does_not_change_the_levels_of_a_grade(real_bus, clock):
    signal = a_long(timeframe="1w", hold="1d", stop=None, targets=())
    await real_bus.append(rejected(signal))
    clock.now = BELL + 8 * DAY
    with fake_yahoo(clock) as yahoo:
        yahoo.add("ACME", days=200)
        market = open_market("yahoo", clock)
        await market.bars_after("ACME", "stock", BELL, clock())  # Only the weekly bars will fail.
        yahoo.failures["/chart/"] = TOO_MANY

        [done] = await audit(Transaction(real_bus), market, [signal.id])

    assert done.found.kind == "bars"


async def test_a_one_minute_alert_gets_minute_bars_beyond_its_own_week(real_bus, clock, start):
    clock.now = friday = CLOSE + 3 * DAY - 5 * MINUTE
    sessions = islice(sessions_from("stock", friday), 14)
    ones = {opens + n * MINUTE: (*QUIET, 1) for opens, _ in sessions for n in range(390)}
    signal = a_scalp(fired_at=friday, timeframe="1m", hold="10m")
    await real_bus.append(replace(rejected(signal), at=friday))
    with fake_yahoo(clock) as yahoo:
        listing = yahoo.add("ACME")
        listing.intraday = {"1m": ones}
        listing.bars |= {at.date(): (*QUIET, 1) for at in ones}
        await start(real_bus, worker(open_market("yahoo", clock)))

        await eventually(lambda: real_bus.timers(GradingDue))
        clock.now = friday + 4 * DAY
        await arrival(real_bus, SignalGraded)
        clock.now = friday + 20 * DAY
        await arrival(real_bus, BaselineMeasured)

    [event] = await stored(real_bus, SignalGraded)
    assert event.grade.exited_at == OPEN + 6 * DAY + 5 * MINUTE
    assert [each.entries for each in await stored(real_bus, BaselineMeasured)] == [5]

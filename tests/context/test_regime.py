import asyncio
from datetime import date, timedelta

import pytest

from services.context.decide import UPSTREAM
from services.context.regime.combine_readings import Poll, observe, record
from services.context.regime.spy_vix_rule import Spy, read_by_rule
from shared.events.notices import NoticeRequested
from shared.events.regime import Reading, RegimeObserved, RegimePinned, RegimeUnpinned
from shared.market.source import Bar, Quote
from shared.trading.hours import session
from shared.views.regime import RegimeView
from tests.builders import NOW, observed
from tests.context.desk import Desk, trading_days
from tests.fakes.upstream import COMPOSITE
from tests.support import arrival, drained, eventually, stored

RED = {"regime": "URSA_MAJOR", "defcon": "RED"}
RISING = [400 + day for day in range(220)]
FALLING = [700 - day for day in range(220)]
FLAT = [500] * 220


def by_rule(closes, price=None, vix=15.0, last=None):
    days = trading_days(len(closes))
    bars = [Bar(*session(day), c, c, c, c) for day, c in zip(days, closes, strict=True)]
    spy = Spy(bars, Quote(price or closes[-1], NOW)) if closes else None
    return read_by_rule(spy, Quote(vix, NOW) if vix else None, last, NOW)


def pair(regime):
    return regime.bias, regime.defcon


@pytest.mark.parametrize(
    ("closes", "bias"),
    [
        (RISING, "TORO_MAJOR"),
        ([520] * 150 + [500] * 69 + [510], "TORO_MINOR"),
        ([*FLAT, 503], "NEUTRAL"),
        ([*RISING, 587], "URSA_MINOR"),
        (FALLING, "URSA_MAJOR"),
        (RISING[:49], None),
    ],
)
def test_our_bias_follows_spy_against_its_averages(closes, bias):
    assert by_rule(closes).bias == bias


@pytest.mark.parametrize(
    ("closes", "price", "vix", "defcon"),
    [
        (FLAT, 493, 19.9, "GREEN"),
        (FLAT, 500, 20, "YELLOW"),
        (FLAT, 500, 28, "ORANGE"),
        (FLAT, 500, 35, "RED"),
        (FLAT, 492.5, 15, "YELLOW"),
        (FLAT, 487.5, 15, "ORANGE"),
        (FLAT, 480, 15, "RED"),
        ([*FLAT, 475], 476, 15, "RED"),
        ([*FLAT, *range(495, 435, -5)], 440, 15, "RED"),
    ],
)
def test_our_defcon_follows_vix_a_sudden_fall_or_a_long_slide(closes, price, vix, defcon):
    assert by_rule(closes, price, vix).defcon == defcon


def test_a_crash_from_a_high_does_not_leave_a_bias_that_blocks_shorts():
    assert pair(by_rule(RISING, price=600)) == ("NEUTRAL", "ORANGE")


def test_a_vix_that_hovers_at_a_threshold_does_not_flap():
    last, levels = None, []
    for vix in (19.9, 20.1, 19.9, 18.1, 17.9, 19.9):
        last = by_rule(FLAT, vix=vix, last=last)
        levels.append(last.defcon)

    assert levels == ["GREEN", "YELLOW", "YELLOW", "YELLOW", "GREEN", "GREEN"]


def test_losing_one_of_spy_and_vix_does_not_lift_the_level_that_it_set():
    no_vix = by_rule(FLAT, vix=None, last=by_rule(FLAT, vix=40))
    no_spy = by_rule([], last=by_rule(FLAT, price=470))

    assert [(each.defcon, each.status) for each in (no_vix, no_spy)] == [("RED", "stale")] * 2


def test_an_older_poll_does_not_overwrite_a_newer_one():
    view = RegimeView(observed("URSA_MAJOR", "RED"))
    calm = Reading(source=UPSTREAM, status="ok", bias="NEUTRAL", defcon="GREEN")

    late = observe(view, Poll(NOW - timedelta(seconds=3), [calm]), NOW)

    assert (late.in_force, record(view, late, NOW)) == (("URSA_MAJOR", "RED"), [])


def test_an_observation_from_a_clock_that_ran_fast_does_not_freeze_the_regime():
    view = RegimeView(observed(at=NOW + timedelta(days=1)))
    crash = Reading(source=UPSTREAM, status="ok", bias="NEUTRAL", defcon="RED")

    assert observe(view, Poll(NOW, [crash]), NOW).in_force == ("NEUTRAL", "RED")


async def test_the_composite_gives_regime_defcon_vix_and_factors(desk, upstream):
    desk.use_upstream(upstream)
    upstream.replies[COMPOSITE] = {
        "regime": "URSA_MINOR",
        "composite_score": -0.35,
        "defcon": "YELLOW",
        "vix": 18.5,
        "factors": {"credit_spreads": {"score": -0.4}},
    }

    context = await desk.context()

    assert (*pair(context.regime), context.regime.vix) == ("URSA_MINOR", "YELLOW", 18.5)
    (reading,) = context.readings
    assert (reading.score, reading.factors) == (-0.35, {"credit_spreads": -0.4})


async def test_the_other_composite_has_no_defcon_so_the_file_gives_it(desk, upstream):
    desk.use_upstream(upstream, RAILWAY_API_KEY="sesame")
    desk.save_state("**DEFCON:** ORANGE")
    upstream.replies[COMPOSITE] = {
        "bias_level": "TORO_MINOR",
        "composite_score": float("nan"),
        "factors": {"vix_term": {"raw_data": {"vix": 17.2}}, "savita": None},
        "stale_factors": ["savita"],
        "timestamp": "2026-03-10T14:55:00.123456",
    }

    regime = await desk.refresh()

    assert (*pair(regime), regime.vix, regime.status) == ("TORO_MINOR", "ORANGE", 17.2, "ok")
    assert regime.warnings == ("upstream: stale factors: savita",)
    assert upstream.requests[0].headers["Authorization"] == "Bearer sesame"


@pytest.mark.parametrize(("written", "status"), [("13:00:00", "ok"), ("12:59:00", "stale")])
async def test_a_composite_over_two_hours_old_is_stale(desk, upstream, written, status):
    desk.use_upstream(upstream)
    upstream.replies[COMPOSITE] = {"bias_level": "URSA_MINOR", "timestamp": f"2026-03-10T{written}"}

    regime = await desk.refresh()

    assert (regime.bias, regime.status) == ("URSA_MINOR", status)


async def test_a_feed_that_never_answered_means_neutral_and_green_with_a_warning(desk, upstream):
    desk.use_upstream(upstream)
    upstream.replies[COMPOSITE] = 503

    regime = (await desk.context()).regime

    assert (*pair(regime), regime.status) == ("NEUTRAL", "GREEN", "unavailable")
    assert "answered 503" in regime.warnings[-1]


@pytest.mark.parametrize("fault", [503, {}, [], {"regime": "NEUTRAL", "defcon": "PLAID"}])
async def test_an_outage_never_lifts_defcon_red(desk, upstream, fault):
    desk.use_upstream(upstream)
    upstream.replies[COMPOSITE] = RED
    await desk.refresh()

    upstream.replies[COMPOSITE] = fault
    for _ in range(3):
        desk.clock.advance(days=1)
        regime = await desk.refresh()

    assert (*pair(regime), regime.status) == ("URSA_MAJOR", "RED", "stale")
    assert len(await stored(desk.bus, RegimeObserved)) == 2


async def test_a_silent_feed_keeps_the_bias_for_a_day_and_then_our_rule_sets_it(desk, upstream):
    desk.use_upstream(upstream)
    desk.save_bars("SPY", RISING)
    upstream.replies[COMPOSITE] = {"bias_level": "URSA_MINOR"}
    await desk.refresh()
    upstream.replies[COMPOSITE] = 503

    desk.clock.advance(hours=23)
    assert (await desk.refresh()).bias == "URSA_MINOR"
    desk.clock.advance(hours=2)
    assert (await desk.refresh()).bias == "TORO_MAJOR"


async def test_a_feed_that_is_no_longer_configured_leaves_only_its_bias_flagged(desk, upstream):
    desk.use_upstream(upstream)
    upstream.replies[COMPOSITE] = RED
    await desk.refresh()

    desk.variables.clear()
    regime = await desk.refresh()

    assert (*pair(regime), regime.status) == ("URSA_MAJOR", "GREEN", "stale")


async def test_defcon_is_the_worst_of_the_feed_the_file_and_our_rule(desk, upstream):
    desk.use_upstream(upstream)
    upstream.replies[COMPOSITE] = {"regime": "NEUTRAL", "defcon": "GREEN"}
    desk.save_state("DEFCON: YELLOW")
    desk.save_bars("SPY", FLAT)
    desk.save_bars("VIX", [41])

    regime = await desk.refresh()

    assert (regime.defcon, regime.defcon_source) == ("RED", "SPY and VIX")


async def test_old_bars_do_not_pass_as_fresh(desk):
    desk.clock.advance(hours=-3)  # Before the open, when yesterday's close is the latest price.
    desk.save_bars("VIX", [15])
    desk.save_bars("SPY", RISING)
    assert (await desk.refresh()).status == "ok"

    desk.save_bars("SPY", RISING, last=date(2026, 2, 9))
    regime = await desk.refresh()

    assert regime.status == "stale"
    assert regime.warnings == ("SPY and VIX: the last SPY bar is 29d old",)


async def test_the_files_level_holds_while_it_is_missing_and_ends_when_the_line_is_removed(desk):
    desk.save_state("DEFCON: RED")
    await desk.refresh()

    desk.settings.positions_file.unlink()
    missing = await desk.refresh()
    desk.save_state("")
    half_saved = await desk.refresh()
    desk.save_state("# Session state")

    assert [(each.defcon, each.status) for each in (missing, half_saved)] == [("RED", "stale")] * 2
    assert (await desk.refresh()).defcon == "GREEN"


async def test_an_idle_desk_writes_one_event_ever(desk):
    for _ in range(4):
        await desk.refresh()
        desk.clock.advance(hours=9)

    assert [type(event) for event in await stored(desk.bus)] == [RegimeObserved]


async def test_a_steady_regime_is_stored_again_only_every_quarter_hour(desk, upstream):
    desk.use_upstream(upstream)
    for minute in range(0, 40, 4):
        upstream.replies[COMPOSITE] = {"regime": "NEUTRAL", "vix": 15 + minute / 100}
        await desk.refresh()
        desk.clock.advance(minutes=4)

    assert [event.measured.vix for event in await stored(desk.bus)] == [15, 15.16, 15.32]


async def test_replicas_that_race_post_one_notice_and_ask_once_each(
    bus, make_settings, tmp_path, upstream
):
    desk = Desk(bus, make_settings, tmp_path)
    desk.use_upstream(upstream)
    upstream.replies[COMPOSITE] = RED

    await asyncio.gather(*(desk.refresh() for _ in range(6)))

    _, notice = await stored(bus)
    assert (notice.topic, notice.title) == ("regime", "Regime: URSA_MAJOR, DEFCON RED")
    assert "DEFCON goes from GREEN to RED (upstream)" in notice.text
    assert upstream.asked(COMPOSITE) == 6


async def test_pinning_and_unpinning_each_post_a_notice(desk, start):
    await start(desk.worker())

    await desk.bus.append(RegimePinned(at=NOW, defcon="RED", until=NOW + timedelta(hours=5)))
    await arrival(desk.bus, NoticeRequested)
    await desk.bus.append(RegimeUnpinned(at=NOW))
    await drained(desk.bus)

    assert [notice.title for notice in await stored(desk.bus, NoticeRequested)] == [
        "Regime: NEUTRAL, DEFCON RED",
        "Regime: NEUTRAL, DEFCON GREEN",
    ]


async def test_a_pin_reaches_the_context_and_its_end_is_noticed_at_the_next_poll(desk, start):
    await desk.bus.append(RegimePinned(at=NOW, bias="TORO_MAJOR", until=NOW + timedelta(hours=5)))
    assert (await desk.context()).regime.bias == "TORO_MAJOR"
    desk.variables["COMMITTEE_POLL_SECONDS"] = 0.05
    refreshes = []
    await start(desk.worker(on_first_refresh=lambda: refreshes.append("first")))
    await eventually(lambda: refreshes)

    desk.clock.advance(hours=5)

    _, ended = await arrival(desk.bus, NoticeRequested, 2)
    assert "Bias goes from TORO_MAJOR to NEUTRAL" in ended.text
    assert refreshes == ["first"]

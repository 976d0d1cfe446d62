import subprocess
import sys
from datetime import date, timedelta
from functools import partial

import pytest
from msgspec.structs import replace

from services.auditor.options.card_option import card_option
from services.auditor.options.grade import grade_option
from services.auditor.options.moments import Moment
from shared.events.outcomes import OptionQuoted
from shared.views.card import card_view
from shared.views.event_text import describe_event
from tests.approvals.cards import click, played
from tests.auditor.bars import BELL, QUIET, daily, intraday, save
from tests.auditor.option_trades import (
    CALL_SPREAD,
    FEE,
    LONG_CALL,
    PUT_SPREAD,
    WIDTH,
    a_card,
    a_folder,
    grade_of,
    hours,
    legs_of,
    midday,
    snapshot,
    worth,
)
from tests.committee.builders import due
from tests.committee.option_builders import card, days, quoted
from tests.processes import committee_json

WIN = (100, 104.5, 99.5, 104.1)
WON_THURSDAY = daily(QUIET, QUIET, WIN)
about = partial(pytest.approx, abs=1.5)  # Dollars. Quotes are in cents, which is $1 a contract.


def parts(option):
    return option.direction_usd, option.time_usd, option.volatility_usd, option.spread_usd


@pytest.fixture
def graded(real_bus, tmp_path):
    async def graded(trail, bars, *snapshots, **when):
        return await grade_of(real_bus, a_folder(tmp_path, bars, *snapshots), trail, **when)

    return graded


@pytest.mark.parametrize("shape", [LONG_CALL, CALL_SPREAD, PUT_SPREAD])
@pytest.mark.parametrize(("last_day", "price"), [(WIN, 104), ((100, 101, 97, 97.9), 98)])
async def test_the_result_and_its_parts_match_the_tree(graded, shape, last_day, price):
    quotes = snapshot(last_day[3], hours(2).closes, iv=0.24)

    option = (await graded(a_card(shape), daily(QUIET, QUIET, last_day), quotes)).option

    steps = [(100, BELL), (price, BELL), (price, midday(2)), (price, midday(2), 0.24)]
    start, moved, aged, final = (worth(shape, *step) for step in steps)
    costs = (len(shape) - 1) * (100 * WIDTH + 2 * FEE)
    assert parts(option) == about((moved - start, aged - moved, final - aged, -costs))
    assert option.profit_usd == about(final - start - costs)
    assert sum(round(100 * each) for each in parts(option)) == round(100 * option.profit_usd)
    assert option.profit_usd == pytest.approx(100 * (option.exit - option.entry) - option.fees_usd)
    assert (option.basis, option.entered_at, option.closed_at) == ("quoted", BELL, midday(2))
    assert "midway through its bar, Thu Mar 12 12:45 ET" in " ".join(option.notes)


async def test_with_no_later_quote_it_is_modelled_at_the_cards_volatility(graded):
    trail = a_card(LONG_CALL, earnings="unknown")

    option = (await graded(trail, WON_THURSDAY)).option

    assert (option.basis, option.volatility_usd) == ("modelled", 0)
    assert option.entry == trail[1].options.structure.debit
    assert 100 * option.exit == about(worth(LONG_CALL, 104, midday(2)) - 5)
    assert "No earnings date was known" in option.notes[-1]


@pytest.mark.parametrize("minutes_early", [0, 15, 120])
async def test_a_quote_at_another_price_gives_only_its_volatility(graded, minutes_early):
    """Before the close, daily bars do not show the price: the calls and puts do."""
    quotes = snapshot(100.5, hours(2).closes - timedelta(minutes=minutes_early), iv=0.22)

    option = (
        await graded(a_card(LONG_CALL), daily(QUIET, QUIET, (*WIN[:3], 100.5)), quotes)
    ).option

    assert option.basis == "modelled"
    assert 100 * option.exit == about(worth(LONG_CALL, 104, midday(2), 0.22) - 5)


async def test_a_later_days_quotes_are_not_used(graded):
    bars = daily(QUIET, (100, 103.9, 99, 103.9), (103.9, 104.5, 103, 104), (104,) * 4)
    quotes = snapshot(103.9, hours(1).closes, iv=0.28), snapshot(104, hours(3).closes, iv=0.6)

    option = (await graded(a_card(LONG_CALL), bars, *quotes)).option

    assert option.basis == "modelled"
    assert 100 * option.exit == about(worth(LONG_CALL, 104, midday(2), 0.28) - 5)


@pytest.mark.parametrize("quoted_on", [None, 0, 1])
async def test_volatility_falls_across_earnings_whatever_was_quoted_before(graded, quoted_on):
    """The report is on Wednesday, perhaps after the close."""
    quotes = [] if quoted_on is None else [snapshot(100, hours(quoted_on).closes, iv=0.34)]
    trail = a_card(LONG_CALL, report_at=hours(1).opens)

    option = (await graded(trail, WON_THURSDAY, *quotes)).option

    fall = worth(LONG_CALL, 104, midday(2), 0.18) - worth(LONG_CALL, 104, midday(2))
    assert (option.basis, option.volatility_usd) == ("modelled", about(fall))
    assert "after earnings" in option.notes[-1]


async def test_before_earnings_the_grade_is_what_the_card_said_for_that_price_and_time():
    """The two expiries hold a report worth 6% of the price, which does not decay."""
    iv = {day: (0.25**2 + 0.06**2 * 365 / n) ** 0.5 for n in (17, 38) for day in days(n)}
    made = card(contracts=quoted(lambda day, _: iv[day]), next_earnings=due(16))
    option, inputs = card_option(card_view([made])), made.options.inputs
    said = option.structure.valuation
    entry = Moment(inputs.entry, inputs.entered_at, inputs.entered_at)

    done = grade_option(option, entry, Moment(inputs.target, *[said.valued_at] * 2), [], [])

    assert said.legs[0].exit_iv > said.legs[0].iv + 0.01
    assert done.profit_usd == pytest.approx(said.at_target_usd, abs=1)


async def test_a_quote_after_earnings_outweighs_the_estimate(graded):
    trail = a_card(LONG_CALL, report_at=hours(1).opens)

    option = (await graded(trail, WON_THURSDAY, snapshot(104.1, hours(2).closes, 0.26))).option

    assert 100 * option.exit == about(worth(LONG_CALL, 104, midday(2), 0.26) - 5)


async def test_a_small_gain_on_the_stock_is_a_loss_on_the_option(graded):
    done = await graded(a_card(LONG_CALL), daily(*[(100, 101, 99, 100.4)] * 10))

    assert (done.grade.result, done.option.closed_at) == ("EXPIRED", hours(13).closes)
    assert done.grade.r > 0 > done.option.profit_usd
    assert "modelled" in describe_event(done)
    assert describe_event(done).endswith("Right on direction, lost on the option.")


async def test_the_entrys_own_quote_is_not_a_quote_of_the_exit(real_bus, tmp_path):
    opens = hours(0).opens
    folder = a_folder(tmp_path, [])
    save(folder, "ACME.5m", intraday(opens, *[(100,) * 4] * 78, minutes=5))
    trail = a_card(LONG_CALL, at=opens + timedelta(minutes=30), hold="20m", timeframe="5m")

    done = await grade_of(real_bus, folder, trail)

    assert (done.grade.result, done.option.basis) == ("EXPIRED", "modelled")


async def test_a_gap_exits_at_the_open(graded):
    option = (await graded(a_card(CALL_SPREAD), daily(QUIET, (90, 91, 89, 90)))).option

    assert option.closed_at == hours(1).opens
    assert 100 * option.exit == about(worth(CALL_SPREAD, 90, hours(1).opens) - 10)


@pytest.mark.parametrize(("shape", "worst"), [(CALL_SPREAD, 0), (PUT_SPREAD, -5)])
async def test_no_spread_loses_more_than_its_worst_case(graded, shape, worst):
    option = (await graded(a_card(shape), daily(QUIET, (74, 75, 73, 74)))).option

    assert option.exit == worst


async def test_an_option_that_expires_first_is_worth_its_intrinsic_value(graded):
    trail = a_card(LONG_CALL, expiry=date(2026, 3, 11))

    option = (await graded(trail, daily(QUIET, (100, 102, 99, 101.5), WIN))).option

    assert (option.exit, option.closed_at, option.fees_usd) == (1.5, hours(1).closes, FEE)
    assert (option.volatility_usd, option.spread_usd) == (0, about(-5 - FEE))


async def test_a_resting_entry_is_priced_when_it_fills(graded):
    bars = daily((100, 101, 99.5, 100), (100, 100, 98.5, 99), WIN)

    option = (await graded(a_card(LONG_CALL, entry=99), bars)).option

    assert option.entered_at == midday(1)
    assert 100 * option.entry == about(worth(LONG_CALL, 99, midday(1)) + 5)


async def test_an_entry_that_fills_after_the_expiry_has_only_its_r(graded):
    trail = a_card(LONG_CALL, entry=99, expiry=date(2026, 3, 10))

    done = await graded(trail, daily((100, 101, 99.5, 100), (100, 100, 98.5, 99), WIN))

    assert (done.grade.result, done.option) == ("WIN", None)
    assert "no grade: it had expired" in describe_event(done)


async def test_an_entry_that_never_fills_has_no_option_grade(graded):
    done = await graded(a_card(LONG_CALL, entry=98.5), daily(*[QUIET] * 10))

    assert (done.grade.result, done.option, done.option_problem) == ("NOT_FILLED", None, None)


async def test_the_structure_that_the_take_named_is_graded(graded):
    take = click(at=BELL, signal_id="sig_ACME", choice=2)

    option = (await graded(played(*a_card(LONG_CALL, PUT_SPREAD), take), WON_THURSDAY)).option

    assert (option.choice, option.kind) == (2, "credit_spread")
    assert option.legs == ("ACME260417P00095000", "ACME260417P00100000")


async def test_a_card_of_an_older_release_gets_only_its_r(graded):
    verdict, made = a_card(LONG_CALL)
    structure = replace(made.options.structure, valuation=None)
    old = replace(made.options, structure=structure, candidates=(), inputs=None)

    done = await graded([verdict, replace(made, options=old)], WON_THURSDAY)

    assert (done.grade.r, done.option, done.option_problem) == (2, None, None)


async def test_a_failure_to_price_leaves_the_r(graded):
    verdict, made = a_card(LONG_CALL)
    broken = replace(made.options, inputs=replace(made.options.inputs, rate_pct=1e300))

    done = await graded([verdict, replace(made, options=broken)], WON_THURSDAY)

    assert (done.grade.r, done.option) == (2, None)
    assert done.option_problem


@pytest.mark.parametrize("shape", [LONG_CALL, PUT_SPREAD])
async def test_after_a_split_the_same_symbol_is_another_contract(real_bus, tmp_path, shape):
    folder = a_folder(tmp_path, WON_THURSDAY, snapshot(104.1 / 2, hours(2).closes, iv=1.5))
    rows = [(50, 50.5, 49.5, 50)] * 20, [[each / 2 for each in bar[2:6]] for bar in WON_THURSDAY]
    save(folder, "ACME", daily(*rows[0], first=BELL.date(), step=-1) + daily(*rows[1]))

    option = (await grade_of(real_bus, folder, a_card(shape))).option

    assert option.basis == "modelled"
    assert 100 * option.exit == about(worth(shape, 104, midday(2)) - 5 * (len(shape) - 1))


async def test_a_recorded_quote_is_matched_to_the_price_in_the_bars(real_bus, tmp_path):
    opens = hours(0).opens
    rows = [(100,) * 4] * 6 + [(103.6, 103.8, 103.6, 103.8), (103.8, 104.2, 103.8, 104.2)]
    folder = a_folder(tmp_path, [])
    save(folder, "ACME.5m", intraday(opens, *rows, *[(104,) * 4] * 70, minutes=5))
    at, contracts = snapshot(103.8, opens + timedelta(minutes=35), iv=0.27)
    quoted = [
        OptionQuoted(
            at=at, signal_id="sig_ACME", cause="exit", legs=tuple(legs), quoted_at=at + later
        )
        for legs, later in (
            (legs_of(LONG_CALL, contracts), timedelta()),
            (legs_of(("call", 95), contracts), timedelta(minutes=2)),  # Of an earlier revision.
        )
    ]

    option = (await grade_of(real_bus, folder, a_card(LONG_CALL) + quoted)).option

    assert option.basis == "quoted"
    assert 100 * option.exit == about(worth(LONG_CALL, 104, at, 0.27) - 5)
    assert "ACME was at 103.80, adjusted by 0.14" in option.notes[-1]


async def test_the_command_grades_the_option_too(real_bus, redis_url, namespace, tmp_path):
    await real_bus.append(*a_card(LONG_CALL))
    env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    env["COMMITTEE_MARKET_DATA"] = str(a_folder(tmp_path, WON_THURSDAY))

    [line] = committee_json("grade", **env)["graded"]

    assert (line["option"]["name"], line["option"]["basis"]) == ("Apr 17 100 call", "modelled")


def test_the_auditor_starts_without_the_pricing_library():
    code = "import sys, services.auditor.worker, services.auditor.options.recorder as _"
    check = "; sys.exit('QuantLib' in sys.modules or 'numpy' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code + check], check=False).returncode == 0

import asyncio
from datetime import date, timedelta

import pytest

from services.context.build_context import gather_context
from services.context.earnings import edgar_moves
from services.context.earnings_outlook import build_outlook
from services.context.past_outcomes import read_notes
from services.context.prefetch import prefetch_moves
from services.context.sources import Sources, open_sources
from shared.events.lessons import LessonLearned
from shared.market import open_market
from shared.market.deadlines import without_deadlines
from shared.views.lessons import MAX_RECENT_LESSONS
from tests.builders import APRIL, NOW, a_contract, a_signal, known
from tests.context.desk import NVDA_CALL, SPY_PUT, session_state, trading_days
from tests.context.reports import a_lesson, attributed, measured
from tests.context.test_options import ChainMarket
from tests.fakes.edgar import fake_edgar
from tests.support import eventually

REPORT = date(2026, 3, 20)
A_YEAR = [measured(80 + 91 * n, pct) for n, pct in enumerate((4, -6, 2, 8))]


@pytest.fixture
async def sec(desk):
    """AMD reported after the close of 16 December, and rose 10% the next day."""
    desk.save_bars("AMD", [110 if day > date(2025, 12, 16) else 100 for day in trading_days(90)])
    report_on(desk, REPORT)
    async with fake_edgar() as fake:
        fake.add("AMD").reports("2025-12-16 16:05")
        desk.variables |= fake.env
        yield fake


def report_on(desk, day):
    desk.save_calendar("earnings.json", [{"ticker": "AMD", "earnings_date": str(day)}])


def filings_read(sec):
    """The list of filings is read anyway, for new 8-Ks."""
    return [path for path, *_ in sec.requests if path.startswith("/Archives")]


def pcts(fact):
    return [move.pct for move in fact.value]


def sources_of(desk):
    market = open_market(desk.settings.market_data, desk.clock)
    return open_sources(desk.settings, market, desk.clock)


async def once_read(desk):
    """The moves on a card, once the read that an earlier card started has ended."""
    async with sources_of(desk) as sources:
        await sources.edgar_moves.refresh("AMD", NOW)
        return await moves_on_a_card(desk, sources)


async def moves_on_a_card(desk, sources):
    return (await gather_context(desk.bus, sources, a_signal("AMD"))).earnings.moves


async def test_a_card_never_waits_for_edgar_and_the_next_has_its_moves(desk, sec):
    sec.answering.clear()
    async with sources_of(desk) as sources:
        with without_deadlines():  # So that only not waiting can end it.
            first = await asyncio.wait_for(moves_on_a_card(desk, sources), 3)
        await eventually(lambda: sec.requests)
        sec.answering.set()
        await sources.edgar_moves.refresh("AMD", NOW)
        second = await moves_on_a_card(desk, sources)

    assert (first.status, first.note) == ("unavailable", edgar_moves.STILL_READING)
    assert (second.source, second.status, pcts(second)) == ("SEC EDGAR", "ok", [10])


@pytest.mark.parametrize("is_held", [True, False])
async def test_a_held_or_watched_stock_has_its_moves_on_its_first_card(
    desk, sec, tmp_path, is_held
):
    if is_held:
        desk.save_state(session_state(SPY_PUT, NVDA_CALL.replace("NVDA", "AMD")))
    else:
        (tmp_path / "watch.toml").write_text('[earnings]\ntickers = ["amd"]')
        desk.variables["COMMITTEE_RULES"] = tmp_path / "watch.toml"

    async with sources_of(desk) as sources:
        await prefetch_moves(sources, desk.clock)
        sec.answering.clear()

        assert pcts(await moves_on_a_card(desk, sources)) == [10]


async def test_a_report_outside_the_window_reads_no_moves_and_no_lesson(desk, sec):
    report_on(desk, date(2026, 4, 10))
    await desk.bus.append(*attributed(80))

    context = await desk.context("AMD")

    assert (context.earnings, context.hindsight.notes, filings_read(sec)) == (None, (), [])


async def test_a_current_study_is_used_instead_of_edgar_and_only_up_to_now(desk, sec):
    await desk.bus.append(*A_YEAR, measured(-11, 30), *attributed(80), *attributed(-11))

    outlook = (await desk.context("AMD")).earnings

    assert (pcts(outlook.moves), filings_read(sec)) == ([4, -6, 2, 8], [])
    assert outlook.lessons == (a_lesson(80),)


async def test_an_old_study_is_replaced_by_edgar_and_is_stale_without_it(desk, sec):
    await desk.bus.append(*A_YEAR[1:], measured(450, 3))

    assert pcts(await once_read(desk)) == [10]

    sec.failures["submissions"] = (500, "")
    moves = await once_read(desk)
    assert (moves.status, pcts(moves)) == ("stale", [-6, 2, 8, 3])
    assert moves.note == (
        "the latest report is missing; the SEC gave no list of AMD's filings (HTTP 500)"
    )


async def test_without_a_user_agent_the_cause_is_given(desk, sec):
    del desk.variables["SEC_USER_AGENT"], desk.variables["SEC_BASE_URL"]

    moves = await once_read(desk)

    assert moves.status == "unavailable"
    assert "SEC_USER_AGENT" in moves.note


async def test_reads_are_bounded_and_their_moves_outlast_a_slow_or_failed_one(desk, sec):
    later = NOW + edgar_moves.CACHE_TTL
    async with sources_of(desk) as sources:
        filed = sources.edgar_moves
        tickers = ["AMD", *(f"T{n}" for n in range(1, edgar_moves.MAX_CONCURRENT_READS))]
        for ticker in tickers:
            filed.of(ticker, NOW)
        assert filed.of("NVDA", NOW).problem == "EDGAR is busy with other tickers"
        for ticker in tickers:
            await filed.refresh(ticker, NOW)
        moves, asked = filed.of("AMD", NOW).moves, len(sec.requests)
        await filed.refresh("AMD", NOW + timedelta(hours=1))
        assert (len(moves), len(sec.requests)) == (1, asked)

        sec.failures["submissions"] = (500, "")
        assert filed.of("AMD", later) == (moves, None)
        await filed.refresh("AMD", later)
        assert filed.of("AMD", later) == (moves, "the SEC gave no list of AMD's filings (HTTP 500)")


async def test_a_replay_asks_no_edgar_and_takes_the_first_expiry_after_the_report(desk, sec):
    expiries = (REPORT, REPORT + timedelta(weeks=1), APRIL)
    market = ChainMarket(*(a_contract("call", 100, 3.0, 3.1, expiry=each) for each in expiries))
    sources = Sources(desk.settings, market, api=None)

    outlook = await build_outlook(desk.bus, sources, a_signal("AMD"), known(100.0), REPORT, NOW, 1)

    assert (outlook.moves.status, sec.requests) == ("unavailable", [])
    assert [each.expiry for each in outlook.chain.value.contracts] == [date(2026, 3, 27)]


async def test_a_studys_lessons_do_not_displace_those_of_cards(real_bus):
    note = a_lesson(900, kind="sniper", r=1.5, won=True)
    studied = [event for days in range(1, MAX_RECENT_LESSONS + 2) for event in attributed(days)]
    await real_bus.append(LessonLearned(at=NOW, about="sig_0", lesson=note), *studied)

    assert await read_notes(real_bus, a_signal("AMD"), NOW) == (note,)


@pytest.mark.parametrize(("hold", "is_inside"), [("10d", False), ("6w", True)])
async def test_a_report_in_five_weeks_is_gathered_for_a_hold_that_spans_it(desk, hold, is_inside):
    report_on(desk, date(2026, 4, 14))

    async with sources_of(desk) as sources:
        without_edgar = Sources(sources.settings, sources.market, None)
        context = await gather_context(desk.bus, without_edgar, a_signal("AMD", hold=hold))

    assert bool(context.ticker_events.value) == bool(context.earnings) == is_inside

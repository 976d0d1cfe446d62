from datetime import UTC, date, datetime, timedelta

import pytest

from shared.market import open_market
from shared.market.source import NoData
from tests.auditor.bars import BELL, QUIET, daily, intraday, past, save
from tests.builders import NOW

MONDAY_NOON = datetime(2026, 3, 9, 16, tzinfo=UTC)
ROW = (*QUIET, 1000)


async def test_a_folder_splits_its_bars_at_the_given_time_and_omits_unclosed_ones(tmp_path, clock):
    after = daily(QUIET, QUIET)
    folder = open_market(save(tmp_path, "ACME", past() + after), clock)

    found = await folder.bars_after("ACME", "stock", BELL, after[1].closes_at - timedelta(0, 1))

    assert (found.before, found.daily, found.intraday) == (past(), after[:1], ())


async def test_an_intraday_file_gives_its_own_bars(tmp_path, clock):
    bars = intraday(NOW, QUIET, QUIET, QUIET)
    folder = open_market(save(tmp_path, "ACME", bars), clock)

    found = await folder.bars_after("ACME", "stock", NOW, bars[1].closes_at)

    assert (found.daily, found.intraday) == ([], (bars[:2],))


async def test_yahoos_prices_are_not_adjusted_for_later_splits(yahoo, market):
    yahoo.add("ACME", price=25).splits = {date(2026, 2, 2): 2, date(2026, 3, 5): 4}

    found = await market.bars_after("ACME", "stock", BELL - timedelta(days=7), NOW)

    assert {bar.close for bar in found.before + found.daily} == {100}
    assert found.knows_splits


async def test_intraday_bars_not_yet_adjusted_for_a_split_are_not_used(yahoo, market):
    acme = yahoo.add("ACME", price=25)
    acme.splits, acme.intraday = {NOW.date(): 4}, {"1m": {MONDAY_NOON: ROW}}

    assert (await market.bars_after("ACME", "stock", MONDAY_NOON, NOW)).intraday == ([], [])


async def test_yahoo_gives_minutes_and_five_minutes_of_whole_days_only(yahoo, market):
    times = [MONDAY_NOON, MONDAY_NOON + timedelta(minutes=5), NOW - timedelta(hours=1)]
    yahoo.add("ACME").intraday = dict.fromkeys(("1m", "5m"), dict.fromkeys(times, ROW))

    ones, fives = (await market.bars_after("ACME", "stock", MONDAY_NOON, NOW)).intraday

    assert [bar.closes_at.minute for bar in ones + fives] == [1, 6, 5, 10]


@pytest.mark.parametrize(("days_ago", "series"), [(22, 2), (28, 1), (57, 1), (400, 1), (800, 0)])
async def test_yahoo_is_asked_for_no_bars_that_it_has_dropped(yahoo, market, days_ago, series):
    yahoo.add("ACME", days=days_ago + 5)

    found = await market.bars_after("ACME", "stock", NOW - timedelta(days=days_ago), NOW)

    assert len(found.intraday) == series
    assert found.daily


async def test_the_signals_of_a_ticker_share_their_requests(yahoo, market):
    yahoo.add("ACME")
    await market.bars_after("ACME", "stock", NOW - timedelta(days=8), NOW)
    asked = len(yahoo.requests)

    for hours in range(96):
        await market.bars_after("ACME", "stock", NOW - timedelta(days=8, hours=-hours), NOW)

    assert len(yahoo.requests) == asked


async def test_a_failed_intraday_request_is_an_error_and_not_an_empty_result(yahoo, market):
    yahoo.add("ACME")
    await market.bars_after("ACME", "stock", NOW - timedelta(days=8), NOW)
    error = {"code": "Internal Server Error", "description": "Try again"}
    yahoo.failures["/chart/"] = (500, {"chart": {"result": None, "error": error}})

    with pytest.raises(NoData, match="1-minute bars"):
        await market.bars_after("ACME", "stock", MONDAY_NOON, NOW)

"""Bars of each timeframe from each source, and the daily ones that replace them."""

import os
from datetime import date, timedelta

import pytest

from shared.market import open_market
from shared.market.signal_bars import read_signal_bars
from shared.market.source import NoData
from shared.market.volume import relative_volume
from shared.trading.hours import session
from tests.builders import NOW, a_signal
from tests.context.desk import trading_days

TODAY = date(2026, 3, 10)  # `NOW` is 11:00 in New York.
MINUTE = timedelta(minutes=1)


def intraday(minutes, sessions=3, last=TODAY, price=100):
    """Prices by opening time, each with a range of 0.20."""
    return {
        session(day).opens + offset * MINUTE: (price, price + 0.1, price - 0.1, price, 10)
        for day in trading_days(sessions, last)
        for offset in range(0, 390, minutes)
    }


def daily(count=100, last=date(2026, 3, 6)):
    return dict.fromkeys(trading_days(count, last), (100, 101, 99, 100, 10))


@pytest.fixture
def folder(tmp_path, clock):
    def save(files):
        for name, bars in files.items():
            rows = (f"{at.isoformat()},{','.join(map(str, bar))}\n" for at, bar in bars.items())
            (path := tmp_path / name).write_text(
                "time,open,high,low,close,Volume\n" + "".join(rows)
            )
            os.utime(path, (NOW.timestamp() + 1e6,) * 2)
        return open_market(tmp_path, clock)

    return save


async def found(market, timeframe, as_of=NOW):
    return await read_signal_bars(market, a_signal(timeframe=timeframe, hold="1d"), as_of)


@pytest.mark.parametrize(
    ("long", "short"),
    [
        ("SPY.csv", "SPY.5m.csv"),
        ("spy_daily.csv", "SPY.csv"),
        ("BATS_SPY, 1D_3f2a1.csv", "BATS_SPY, 5_9c0de.csv"),
        ("SPY.csv", "AMEX_SPY, 5.csv"),
    ],
)
async def test_a_long_daily_file_and_a_short_intraday_one_serve_together(folder, long, short):
    market = folder({long: daily(), short: intraday(5, 4, price=100.5)})

    days = await market.daily_bars("SPY", "stock", NOW)
    hours = await market.bars("SPY", "stock", "1h", NOW)
    window = await market.bars_after("SPY", "stock", NOW - timedelta(days=5), NOW)

    assert (len(days), days[-2].close, days[-1].close) == (101, 100, 100.5)
    assert (len(hours), hours[-1].closes_at) == (3 * 7 + 1, NOW - 30 * MINUTE)
    assert len(await market.bars("SPY", "stock", "1w", NOW)) == 21
    assert (await market.quote("SPY", "stock", NOW))[:2] == (100.5, NOW)
    assert (len(window.daily), window.intraday[0][-1].closes_at) == (2, NOW)


async def test_a_weekly_export_beside_a_daily_one_does_no_harm(folder):
    weeks = {TODAY - timedelta(weeks=back): (1, 2, 1, 2, 0) for back in range(9)}
    market = folder({"BATS_SPY, 1D.csv": daily(), "BATS_SPY, 1W.csv": weeks})

    assert (await found(market, "1w")).bars[-1].close == 100
    assert await market.left_out("SPY", "stock") is None


@pytest.mark.parametrize(
    ("bars", "problem"),
    [(intraday(5, price=400), "closes 2026-03-06 at 400 and SPY.csv at 100"), ({}, "has no bars")],
)
async def test_a_bad_second_file_is_named_and_holds_up_only_grades(folder, bars, problem):
    market = folder({"SPY.csv": daily(), "SPY.5m.csv": bars})

    quote = await market.quote("SPY", "stock", NOW)

    assert (quote.price, problem in quote.note) == (100, True)
    assert problem in (await found(market, "5m")).note
    with pytest.raises(NoData, match=problem):
        await market.bars_after("SPY", "stock", NOW - timedelta(days=5), NOW)


async def test_hourly_bars_come_from_the_file_that_has_enough_of_them(folder):
    market = folder({"SPY.1m.csv": intraday(1, 1), "SPY.1h.csv": intraday(60, 9)})

    assert len((await found(market, "1h")).bars) == 8 * 7 + 1
    assert len((await found(market, "3m")).bars) == 30


@pytest.mark.parametrize(
    ("bars", "timeframe", "cause"),
    [
        (intraday(5), "3m", "SPY.5m.csv and SPY.csv cannot give 3-minute bars"),
        (intraday(5), "4h", "an ATR needs 15 4-hour bars, and there are 4"),
        (intraday(5, last=date(2026, 3, 6)), "5m", "the last 5-minute bar is 4d old"),
        (intraday(5), "1mo", "an ATR needs 15 monthly bars, and there are 4"),
    ],
)
async def test_daily_bars_replace_those_that_will_not_do(folder, bars, timeframe, cause):
    own = await found(folder({"SPY.csv": daily(), "SPY.5m.csv": bars}), timeframe)

    assert own.timeframe == "1d"
    assert own.note.startswith(f"only daily bars could be had ({cause}")


async def test_a_file_saved_last_night_still_gives_an_atr(folder):
    market = folder({"SPY.csv": intraday(5, last=date(2026, 3, 9))})

    assert (await found(market, "5m")).timeframe == "5m"


@pytest.mark.parametrize(
    ("timeframe", "count", "last_closed"),
    [("1m", 1174, 2), ("3m", 394, 2), ("5m", 300, 2), ("15m", 300, 2), ("2h", 80, 19 * 60 + 2)],
)
async def test_yahoo_gives_closed_bars_in_one_request(
    yahoo, market, clock, timeframe, count, last_closed
):
    yahoo.add("SPY").intraday = {f"{each}m": intraday(each, 21) for each in (1, 5, 60)}
    clock.advance(minutes=2, seconds=17)
    as_of = NOW + timedelta(seconds=59)

    bars, again = [await market.bars("SPY", "stock", timeframe, as_of) for _ in range(2)]

    assert (len(bars), bars[-1].closes_at) == (count, NOW + (2 - last_closed) * MINUTE)
    assert (again, yahoo.counts["chart"]) == (bars, 1)


async def test_yahoo_is_asked_again_once_a_bar_has_closed(yahoo, market, clock):
    yahoo.add("SPY").intraday = {"5m": intraday(5)}
    clock.now = NOW - timedelta(seconds=5)
    before = await market.bars("SPY", "stock", "5m", clock())
    clock.advance(seconds=7)

    after = await market.bars("SPY", "stock", "5m", clock())

    assert (before[-1].closes_at, after[-1].closes_at) == (NOW - 5 * MINUTE, NOW)


async def test_a_delayed_feeds_last_bar_is_still_forming(yahoo, market):
    yahoo.add("SPY", traded_at=NOW - 12.5 * MINUTE).intraday = {"5m": intraday(5)}

    assert (await market.bars("SPY", "stock", "5m", NOW))[-1].closes_at == NOW - 15 * MINUTE


async def test_yahoos_weeks_reach_back_years(yahoo, market):
    yahoo.add("SPY", days=2300)

    weeks = await market.bars("SPY", "stock", "1w", NOW)

    assert (len(weeks), weeks[-1].closes_at) == (300, session(date(2026, 3, 6)).closes)


@pytest.mark.parametrize("timeframe", ["1m", "15m", "1w"])
async def test_a_backtest_sees_neither_later_bars_nor_a_later_split(yahoo, clock, timeframe):
    spy = yahoo.add("SPY", days=200, splits={date(2026, 3, 5): 2})
    spy.intraday = {f"{each}m": intraday(each, 12) for each in (1, 5)}
    monday = session(date(2026, 3, 2)).opens + 5 * MINUTE

    own = await found(open_market("yahoo", clock, backtest=True), timeframe, monday)

    assert (own.timeframe, own.bars[-1].close) == (timeframe, 200)
    assert monday - timedelta(days=3) < own.bars[-1].closes_at <= monday


@pytest.mark.parametrize(
    ("timeframe", "days_ago", "cause"),
    [("5m", 70, "keeps 5-minute bars for only about 58 days"), ("15s", 0, "has no 15-second bars")],
)
async def test_what_yahoo_does_not_keep_is_not_asked_for(yahoo, market, timeframe, days_ago, cause):
    yahoo.add("SPY", days=200)

    own = await found(market, timeframe, NOW - timedelta(days=days_ago))

    assert own.note == f"only daily bars could be had (Yahoo {cause})"
    assert yahoo.counts["chart"] == 1


@pytest.mark.parametrize(("earlier_days", "used"), [(100, "1d"), (200, "5m")])
async def test_a_gap_counts_towards_the_atr_unless_it_is_a_split(yahoo, market, earlier_days, used):
    spy = yahoo.add("SPY", price=earlier_days)
    spy.intraday = {"5m": intraday(5, price=200) | intraday(5, sessions=1)}

    assert (await found(market, "5m")).timeframe == used


async def test_one_minute_bars_reach_back_far_enough_for_relative_volume(folder):
    bars = intraday(1, sessions=5)
    bars[NOW - MINUTE] = (100, 100.1, 99.9, 100, 25)

    own = await found(folder({"SPY.csv": bars}), "1m")

    assert relative_volume(own.bars, "stock", "1m") == (2.5, 10, 3)

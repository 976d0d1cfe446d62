from datetime import date, timedelta

import pytest

from shared.market import open_market
from shared.trading.hours import session
from tests.builders import NOW
from tests.tradier.conftest import traced

MINUTE = timedelta(minutes=1)
FRIDAY, MONDAY, TODAY = (session(date(2026, 3, day)) for day in (6, 9, 10))


async def test_daily_bars_leave_out_the_open_day_and_a_row_without_prices(tradier, market):
    listing = tradier.add("AMD", days=7)
    listing.days[date(2026, 3, 5)] = ("NaN", "NaN", "NaN", 100, 0)

    bars = await market.daily_bars("AMD", "stock", NOW)

    assert [bar.closes_at.day for bar in bars] == [4, 6, 9]
    assert bars[-1] == (*MONDAY, 100, 101, 99, 100, 1000)


async def test_the_days_bar_is_there_at_the_bell(tradier, market, clock):
    listing = tradier.add("AMD", days=2)
    clock.advance(hours=4, minutes=59)
    assert len(await market.daily_bars("AMD", "stock", clock())) == 1
    listing.days[NOW.date()] = (100, 104, 99, 103, 5000)
    clock.advance(minutes=1)

    assert (await market.daily_bars("AMD", "stock", clock()))[-1].close == 103


async def test_intraday_bars_keep_new_york_time_across_a_clock_change(tradier, market, clock):
    tradier.add("AMD").minutes = {
        FRIDAY.opens: (100, 100.7, 99.9, 100.2, 900),
        FRIDAY.closes: (100, 109, 100, 109, 900),
    }
    clock.advance(minutes=2)

    bars = await market.bars("AMD", "stock", "5m", clock())

    assert [bar.opens_at for bar in bars if bar.high > 100.1] == [FRIDAY.opens]
    assert (len(bars), bars[-1].closes_at) == (300, NOW)


async def test_a_bar_read_as_it_closes_is_read_once_more_for_its_late_trades(
    tradier, market, clock
):
    listing, highs = tradier.add("AMD"), []

    for seconds in (1, 10, 200):
        clock.advance(seconds=seconds)
        highs.append((await market.bars("AMD", "stock", "5m", clock()))[-1].high)
        listing.minutes[NOW - 5 * MINUTE] = (100, 100.8, 99.9, 100.7, 900)

    assert (highs, tradier.routes()) == ([100.1, 100.8, 100.8], ["timesales"] * 2)


@pytest.mark.parametrize(
    ("timeframe", "interval", "closes_at"),
    [
        ("1m", "1min", NOW),
        ("3m", "1min", NOW),
        ("15m", "15min", NOW),
        ("1w", "daily", FRIDAY.closes),
    ],
)
async def test_a_timeframe_takes_one_request(tradier, market, timeframe, interval, closes_at):
    tradier.add("AMD")

    bars, source, _ = await traced(market.bars("AMD", "stock", timeframe, NOW))

    assert (bars[-1].closes_at, source) == (closes_at, "Tradier")
    assert [request.query["interval"] for request in tradier.requests] == [interval]


@pytest.mark.parametrize(
    ("yahoo_price", "source", "count"), [(100, "Tradier and Yahoo", 300), (50, "Tradier", 183)]
)
async def test_older_hourly_bars_are_yahoos_if_they_join(
    tradier, yahoo, market, yahoo_price, source, count
):
    tradier.add("AMD")
    listing = yahoo.add("AMD", days=90)
    opens = [session(day).opens + hour * 60 * MINUTE for day in listing.bars for hour in range(7)]
    listing.intraday["60m"] = {at: (*[yahoo_price] * 4, 7) for at in opens if at < NOW}

    bars, found, _ = await traced(market.bars("AMD", "stock", "1h", NOW))

    assert (found, len({bar.opens_at for bar in bars}), len(bars)) == (source, count, count)
    assert (bars[-1].closes_at, bars[-1].volume) == (TODAY.opens + 60 * MINUTE, 400)


async def test_history_that_may_hide_a_split_is_left_to_yahoo(tradier, yahoo, market):
    tradier.add("AMD", days=2, price=50).days[date(2026, 3, 6)] = (100, 101, 99, 100, 1000)
    yahoo.add("AMD", days=5, price=50)

    bars, source, _ = await traced(market.daily_bars("AMD", "stock", NOW))

    assert ({bar.close for bar in bars}, source) == ({50}, "Yahoo")


async def test_minutes_from_before_a_split_are_not_used(tradier, yahoo, market):
    tradier.add("AMD", price=50).minutes = {FRIDAY.opens: (100, 100, 100, 100, 10)}
    yahoo.add("AMD").intraday["5m"] = {FRIDAY.opens: (50, 50, 50, 50, 10)}

    bars, source, _ = await traced(market.bars("AMD", "stock", "5m", NOW))

    assert ([bar.close for bar in bars], source) == ([50], "Yahoo")


async def test_a_tickers_grades_share_two_requests(tradier, yahoo, market):
    tradier.add("AMD")
    yahoo.add("AMD", price=7)

    for since in (FRIDAY.opens, MONDAY.opens, MONDAY.closes - 30 * MINUTE):
        window, source, _ = await traced(market.bars_after("AMD", "stock", since, NOW))

    assert (source, window.knows_splits, window.before[-1].close) == ("Tradier", True, 100)
    assert [len(series) for series in (window.daily, *window.intraday)] == [1, 30]
    assert tradier.routes() == ["history", "timesales"]


async def test_a_grade_across_a_split_is_in_the_prices_of_its_time(tradier, yahoo, market):
    tradier.add("AMD", price=50)
    yahoo.add("AMD", price=50, splits={date(2026, 3, 9): 2})

    window, source, _ = await traced(market.bars_after("AMD", "stock", FRIDAY.opens, NOW))

    assert ({bar.close for bar in window.daily}, source) == ({100}, "Yahoo")


async def test_without_yahoo_a_grade_is_told_that_splits_are_unknown(tradier, yahoo, market):
    tradier.add("AMD")
    yahoo.failures["chart"] = (500, "down")

    window = await market.bars_after("AMD", "stock", FRIDAY.opens, NOW)

    assert (len(window.daily), window.knows_splits) == (2, False)


async def test_old_signals_and_backtests_ask_only_yahoo(
    tradier, yahoo, market, make_settings, clock
):
    yahoo.add("AMD", price=50)
    no_token = make_settings(**tradier.env | {"TRADIER_TOKEN": ""}).market_data

    window = await market.bars_after("AMD", "stock", NOW - timedelta(days=25), NOW)
    past = await open_market(no_token, clock, backtest=True).daily_bars("AMD", "stock", NOW)

    assert (window.daily[-1].close, past[-1].close, tradier.requests) == (50, 50, [])

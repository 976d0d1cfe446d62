import asyncio
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import pytest

from shared.events.contexts import Catalyst
from shared.market import request_cache
from shared.market.source import Bar, NoData, Quote
from shared.market.yahoo import client as yahoo_client
from shared.market.yahoo.session import PAUSE
from shared.market.yahoo.symbols import yahoo_symbol
from tests.builders import NOW
from tests.support import eventually

MONDAY_CLOSE = datetime(2026, 3, 9, 20, tzinfo=UTC)
TUESDAY_CLOSE = MONDAY_CLOSE + timedelta(days=1)


async def test_bars_are_the_last_300_closed_ones_at_the_prices_that_traded(yahoo, market):
    yahoo.add("BRK-B", days=600, price=580.14)

    bars = await market.daily_bars("BRK.B", "stock", NOW)

    opens = MONDAY_CLOSE - timedelta(hours=6.5)
    assert bars[-1] == Bar(opens, MONDAY_CLOSE, 580.14, 581.14, 579.14, 580.14, 1000)
    assert len(bars) == 300


async def test_a_bar_fetched_before_the_bell_is_not_the_closed_one_after_it(yahoo, market, clock):
    spy = yahoo.add("SPY")
    clock.now = TUESDAY_CLOSE - timedelta(seconds=5)
    await market.daily_bars("SPY", "stock", clock())

    spy.bars[date(2026, 3, 10)] = (100, 101, 95, 96, 2000)
    clock.advance(seconds=10)

    assert (await market.daily_bars("SPY", "stock", clock()))[-1].close == 96


async def test_the_vix_is_still_moving_after_the_bell(yahoo, market, clock):
    yahoo.add("^VIX", kind="INDEX", zone="America/Chicago", closes=time(15, 15))
    clock.now = TUESDAY_CLOSE + timedelta(minutes=5)

    assert (await market.daily_bars("VIX", "index", clock()))[-1].closes_at == MONDAY_CLOSE


async def test_a_coins_bar_fetched_before_midnight_is_not_closed_after_it(yahoo, market, clock):
    yahoo.add("BTC-USD", kind="CRYPTOCURRENCY", zone="UTC")
    clock.now = datetime(2026, 3, 10, 23, 59, tzinfo=UTC)
    await market.daily_bars("BTCUSDT", "crypto", clock())
    clock.advance(minutes=2)

    bars = await market.daily_bars("BTCUSDT", "crypto", clock())

    assert bars[-1].closes_at == datetime(2026, 3, 10, tzinfo=UTC)


async def test_many_first_reads_at_once_each_get_their_own_answer(yahoo, market):
    for price in range(10, 22):
        yahoo.add(f"T{price}", price=price)

    quotes = await asyncio.gather(*(market.quote(name, "stock", NOW) for name in yahoo.listings))

    assert [quote.price for quote in quotes] == list(range(10, 22))


async def test_a_day_without_prices_is_no_bar(yahoo, market):
    yahoo.add("SPY").bars[date(2026, 3, 9)] = (100, 101, 99, None, 1000)

    assert (await market.daily_bars("SPY", "stock", NOW))[-1].closes_at.date() == date(2026, 3, 6)


async def test_yesterdays_price_carries_yesterdays_time(yahoo, market):
    yahoo.add("HALT", price=12.5, traded_at=MONDAY_CLOSE)

    assert await market.quote("HALT", "stock", NOW) == Quote(12.5, MONDAY_CLOSE)


async def test_a_quote_is_kept_for_seconds(yahoo, market, clock):
    spy = yahoo.add("SPY", price=580)
    await market.quote("SPY", "stock", clock())
    spy.price = 570

    clock.advance(seconds=2)
    assert await market.quote("SPY", "stock", clock()) == Quote(580, NOW, open=580)
    clock.advance(seconds=1)
    assert await market.quote("SPY", "stock", clock()) == Quote(570, clock(), open=580)


async def test_the_past_gets_the_close_before_it_and_no_calendar(yahoo, market, clock):
    yahoo.add("NVDA", earnings=[date(2026, 3, 25)]).price = 150
    clock.advance(days=2)

    assert await market.quote("NVDA", "stock", NOW) == Quote(100, MONDAY_CLOSE)
    for read in (market.ticker_events("NVDA", NOW), market.macro_events(NOW, 30)):
        with pytest.raises(NoData, match="as of a past time"):
            await read


async def test_an_unknown_symbol_is_unknown_in_every_way_and_quietly(market, caplog):
    for read in (
        market.daily_bars("NOPE", "stock", NOW),
        market.quote("NOPE", "stock", NOW),
        market.sector("NOPE", NOW),
        market.ticker_events("NOPE", NOW),
    ):
        with pytest.raises(NoData, match=r"Yahoo has no \w+ \w+ NOPE"):
            await read
    assert not caplog.records


async def test_a_company_has_a_sector_and_coming_dates(yahoo, market):
    yahoo.add("NVDA", sector="Technology", earnings=[date(2026, 3, 25)], ex_dividend=NOW.date())

    assert await market.sector("NVDA", NOW) == "Technology"
    assert await market.ticker_events("NVDA", NOW) == [
        Catalyst(date=date(2026, 3, 10), event="NVDA ex-dividend", type="ex_dividend"),
        Catalyst(date=date(2026, 3, 25), event="NVDA earnings", type="earnings"),
    ]


async def test_a_range_of_earnings_dates_that_has_begun_is_due_today(yahoo, market):
    yahoo.add("NVDA", earnings=[date(2026, 3, 9), date(2026, 3, 13)], ex_dividend=date(2026, 1, 5))

    assert await market.ticker_events("NVDA", NOW) == [
        Catalyst(date=NOW.date(), event="NVDA earnings (estimated, by 2026-03-13)", type="earnings")
    ]


async def test_a_fund_has_no_earnings_but_a_company_with_no_date_is_unknown(yahoo, market):
    yahoo.add("VOO", kind="ETF", category="Large Blend")
    yahoo.add("TINY")

    assert await market.sector("VOO", NOW) == "Large Blend ETF"
    assert await market.ticker_events("VOO", NOW) == []
    with pytest.raises(NoData, match="no earnings date for TINY"):
        await market.ticker_events("TINY", NOW)


async def test_us_releases_are_found_behind_pages_of_foreign_ones(yahoo, market):
    yahoo.releases = [
        ("CPI YY *", "US", NOW + timedelta(days=1)),
        *((f"Survey {n}", "DE", NOW + timedelta(days=5)) for n in range(197)),
        ("GDP Final", "US", NOW + timedelta(days=30)),
        ("Too late", "US", NOW + timedelta(days=31)),
    ]

    assert await market.macro_events(NOW, 30) == [
        Catalyst(date=date(2026, 3, 11), event="CPI YY", type="economic"),
        Catalyst(date=date(2026, 4, 9), event="GDP Final", type="economic"),
    ]


async def test_an_empty_economic_calendar_is_a_failure(market):
    with pytest.raises(NoData, match="came back empty"):
        await market.macro_events(NOW, 30)


async def test_an_error_page_is_cached_only_briefly(yahoo, market, clock):
    yahoo.add("SPY")
    yahoo.failures["/"] = (500, "<html>Will be right back</html>")
    with pytest.raises(NoData, match="Yahoo gave no bars for SPY"):
        await market.daily_bars("SPY", "stock", NOW)

    yahoo.failures.clear()
    with pytest.raises(NoData):
        await market.daily_bars("SPY", "stock", NOW)
    clock.now += request_cache.FAILURE_TTL

    assert (await market.daily_bars("SPY", "stock", NOW))[-1].closes_at == MONDAY_CLOSE


async def test_after_a_rate_limit_yahoo_is_left_alone_for_a_while(yahoo, market, clock):
    yahoo.add("QQQ")
    yahoo.failures["/chart/SPY"] = (429, "Too Many Requests")
    for ticker in ("SPY", "QQQ"):
        with pytest.raises(NoData, match="limiting our requests"):
            await market.quote(ticker, "stock", clock())
    assert not any("QQQ" in path for path in yahoo.requests)

    clock.now += PAUSE

    assert (await market.quote("QQQ", "stock", clock())).price == 100


async def test_a_rate_limit_on_sectors_does_not_stop_prices(yahoo, market):
    yahoo.add("NVDA")
    yahoo.failures["/quoteSummary/"] = (429, "Too Many Requests")
    with pytest.raises(NoData, match="limiting our requests"):
        await market.sector("NVDA", NOW)

    assert (await market.quote("NVDA", "stock", NOW)).price == 100


async def test_callers_share_one_call_which_outlives_their_deadlines(yahoo, market):
    yahoo.add("NVDA", earnings=[date(2026, 3, 25)])
    yahoo.answering.clear()
    impatient = [asyncio.create_task(market.ticker_events("NVDA", NOW)) for _ in range(5)]
    await eventually(lambda: yahoo.requests)
    for task in impatient:
        task.cancel()
    await asyncio.wait(impatient)

    yahoo.answering.set()

    assert len(await market.ticker_events("NVDA", NOW)) == 1
    assert len(yahoo.requests) == 1


async def test_a_request_that_hangs_times_out(yahoo, market, monkeypatch):
    monkeypatch.setattr(yahoo_client, "TIMEOUT_SECONDS", 0.2)
    yahoo.answering.clear()

    with pytest.raises(NoData, match=r"gave no price for SPY \(\w*Timeout\)"):
        await market.quote("SPY", "stock", NOW)


async def test_the_cache_evicts_the_least_recently_used(clock):
    memory, asked = request_cache.CallCache(clock, threads=1, size=2), []

    for key in "abacab":
        await memory.get(timedelta(days=1), asked.append, key)

    assert asked == list("abcb")


def test_a_read_that_never_ends_does_not_hold_up_exit_and_opening_loads_no_pandas():
    program = """
import asyncio, contextlib, datetime, sys, threading
from shared.core.clock import wall_clock
from shared.market import open_market, request_cache

async def main():
    hang = request_cache.CallCache(wall_clock, threads=1, size=1).get
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(hang(datetime.timedelta(), threading.Event().wait), 0.05)

open_market("yahoo", wall_clock)
asyncio.run(main())
print({"pandas", "yfinance"} & set(sys.modules))
"""
    root = Path(__file__).parents[2]

    printed = subprocess.check_output([sys.executable, "-c", program], cwd=root, timeout=60)

    assert printed.strip() == b"set()"


@pytest.mark.parametrize(
    ("ticker", "asset", "symbol"),
    [
        ("BF.B", "stock", "BF-B"),
        ("VOD.L", "stock", "VOD.L"),
        ("SPX", "index", "^GSPC"),
        ("NDX", "index", "^NDX"),
        ("US500", "index", "^GSPC"),
        ("SPX500USD", "index", "^GSPC"),
        ("NAS100", "index", "^NDX"),
        ("US30", "index", "^DJI"),
        ("US30Y", "index", "^TYX"),
        ("DE40", "index", "^GDAXI"),
        ("UK100GBP", "index", "^FTSE"),
        ("ES1!", "future", "ES=F"),
        ("M2K1!", "future", "M2K=F"),
        ("CLZ2026", "future", "CLZ26.NYM"),
        ("MNQH27", "future", "MNQH27.CME"),
        ("ZNM2027", "future", "ZNM27.CBT"),
        ("MHGH2027", "future", "MHGH27.CMX"),
        ("EURUSD", "forex", "EURUSD=X"),
        ("BTCUSDT.P", "crypto", "BTC-USD"),
        ("BTC-PERP", "crypto", "BTC-USD"),
        ("ETHBTC", "crypto", "ETH-BTC"),
        ("UNI-USD", "crypto", "UNI7083-USD"),
    ],
)
def test_a_ticker_is_spelled_as_yahoo_spells_it(ticker, asset, symbol):
    assert yahoo_symbol(ticker, asset) == symbol


@pytest.mark.parametrize(
    ("ticker", "asset"),
    [
        ("XAUUSD", "forex"),
        ("ES2!", "future"),
        ("VXH2027", "future"),
        ("CN50", "index"),
        ("US02Y", "index"),
    ],
)
def test_another_instruments_price_is_never_substituted(ticker, asset):
    with pytest.raises(NoData, match=ticker):
        yahoo_symbol(ticker, asset)

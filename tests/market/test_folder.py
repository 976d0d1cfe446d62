import asyncio
import os
import re
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.market import open_market
from shared.market.folder.bars import read_bars
from shared.market.folder.market import MAX_FILE_BYTES
from shared.market.source import Bar, NoData, Quote
from tests.builders import NOW

CASES = Path(__file__).parents[1] / "cases"
HEADER = "Date,Open,High,Low,Close\n"


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def table(*stamps):
    """Bars that close at 100, 101, 102 and so on."""
    rows = (f"{at},{99 + n},{101 + n},{98 + n},{100 + n}\n" for n, at in enumerate(stamps))
    return HEADER + "".join(rows)


def bars_or_error(text):
    try:
        return read_bars(text, "stock", NOW).daily
    except ValueError as error:
        return str(error)


def every(minutes, first, count):
    start = datetime.fromisoformat(first)
    return [(start + timedelta(minutes=minutes * n)).isoformat() for n in range(count)]


@pytest.fixture
def market(tmp_path, clock):
    (tmp_path / "bars").mkdir()
    return open_market(tmp_path / "bars", clock)


@pytest.fixture
def save(tmp_path, market):
    def save(text, name="SPY.csv", encoding="utf-8", at=NOW + timedelta(days=999)):
        path = tmp_path / "bars" / name
        path.write_text(text, encoding)
        os.utime(path, (at.timestamp(), at.timestamp()))

    return save


DIALECTS = {
    "Yahoo's download": """Date,Open,High,Low,Close,Adj Close,Volume
2026-03-05,null,null,null,null,null,null
2026-03-06,1200.5,1210.25,1190,1205.75,1100,1500000
2026-03-09,1206,1220,1201,1215.5,1110,2500000""",
    "Yahoo's page": """Date\tOpen\tHigh\tLow\tClose\x20
Close price adjusted for splits.
Adj Close\x20
Adjusted close price adjusted for splits and dividend and/or capital gain distributions.
Volume
Mar 9, 2026\t1,206.00\t1,220.00\t1,201.00\t1,215.50\t1,110.00\t2,500,000
Mar 9, 2026\t1.79 Dividend
Mar 6, 2026\t4:1 Stock Splits
Mar 6, 2026\t1,200.50\t1,210.25\t1,190.00\t1,205.75\t1,100.00\t1,500,000
*Close price adjusted for splits.""",
    "yfinance's history": """Date,Open,High,Low,Close,Volume,Dividends,Stock Splits
2026-03-06 00:00:00-05:00,1200.5,1210.25,1190,1205.75,1500000,0.0,0.0
2026-03-09 00:00:00-04:00,1206,1220,1201,1215.5,2500000,0.0,0.0""",
    "yfinance's download": """Price,Adj Close,Close,High,Low,Open,Volume
Ticker,SPY,SPY,SPY,SPY,SPY,SPY
Date,,,,,,
2026-03-06,1100,1205.75,1210.25,1190,1200.5,1500000
2026-03-09,1110,1215.5,1220,1201,1206,2500000""",
    "TradingView in Unix time": """time,open,high,low,close,High,Volume,Volume MA
1772807400,1200.5,1210.25,1190,1205.75,NaN,1500000,NaN
1773063000,1206,1220,1201,1215.5,7,2500000,9""",
    "TradingView in Sydney": """time,open,high,low,close,Volume
2026-03-07T01:30:00+11:00,1200.5,1210.25,1190,1205.75,1500000
2026-03-10T00:30:00+11:00,1206,1220,1201,1215.5,2500000""",
    "Nasdaq": """Date,Close/Last,Volume,Open,High,Low
03/09/2026,"$1,215.50",2500000,$1206.00,$1220.00,$1201.00
03/06/2026,"$1,205.75",1500000,$1200.50,$1210.25,$1190.00""",
    "Investing.com": '''"Date","Price","Open","High","Low","Vol.","Change %"
"03/09/2026","1,215.50","1,206.00","1,220.00","1,201.00","2.50M","0.81%"
"03/06/2026","1,205.75","1,200.50","1,210.25","1,190.00","1.50M","0.10%"''',
    "Google Sheets": """Date,Open,High,Low,Close,Volume
3/6/2026 16:00:00,1200.5,1210.25,1190,1205.75,1500000
3/9/2026 16:00:00,1206,1220,1201,1215.5,2500000""",
    "Stooq, in a spreadsheet": """<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>
SPY.US,D,20260306,0,1200.5,1210.25,1190,1205.75,1500000
SPY.US,D,20260309,0,1206,1220,1201,1215.5,2500000""",
    "MetaTrader 5": """<DATE>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>
2026.03.06\t1200.5\t1210.25\t1190\t1205.75\t7\t1500000\t2
2026.03.09\t1206\t1220\t1201\t1215.5\t9\t2500000\t2""",
    "NinjaTrader, with no headings": """20260306;1200.5;1210.25;1190;1205.75;1500000
20260309;1206;1220;1201;1215.5;2500000""",
    "a European spreadsheet": """sep=;
My "SPY prices;;;;;
;;;;;
 DATE ;Open;High;Low;Close (USD);Volume
06.03.2026;1.200,5;1.210,25;1.190;1.205,75;1.500.000

09.03.2026;1.206;1.220;1.201;1.215,5;2.500.000
09.03.2026;1.206;1.220;1.201;1.215,5;2.500.000
Total;;;;2.421,25;4.000.000""",
}


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_every_dialect_gives_the_same_bars(market, save, dialect, encoding):
    save(DIALECTS[dialect], encoding=encoding)

    assert await market.daily_bars("SPY", "stock", NOW) == [
        Bar(utc("2026-03-06 14:30"), utc("2026-03-06 21:00"), 1200.5, 1210.25, 1190, 1205.75, 15e5),
        Bar(utc("2026-03-09 13:30"), utc("2026-03-09 20:00"), 1206, 1220, 1201, 1215.5, 25e5),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table("03/04/2025"), "line 2: '03/04/2025' may be 2025-03-04 or 2025-04-03: write it"),
        (table("01/01/2025", "02/01/2025", "03/01/2025"), "line 3: '02/01/2025' may be"),
        (table("01/02/2025", "13/02/2025", "02/14/2025"), "mixes two orders of date"),
        (table("2026-03-05", "2026-03-32"), "line 3: '2026-03-32' is not a date"),
        (table("2026-03-05", "2026-03-05"), "lines 2 and 3 give different prices"),
        (table(*every(7 * 1440, "2026-01-05", 5)), "has bars 7 days apart"),
        (table(*every(60, "2026-03-05 14:30", 7)), "do not fit New York's trading hours"),
        (HEADER + "2026-03-05,1,200.5,1,210.5,1,190.5,1,205.5", "line 2 has more cells"),
        (HEADER + '2026-03-05,"1,200","1,210","1,190","1,205"', "thousands or decimals"),
        (HEADER + "2026-03-05,580,585,575,58", "line 2: the prices do not lie between"),
        (HEADER + "2026-03-05,580,585,575,#REF!", "line 2: the close '#REF!' is not a number"),
        (HEADER + "2026-03-05,580,,575,580", "line 2 has no high"),
        (HEADER + "2026-03-05,-5,-4,-6,-5", "line 2 has a negative price"),
        (HEADER, "has no bars"),
        ("Date,Open,High,Low,Adj Close\n2026-03-05,1,1,1,1", "has no heading for Close"),
        ("Price,Close,Close,High,Low,Open\nTicker,QQQ,SPY,SPY,SPY,SPY", "several tickers"),
        ("2026-03-05,575,585,580,582,9\n2026-03-06,576,586,581,583,9", "not in the order open"),
        ("Datum,Schluss,Hoch,Tief,Erster\n2026-03-05,580,585,575,582", "has no heading for Open"),
        ("Ticker," + HEADER + "A,2026-03-05,1,1,1,1\nB,2026-03-06,1,1,1,1", "several tickers"),
        ("Time zone: Mars\n" + table("2026-03-05"), "unknown time zone 'Mars'"),
        ("PK\x03\x04\0\0", "is not text"),
    ],
)
async def test_a_file_that_could_be_misread_is_refused_with_the_cause(market, save, text, cause):
    save(text)

    with pytest.raises(NoData, match=rf"^SPY\.csv .*{cause}"):
        await market.daily_bars("SPY", "stock", NOW)


async def test_a_file_over_the_limit_is_refused(market, save):
    save(table("2026-03-09").ljust(MAX_FILE_BYTES + 1))

    with pytest.raises(NoData, match="over the limit of 8,192 KiB"):
        await market.quote("SPY", "stock", NOW)


@pytest.mark.parametrize(
    ("asset", "stamp", "closes"),
    [
        ("stock", "2025-07-02", "2025-07-02 20:00"),
        ("index", "2025-11-28", "2025-11-28 18:00"),  # A half day.
        ("stock", "2025-12-25", "2025-12-25 21:00"),  # No session at all.
        ("future", "2026-01-06", "2026-01-06 22:00"),
        ("future", "2026-01-05T23:00:00Z", "2026-01-06 22:00"),  # Stamped with its open.
        ("forex", "2026-01-05T22:00:00Z", "2026-01-06 22:00"),
        ("forex", "2026-01-06", "2026-01-07 00:00"),
        ("crypto", "2026-01-03T19:00:00-05:00", "2026-01-05 00:00"),
    ],
)
async def test_a_bar_is_not_visible_before_it_closes(market, save, asset, stamp, closes):
    save(table(stamp))

    assert await market.quote("SPY", asset, utc(closes)) == Quote(100, utc(closes))
    for read in (market.quote, market.daily_bars):
        with pytest.raises(NoData, match="had closed by then"):
            await read("SPY", asset, utc(closes) - timedelta(seconds=1))


async def test_a_bar_saved_in_mid_session_never_counts_as_closed(market, save):
    save(table("2026-03-09", "2026-03-10"), at=NOW)

    quote = await market.quote("SPY", "stock", NOW + timedelta(days=1))

    assert quote == Quote(100, utc("2026-03-09 20:00"))


@pytest.mark.parametrize(
    ("asset", "volume", "is_kept"),
    [("stock", 20, False), ("stock", 40, True), ("crypto", 20, True)],
)
async def test_a_copy_of_it_is_told_by_its_last_volume(market, save, asset, volume, is_kept):
    volumes = {2: 100, 3: 120, 4: 60, 5: 90, 6: 100, 9: 110}  # 40 is a quiet day, and a whole one.
    rows = [f"2026-03-{day:02},99,101,98,100,{each}\n" for day, each in volumes.items()]
    save(f"{HEADER.strip()},Volume\n{''.join(rows)}2026-03-10,99,103,98,102,{volume}")

    quote = await market.quote("SPY", asset, NOW + timedelta(days=1))

    assert quote.price == (102 if is_kept else 100)
    assert is_kept or "may be unfinished" in await market.left_out("SPY", asset)


async def test_only_the_latest_300_bars_are_given(market, save):
    save(table(*(date(2024, 1, 1) + timedelta(days=n) for n in range(400))))

    bars = await market.daily_bars("SPY", "crypto", NOW)

    assert [bar.close for bar in bars] == list(range(200, 500))


async def test_intraday_bars_give_the_quote_and_roll_up_into_whole_sessions(market, save):
    friday_afternoon = every(30, "2026-03-06T15:00", 2)
    monday_with_extended_hours = every(30, "2026-03-09T09:00", 15)
    tuesday_morning = every(30, "2026-03-10T09:30", 4)
    save(table(*friday_afternoon, *monday_with_extended_hours, *tuesday_morning))

    assert await market.quote("SPY", "stock", NOW + timedelta(minutes=29)) == Quote(119, NOW)
    assert await market.daily_bars("SPY", "stock", NOW + timedelta(days=1)) == [
        Bar(utc("2026-03-09 13:30"), utc("2026-03-09 20:00"), 102, 116, 101, 115)
    ]


async def test_the_last_hourly_bar_closes_with_the_session(market, save):
    save(table(*every(60, "2026-03-09T13:30Z", 7)))

    assert await market.quote("SPY", "stock", NOW) == Quote(106, utc("2026-03-09 20:00"))


async def test_a_futures_day_begins_on_the_evening_before(market, save):
    save(table(*every(60, "2026-03-08T18:00-04:00", 23)), "ES1!.csv")

    assert await market.daily_bars("ES1!", "future", NOW) == [
        Bar(utc("2026-03-08 22:00"), utc("2026-03-09 21:00"), 99, 123, 98, 122)
    ]


@pytest.mark.parametrize(
    ("ticker", "asset", "name"),
    [
        ("SPY", "stock", "spy.CSV"),
        ("VIX", "index", "^VIX.csv"),
        ("SPX", "index", "^GSPC.csv"),
        ("BRK.B", "stock", "BRK-B.csv"),
        ("BRK.B", "stock", "NYSE_BRK.B, 1D.csv"),
        ("ES1!", "future", "CME_MINI_ES1!, 1D_3f2a1.csv"),
        ("BTCUSDT", "crypto", "BTC-USD.csv"),
        ("BRK.B", "stock", "brk-b.us.txt"),
        ("SPY", "stock", "spy_us_d.csv"),
        ("SPX", "index", "^spx_d.csv"),
        ("VIX", "index", "VIX_History.csv"),
        ("EURUSD", "forex", "EURUSD1440.csv"),
        ("EURUSD", "forex", "EURUSD_Daily_202601020000_202603060000.csv"),
    ],
)
async def test_a_file_is_found_under_the_name_it_came_with(market, save, ticker, asset, name):
    save(table("2026-03-06"), name)

    assert (await market.quote(ticker, asset, NOW)).price == 100


@pytest.mark.parametrize("ticker", ["../SPY", "*", "B"])
async def test_a_ticker_reaches_no_file_but_its_own(market, save, ticker):
    save(table("2026-03-06"), "../SPY.csv")
    save(table("2026-03-06"), "NYSE_BRK.B, 1D.csv")

    with pytest.raises(NoData, match="there is no"):
        await market.quote(ticker, "stock", NOW)


async def test_two_files_for_one_ticker_are_an_error(market, save):
    save(table("2026-03-06"), "VIX.csv")
    save(table("2026-03-06"), "^VIX.csv")

    with pytest.raises(NoData, match="are both for VIX: keep one"):
        await market.quote("VIX", "index", NOW)


async def test_a_file_saved_again_is_read_again(market, save):
    save(table("2026-03-06"))
    await market.quote("SPY", "stock", NOW)

    save(table("2026-03-06", "2026-03-09"))

    assert (await market.quote("SPY", "stock", NOW)).price == 101


@pytest.mark.parametrize("off", [False, True])
async def test_what_a_source_lacks_is_unknown_and_not_empty(market, clock, off):
    market = open_market("off", clock) if off else market

    for read in (
        market.daily_bars("SPY", "stock", NOW),
        market.quote("SPY", "stock", NOW),
        market.sector("SPY", NOW),
        market.ticker_events("SPY", NOW),
        market.macro_events(NOW, 30),
    ):
        with pytest.raises(NoData, match="is off" if off else "bars"):
            await read


@given(
    first=st.dates(date(2024, 1, 1), date(2025, 12, 1)),
    count=st.integers(1, 20),
    form=st.sampled_from(["%m/%d/%Y", "%d/%m/%Y", "%d.%m.%y"]),
)
def test_consecutive_days_are_read_correctly_unless_every_date_is_ambiguous(first, count, form):
    days = [day for n in range(count + 2) if (day := first + timedelta(days=n)).weekday() < 5]

    found = bars_or_error(table(*(day.strftime(form) for day in days)))

    if isinstance(found, str):
        assert "write it as YYYY-MM-DD" in found
        assert all(day.day <= 12 for day in days)
    else:
        assert [bar.closes_at.date() for bar in found] == days


@given(st.integers(0, 9), st.integers(11, 26), st.text(',;"\n0.-e:T', max_size=6))
def test_damage_to_one_rows_prices_loses_no_other_row(row, at, damage):
    days = [f"2026-02-{day:02}" for day in (2, 3, 4, 5, 6, 9, 10, 11, 12, 13)]
    lines = table(*days).splitlines()
    others = [bar for n, bar in enumerate(bars_or_error(table(*days))) if n != row]
    lines[row + 1] = lines[row + 1][:at] + damage + lines[row + 1][at + 1 :]

    found = bars_or_error("\n".join(lines))

    assert not isinstance(found, str), found
    assert set(others) <= set(found)


@given(
    st.sampled_from(list(DIALECTS.values())),
    st.integers(0, 300),
    st.text(',;"\n0.-e:T', max_size=6),
)
def test_a_damaged_file_gives_valid_bars_or_an_error_that_names_the_cause(text, at, damage):
    assert len(bars_or_error(text)) == 2

    found = bars_or_error(text[:at] + damage + text[at + 1 :])

    if isinstance(found, str):
        assert re.match(r"(by )?lines? \d+|has |mixes |names ", found)
    else:
        assert found == sorted(found)
        assert all(0 < bar.low <= bar.high for bar in found)


async def test_concurrent_requests_each_get_their_own_result(market, save):
    save(table("2026-03-05"))
    save(table("2026-03-05", "2026-03-06"), "QQQ.csv")
    given_up, *asked = [
        asyncio.create_task(market.quote(ticker, "stock", NOW))
        for ticker in ("SPY", "SPY", "IWM", "QQQ")
    ]
    await asyncio.sleep(0)  # So that all have asked.
    given_up.cancel()

    spy, iwm, qqq = await asyncio.gather(*asked, return_exceptions=True)

    assert (spy.price, qqq.price) == (100, 101)
    assert str(iwm) == "there is no IWM.csv in the folder of bars"


@pytest.mark.parametrize("name", ["bars-compact-date-and-time.csv", "bars-without-header.csv"])
async def test_stooqs_and_metatraders_files_are_read_as_they_come(market, save, name):
    save((CASES / name).read_text())

    bars = await market.daily_bars("SPY", "stock", utc("2027-01-02"))

    assert [bar.close for bar in bars] == [102.4, 102.5, 102.6, 102.7]
    assert bars[-1][1:] == (utc("2026-12-31 21:00"), 102.2, 103.2, 101.2, 102.7, 1200322)


async def test_a_file_with_no_headings_and_its_close_first_is_refused(market, save):
    days = (date(2026, 1, 1) + timedelta(days=n) for n in range(20))
    save("".join(f"{day},{101 + n},{102 + n},{99 + n},{100 + n}\n" for n, day in enumerate(days)))

    with pytest.raises(NoData, match="not in the order open, high, low, close"):
        await market.quote("SPY", "crypto", NOW)


@pytest.mark.parametrize(
    "stamps",
    [
        ("2026.03.09,16:00", "2026.03.09,17:00"),
        ("20260309 160000", "20260309 170000"),
        ("20260309,160000", "20260309,170000"),
        ("202603091600", "202603091700"),
    ],
)
async def test_a_brokers_time_zone_is_never_assumed_to_be_new_york(market, save, stamps):
    text = "".join(f"{stamp},1.1,1.3,1.0,1.2,50\n" for stamp in stamps)
    save(text, "EURUSD60.csv")
    with pytest.raises(NoData, match="does not say whose time"):
        await market.quote("EURUSD", "forex", NOW)

    save("Time zone: Europe/Athens\n" + text, "EURUSD60.csv")

    assert await market.quote("EURUSD", "forex", NOW) == Quote(1.2, utc("2026-03-09 16:00"))


async def test_stooqs_five_minute_bars_are_in_warsaws_time(market, save):
    rows = "".join(f"SPY.US,5,20260309,{at},1,3,1,2\n" for at in ("143000", "143500"))
    save("<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>\n" + rows)

    assert await market.quote("SPY", "stock", NOW) == Quote(2, utc("2026-03-09 13:40"))

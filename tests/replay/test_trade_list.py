from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from openpyxl import Workbook

from services.cli.backtest_input import ChartOptions, read_alerts
from services.replay.market import open_past_market
from shared.config.settings import read_settings
from shared.core.errors import UserError
from shared.trading.hours import NEW_YORK
from tests.builders import NOW
from tests.processes import committee_json
from tests.replay.past import made_up_past

OLD = "Trade #,Type,Signal,Date/Time,Price,Contracts,Profit $"
NEW = "Trade #,Type,Date/Time,Signal,Price USD,Position size (qty),Net P&L USD"
NEWEST = "Trade number,Type,Date and time,Signal,Price USDT,Size (qty),Net PnL USDT"

PAST = made_up_past(days=0, a_day=0, tickers=1, bars_a_day=13, warm_up=0)
HALF_HOURS = [bar for bar in PAST.bars["ZAA"] if abs(bar.close - bar.open) > 0.2][5::11][:12]
DAYS = [PAST.bars["ZAA"][13 * day : 13 * day + 13] for day in range(20)]


def trades(entries, heading=NEW, exit_at="2021-03-01", profit=5):
    """Newest first, with each exit above its entry."""
    rows = []
    for number, (at, price) in enumerate(entries, 1):
        for kind, time, fill in (("Entry", at, price), ("Exit", exit_at, price + profit)):
            middle = f"L,{time}" if heading == OLD else f"{time},L"
            rows.append(f"{number},{kind} long,{middle},{fill},1,{profit}")
    return "\n".join([heading, *reversed(rows)])


def at_opens(zone=NEW_YORK):
    return [(f"{bar.opens_at.astimezone(zone):%Y-%m-%d %H:%M}", bar.open) for bar in HALF_HOURS]


@pytest.fixture
def read(tmp_path):
    settings = read_settings({"COMMITTEE_MARKET_DATA": str(PAST.save(tmp_path)[1])})
    market = open_past_market(settings.market_data, NOW)

    async def read(text, name="trades.csv", encoding="utf-8-sig", **options):
        if text is not None:
            (tmp_path / name).write_text(text, encoding=encoding)
        given = ChartOptions(**{"ticker": "NASDAQ:ZAA", "strategy": "dip"} | options)
        return await read_alerts(tmp_path / name, NOW, settings, given, market)

    return read


@pytest.mark.parametrize("heading", [OLD, NEW, NEWEST])
@pytest.mark.parametrize("zone", [NEW_YORK, UTC])
async def test_market_orders_are_alerts_at_the_open_in_the_zone_that_fits(read, heading, zone):
    alerts, bad_rows = await read(trades(at_opens(zone), heading))

    assert [(a.at, a.alert.price) for a in alerts] == [(b.opens_at, b.open) for b in HALF_HOURS]
    assert {(a.alert.ticker, a.alert.strategy, a.alert.timeframe) for a in alerts} == {
        ("ZAA", "dip", "30m")
    }
    assert not bad_rows


async def test_a_fill_after_the_open_is_an_alert_at_the_close_without_its_price(read):
    first, second, third = DAYS[1:4]
    fills = [first[0].open, max(bar.high for bar in second), third[-1].close]
    dates = [day[0].opens_at.date() for day in (first, second, third)]

    alerts, _ = await read(trades(zip(dates, fills, strict=True)))

    assert [(a.at, a.alert.price, a.alert.timeframe) for a in alerts] == [
        (first[0].opens_at, first[0].open, "1d"),
        (second[-1].closes_at, None, "1d"),
        (third[-1].closes_at, None, "1d"),
    ]


async def test_exits_profits_and_partial_exits_change_no_alert(read):
    plain, _ = await read(trades(at_opens()))
    other, bad_rows = await read(trades(at_opens() + at_opens()[:3], exit_at="Open", profit=-9))

    assert [each.body for each in other] == [each.body for each in plain]
    assert not bad_rows


async def test_a_zone_that_the_bars_do_not_confirm_is_asked_for(read):
    text = trades(at_opens(ZoneInfo("America/Los_Angeles")))

    with pytest.raises(UserError, match="give --timezone"):
        await read(text)
    alerts, _ = await read(text, timezone="America/Los_Angeles")

    assert [each.at for each in alerts] == [bar.opens_at for bar in HALF_HOURS]


@pytest.mark.parametrize(
    ("real", "given"),
    [("America/New_York", "CT"), ("America/New_York", "UTC"), ("America/Chicago", "ET")],
)
async def test_a_zone_that_the_bars_contradict_is_refused(read, real, given):
    with pytest.raises(UserError, match="and 12 on another clock"):
        await read(trades(at_opens(ZoneInfo(real))), timezone=given)


async def test_prices_that_are_adjusted_differently_give_alerts_at_the_close(read, capsys):
    alerts, _ = await read(trades((at, price * 0.8) for at, price in at_opens()), timezone="ET")

    assert [each.at for each in alerts] == [bar.closes_at for bar in HALF_HOURS]
    assert "fills lie outside their bars" in capsys.readouterr().err


async def test_entries_that_may_be_of_a_weekly_chart_need_their_timeframe(read):
    text = trades([("2021-01-04", 1), ("2021-01-11", 1), ("2021-01-19", 1)])

    with pytest.raises(UserError, match="give --timeframe"):
        await read(text)
    alerts, _ = await read(text, timeframe="W")

    assert [each.at for each in alerts] == [
        datetime(2021, 1, d, 21, tzinfo=UTC) for d in (8, 15, 22)
    ]


@pytest.mark.parametrize(("bars", "given", "real"), [(2, "30", "1h"), (13, "60", "1d")])
async def test_a_timeframe_shorter_than_the_charts_is_refused(read, bars, given, real):
    opens = [day[0].opens_at + timedelta(hours=bars == 2) for day in DAYS]
    closes = [day[3 if bars == 2 else -1].close for day in DAYS]
    text = trades((f"{at:%Y-%m-%d %H:%M}", fill) for at, fill in zip(opens, closes, strict=True))

    with pytest.raises(UserError, match=f"and 20 in {real} bars"):
        await read(text, timeframe=given, timezone="UTC")
    alerts, _ = await read(text, timeframe=real, timezone="UTC")

    assert len(alerts) == 20


async def test_a_list_saved_by_a_european_spreadsheet_reads_alike(read):
    rows = [
        f"1;Entry Short;{bar.opens_at:%d.%m.%Y %H:%M};S;{str(bar.open).replace('.', ',')};1;0"
        for bar in HALF_HOURS
    ]
    text = "\r\n".join([NEW.replace(",", ";"), *rows, "2;Entry Short;soon;S;1;1;0"])

    alerts, bad_rows = await read(text, encoding="utf-16")

    assert [(a.at, a.alert.direction) for a in alerts] == [
        (b.opens_at, "BEARISH") for b in HALF_HOURS
    ]
    assert bad_rows == [(14, "'soon' is not a date such as 2026-03-10")]


async def test_the_workbook_names_its_own_symbol_and_timeframe(read, tmp_path):
    book = Workbook()
    book.active.append(["Net profit", 5])
    sheet, properties = book.create_sheet("List of trades"), book.create_sheet("Properties")
    sheet.append(NEWEST.split(","))
    for bar in HALF_HOURS:
        inexact = bar.opens_at.replace(tzinfo=None) - timedelta(milliseconds=2)
        sheet.append([1, "Entry long", inexact, "L", bar.open])
    for row in (("Symbol", "BATS:ZAA"), ("Timeframe", "30 minutes"), ("Timeframe", "1 day")):
        properties.append(row)
    book.save(tmp_path / "report.xlsx")

    alerts, _ = await read(None, "report.xlsx", ticker=None)

    assert [(a.at, a.alert.ticker, a.alert.timeframe) for a in alerts] == [
        (bar.opens_at, "ZAA", "30m") for bar in HALF_HOURS
    ]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (NEW, {"ticker": None, "strategy": None}, "needs --ticker and --strategy"),
        (NEW, {}, "has no alert that can be run"),
        (NEW, {"timeframe": "soon"}, "is not like 15m"),
        (NEW, {"timezone": "Mars"}, "is not like America/New_York"),
        (NEW, {"name": "trades.xlsx"}, "is not a whole Excel workbook"),
        ("Trade #,Type,Date/Time", {}, "has no heading for Price"),
        ('{"ticker": "SPY"}', {}, "which --ticker is for"),
        (trades([("2021-01-05", 1)]), {"timeframe": "5"}, "has no times of day"),
    ],
)
async def test_what_cannot_be_read_is_refused_by_its_cause(read, text, options, cause):
    with pytest.raises(UserError, match=cause):
        await read(text, **options)


def test_the_command_grades_each_entry_on_the_bars_and_not_by_the_testers_profit(tmp_path):
    (tmp_path / "trades.csv").write_text(trades(at_opens()[2:], profit=500))
    words = ("trades.csv", "--ticker", "ZAA", "--strategy", "dip", "--out", "out")

    run = committee_json("backtest", *words, COMMITTEE_MARKET_DATA=str(PAST.save(tmp_path)[1]))

    assert (run["alerts"], run["pending"]) == (10, {})
    assert list(run["scorecard"]["by_strategy"]) == ["dip"]
    assert run["scorecard"]["results"]["LOSS"]

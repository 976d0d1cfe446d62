import json
from datetime import date, datetime
from pathlib import Path

import pytest

from services.context.calendars import catalysts
from services.context.calendars.countries import economies_of
from services.context.calendars.parse_file import read_calendar
from services.context.trader_files import load_calendars
from shared.events.contexts import Catalyst
from shared.market.off import NoMarket
from shared.trading.catalysts import high_impact_releases, is_high_impact
from tests.builders import NOW, a_signal

CPI = {"date": "2026-03-11", "event": "CPI", "impact": "HIGH"}
NVDA = {"ticker": "NVDA", "earnings_date": "2026-03-18"}


class CalendarMarket(NoMarket):
    name = "Yahoo"

    async def ticker_events(self, ticker, as_of):
        return [Catalyst(date=date(2026, 3, 25), event=f"{ticker} earnings", type="earnings")]

    async def macro_events(self, as_of, days):
        return [Catalyst(date=date(2026, 3, 18), event="FOMC", type="economic")]


def listed(fact):
    return [(str(each.date), each.type) for each in fact.value]


@pytest.fixture
def calendars(desk):
    """Save some files, and return them parsed."""

    async def save_and_load(contents):
        for name, content in contents.items():
            desk.save_calendar(name, content)
        return await load_calendars(desk.settings.calendar_dir)

    return save_and_load


async def test_the_calendar_gives_the_tickers_events_and_the_economys(desk):
    desk.save_calendar(
        "calendar.json",
        {
            "ticker_events": [{"date": "2026-03-18", "event": "NVDA Earnings", "type": "earnings"}],
            "macro_events": [{"date": "2026-04-03", "event": "NFP", "type": "economic"}],
            "warnings": [],
        },
    )

    nvda, other = await desk.context("NVDA"), await desk.context("ZZZZ")

    assert listed(nvda.ticker_events) == [("2026-03-18", "earnings")]
    assert (other.ticker_events.status, other.ticker_events.value) == ("ok", ())
    assert listed(nvda.macro_events) == listed(other.macro_events) == [("2026-04-03", "economic")]


@pytest.mark.parametrize(
    "content",
    [
        [NVDA],
        NVDA,
        {"updated": "2026-03-09", "source": "x", "tickers": ["NVDA"], "data": [NVDA]},
        {"NVDA": "2026-03-18", "last_updated": "2026-03-09"},
        {"NVDA": {"next_earnings_date": "2026-03-18", "last_earnings_date": "2026-03-11"}},
        {"NVDA": [{"date": "2026-03-18"}]},
        {"2026-03-18": [{"symbol": "NVDA"}]},
        [{"Symbol": "nasdaq:nvda", "Earnings Date": ["Mar 18, 2026"], "name": "Nvidia"}],
        [{"symbol": "NVDA", "reportDate": "3/18/2026", "fiscalDateEnding": "2026-03-31"}],
        [{"ticker": "NVDA", "date": "2026-03-19T00:20:00Z"}],
        [{"ticker": "NVDA", "date": "2026-03-18T00:00:00Z"}],
        [{"date": "2026-03-18", "event": "Q4 results (NVDA)"}],
        '{"ticker": "AMD", "date": "2026-03-12"}\n{"ticker": "NVDA", "date": "2026-03-18"}\n',
    ],
)
async def test_earnings_are_found_in_any_usual_shape(calendars, content):
    files = await calendars({"earnings.json": content})

    fact = catalysts.of_stock(files, "NVDA", NOW)

    assert (listed(fact), fact.status, fact.note) == ([("2026-03-18", "earnings")], "ok", None)
    assert catalysts.events_for_economies(files, NOW).status == "unavailable"


@pytest.mark.parametrize(
    "content",
    [
        [CPI],
        {"2026-03-11": "CPI"},
        {"CPI": ["2026-03-11"]},
        f"Here is the week:\n\n```json\n{json.dumps([CPI])}\n```\nAnything else?",
        {"date": "2026-03-11", "events": [{"title": "CPI", "time": "08:30"}]},
        [{"date": "2026-03-11", "event": "Average Hourly Earnings", "ticker": None}],
    ],
)
async def test_economic_events_are_found_in_any_usual_shape(calendars, content):
    files = await calendars({"economic_calendar.json": content})

    assert listed(catalysts.events_for_economies(files, NOW)) == [("2026-03-11", "economic")]


async def test_every_file_and_every_kind_of_date_counts_once(calendars):
    files = await calendars(
        {
            "a.json": [NVDA | {"ex_dividend_date": "2026-03-12", "pay_date": "2026-03-30"}],
            "b.JSON": [NVDA, {"ticker": "NVDA", "date": "2026-03-16", "type": "Conference"}],
        }
    )

    assert listed(catalysts.of_stock(files, "NVDA", NOW)) == [
        ("2026-03-12", "ex_dividend"),
        ("2026-03-16", "conference"),
        ("2026-03-18", "earnings"),
    ]


def test_the_window_is_today_in_new_york_and_thirty_days_on():
    days = ["2026-03-08", "2026-03-09", "2026-04-08", "2026-04-09"]
    file = read_calendar("macro.json", f'{{"CPI": {days}}}'.replace("'", '"'), NOW)

    fact = catalysts.events_for_economies([file], NOW.replace(hour=2))

    assert [day for day, _ in listed(fact)] == days[1:3]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.json", '[{"date": "2026', "cut.json is not JSON"),
        ("deep.json", "[" * 100_000, "deep.json is nested too deeply"),
        ("odd.json", {"status": "rate limited"}, "odd.json holds no dated events"),
        ("more.json", [NVDA | {"earnings_date": "TBD"}], "more.json row 1 (NVDA): 'TBD' is not"),
        ("more.json", [NVDA | {"earnings_date": "04/03/2026"}], "2026-04-03 or 2026-03-04"),
        ("earnings2.json", {"NVDA": "soon"}, "(NVDA): 'soon' is not a date"),
        ("more.json", [{"date": "2026-03-12", "event": "Nvidia", "type": "earnings"}], "no ticker"),
    ],
    ids=["cut", "deep", "odd", "undated", "ambiguous", "keyed", "unowned"],
)
async def test_what_cannot_be_read_is_named_and_is_no_all_clear(calendars, name, content, cause):
    files = await calendars({"earnings.json": [NVDA], name: content})

    fact = catalysts.of_stock(files, "NVDA", NOW)

    assert (fact.status, listed(fact)) == ("stale", [("2026-03-18", "earnings")])
    assert cause in fact.note


async def test_another_tickers_bad_row_is_named_but_does_not_make_the_calendar_stale(calendars):
    files = await calendars({"earnings.json": [NVDA, {"ticker": "AMD", "earnings_date": None}]})

    fact = catalysts.of_stock(files, "NVDA", NOW)

    assert (fact.status, fact.note) == ("ok", "earnings.json row 2 (AMD): it has no date")


async def test_a_calendar_that_is_old_or_has_run_out_is_stale(desk):
    desk.save_calendar("macro.json", [CPI | {"date": "2026-02-11"}])
    desk.save_calendar("earnings.json", [NVDA], days=20)

    context = await desk.context("NVDA")

    assert (context.macro_events.status, context.ticker_events.status) == ("stale", "stale")
    assert context.macro_events.note == "macro.json ran out of economic events on Feb 11, 2026"
    assert context.ticker_events.note == "earnings.json was last saved 20d ago"


async def test_the_market_is_asked_only_for_what_the_files_do_not_cover(desk):
    desk.market = CalendarMarket()
    desk.save_calendar("earnings.json", [NVDA])

    nvda, amd = await desk.context("NVDA"), await desk.context("AMD")

    assert listed(nvda.ticker_events) == [("2026-03-18", "earnings")]
    assert listed(amd.ticker_events) == [("2026-03-25", "earnings")]
    assert (nvda.macro_events.source, nvda.macro_events.value[0].event) == ("Yahoo", "FOMC")


async def test_a_file_of_dividends_does_not_show_that_no_earnings_are_due(calendars):
    files = await calendars({"dividends.json": [{"ticker": "KO", "ex_date": "2026-03-13"}]})

    assert catalysts.of_stock(files, "KO", NOW).status == "stale"
    assert catalysts.of_stock(files, "NVDA", NOW).status == "unavailable"


@pytest.mark.parametrize("impact", ["HIGH", None])
async def test_a_crowded_calendar_keeps_its_major_events(calendars, impact):
    auctions = [{"date": "2026-03-11", "event": f"Auction {n}"} for n in range(99)]
    last = CPI | {"date": "2026-04-08", "impact": impact}
    files = await calendars({"macro.json": [*auctions, last]})

    fact = catalysts.events_for_economies(files, NOW)

    assert (fact.value[-1].event, fact.note) == ("CPI", None)


async def test_a_calendar_says_when_a_major_event_was_cut(calendars):
    files = await calendars({"macro.json": [CPI | {"event": f"Vote {n}"} for n in range(61)]})

    assert catalysts.events_for_economies(files, NOW).note == "only 60 of 61 events are listed"


FOREX_FACTORY = Path(__file__).parents[1] / "cases" / "calendar-of-many-countries.json"
SUNDAY = datetime.fromisoformat("2027-01-03T12:00Z")
PAYROLLS = "US Non-Farm Employment Change"


def names(fact):
    return [each.event for each in fact.value]


@pytest.mark.parametrize(
    ("ticker", "fields", "events"),
    [
        ("AAPL", {}, [PAYROLLS]),
        ("SIX", {}, [PAYROLLS]),
        ("BTCUSD", {"asset": "crypto"}, [PAYROLLS]),
        ("XAUUSD", {"asset": "forex"}, [PAYROLLS]),
        ("USDCAD", {"asset": "forex"}, ["Canada Unemployment Rate", PAYROLLS]),
        ("GBPCHF", {"asset": "forex"}, ["Switzerland CPI m/m", "UK GDP m/m"]),
        ("6B1!", {"asset": "future"}, ["UK GDP m/m", PAYROLLS]),
        ("UK100", {"asset": "index"}, ["UK GDP m/m", PAYROLLS]),
        ("SHEL", {"foreign_venue": "LSE_DLY"}, ["UK GDP m/m", PAYROLLS]),
    ],
)
def test_only_the_countries_that_bear_on_a_ticker_count_and_each_is_named(ticker, fields, events):
    file = read_calendar("week.json", FOREX_FACTORY.read_text(), SUNDAY)

    fact = catalysts.events_for_economies([file], SUNDAY, economies_of(a_signal(ticker, **fields)))

    assert (names(fact), fact.status, fact.note) == (events, "ok", None)


@pytest.mark.parametrize(
    "content",
    [
        [CPI | {"country": "U.S."}, CPI | {"country": "Brazil"}, CPI | {"country": "Peru"}],
        [CPI | {"currency": "usd"}, CPI | {"currency": "EUR"}],
        [CPI | {"Region": "US"}, CPI | {"Region": "DE"}],
        {"USD": [CPI], "CHF": [CPI]},
        {"macro": {"US": [CPI], "DE": [CPI]}},
        [{"country": "United States", "events": [CPI]}, {"country": "Japan", "events": [CPI]}],
        [CPI | {"country": code, "ticker": f"ECONOMICS:{code}CPI"} for code in ("US", "GB")],
        [CPI | {"Country": "USA", "Ticker": "CPI", "Previous": "", "ReferenceDate": "2026-03-31"}],
    ],
)
def test_a_country_is_read_however_the_calendar_gives_it(content):
    file = read_calendar("week.json", json.dumps(content), NOW)

    assert names(catalysts.events_for_economies([file], NOW)) == ["US CPI"]


def test_a_country_that_no_file_lists_is_no_all_clear():
    rows = [CPI | {"country": "DE"}, CPI | {"event": "G20", "country": "All"}]
    files = [read_calendar("week.json", json.dumps(rows), NOW)]

    stock, cross = (
        catalysts.events_for_economies(files, NOW, each) for each in (["USD"], ["EUR", "JPY"])
    )

    assert (names(stock), stock.status) == (["G20"], "stale")
    assert names(cross) == ["Germany CPI", "G20"]
    assert cross.note == "no calendar file lists events of Japan"


@pytest.mark.parametrize("country", ["United States (US)", "US/EU", "N/A", "domestic"])
def test_a_us_release_is_kept_however_its_country_is_written(country):
    file = read_calendar("calendar.json", json.dumps([CPI | {"region": country}]), NOW)

    assert listed(catalysts.events_for_economies([file], NOW)) == [("2026-03-11", "economic")]


@pytest.mark.parametrize(
    "content",
    [
        {"NOK": {"earnings_date": "2026-03-18"}},
        {"NOK": [{"date": "2026-03-18", "type": "earnings"}]},
        {"NOK": [{"date": "2026-03-18", "event": "Q4 Earnings"}]},
        [
            {"symbol": "NOK", "date": "2026-03-18", "event": "Q4 Earnings"}
            | {"country": "US", "previous": 1.2}
        ],
    ],
)
def test_a_companys_earnings_are_not_taken_for_a_countrys_release(content):
    file = read_calendar("calendar.json", json.dumps(content), NOW)

    assert listed(catalysts.of_stock([file], "NOK", NOW)) == [("2026-03-18", "earnings")]


def is_high(name, impact=None):
    return is_high_impact(Catalyst(date=NOW.date(), event=name, type="economic", impact=impact))


@pytest.mark.parametrize(
    "name",
    [
        *("CPI MM, SA*", "Core CPI YY, NSA", "Non-Farm Payrolls*", "Fed Funds Tgt Rate *"),
        *("GDP Advance", "GDP 2nd Estimate*", "Core PCE Price Index MM *", "US Core CPI m/m"),
        *("Non-Farm Employment Change", "Federal Funds Rate", "FOMC Statement", "Advance GDP q/q"),
        *("Non Farm Payrolls", "Consumer Price Index", "Fed Interest Rate Decision", "NFP"),
        *("CPI (forecast 0.3%)", "FOMC decision and Powell remarks", "Second estimate of GDP"),
    ],
)
def test_an_unrated_release_that_moves_markets_is_known_by_its_name(name):
    assert is_high(name)


@pytest.mark.parametrize(
    "name",
    [
        *("Cleveland Fed CPI*", "Median CPI y/y", "Trimmed Mean CPI q/q", "Dallas Fed PCE"),
        *("Atlanta Fed GDPNow", "GDP Nowcast", "NIESR GDP Estimate", "Tokyo Core CPI y/y"),
        *("EndYear CPI Fcst/Cb Svy", "CPI Expectations", "Fiscal Balance/GDP", "GDP by State"),
        *("FOMC Member Waller Speaks", "Fed's Cook: speech on CPI", "FOMC blackout begins"),
        *("ADP Non-Farm Employment Change", "Prelim Nonfarm Productivity q/q", "Redbook YY *"),
        *("Cleveland Fed CPI and PCE", "Deficit, % of GDP"),
    ],
)
def test_what_only_carries_a_releases_name_is_not_the_release(name):
    assert not is_high(name)


def test_a_rating_in_words_outranks_the_name_and_one_in_numbers_does_not():
    assert is_high("Retail Sales m/m", "HIGH IMPACT EXPECTED")
    assert not is_high("Final GDP q/q", "MEDIUM")
    assert is_high("CPI", "3")
    assert is_high("CPI", "1")


async def test_the_market_adds_the_us_releases_that_lie_past_a_files_last_day(desk):
    desk.market = CalendarMarket()
    desk.save_calendar("week.json", [CPI | {"country": each} for each in ("USD", "EUR", "GBP")])

    pair = await desk.context("EURUSD", asset="forex")
    cross = await desk.context("EURGBP", asset="forex")

    assert names(pair.macro_events) == ["US CPI", "Eurozone CPI", "US FOMC"]
    assert names(cross.macro_events) == ["Eurozone CPI", "UK CPI"]


def test_one_releases_many_series_do_not_crowd_out_another_release():
    days = {11: ["CPI MM, SA", "Core CPI MM, SA", "Redbook YY"], 12: ["Fed Funds Tgt Rate"]}
    events = [
        Catalyst(date=date(2026, 3, day), event=name, type="economic")
        for day, of_day in days.items()
        for name in of_day
    ]

    ranked = [each.event for each in high_impact_releases(events)]

    assert ranked == ["CPI MM, SA", "Fed Funds Tgt Rate", "Core CPI MM, SA"]

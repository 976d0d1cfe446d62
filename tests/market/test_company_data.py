"""The data layer, with the real yfinance and our EDGAR client talking to loopback servers."""

import os
from datetime import timedelta

import pytest

from services.earnings import sources
from shared.market import company_data as layer
from shared.market import open_market
from shared.market.company_data import MAX_CHARS, open_company_data
from tests.fakes.edgar import HANG
from tests.fakes.yahoo_company import estimate, insider_trade

OF_YAHOO = ("statements", "ratios", "estimates", "peers", "insiders")
IN_DOLLARS = {"currency": "USD", "financialCurrency": "USD"}
CHIPS = IN_DOLLARS | {"industry": "Semiconductors", "industryKey": "semiconductors"}


@pytest.fixture
async def data(yahoo, sec, make_settings, clock):
    settings = make_settings(COMMITTEE_MARKET_DATA="yahoo", **sec.env)
    async with open_company_data(settings, open_market("yahoo", clock), clock) as data:
        yield data


@pytest.fixture
def ask(data, clock):
    def ask(topic, ticker="ACME", ago=timedelta(0), asset="stock"):
        return data.fetch(topic, ticker, clock() - ago, asset)

    return ask


async def test_a_ticker_that_is_not_a_company_is_not_looked_up(ask, yahoo):
    assert (await ask("ratios", "the chip maker")).cause == "'THE CHIP MAKER' is not a ticker"
    assert (await ask("ratios", "ES", asset="future")).cause == "ES is not a company's stock"
    assert yahoo.requests == []


async def test_prices_are_worked_out_from_closed_bars(ask, yahoo):
    bars = yahoo.add("ACME", days=400).bars
    bars[sorted(bars)[-2]] = (100, 121, 100, 120, 3000)

    datum = await ask("prices")

    assert (datum.source, datum.status, str(datum.as_of.date())) == ("Yahoo", "ok", "2026-03-09")
    assert {
        "Close on 2026-03-09: 120.00",
        "Price change over a year, since 2025-03-07: +20.0%",
        "20-day average: 101.00; the close is 18.8% above it",
        "High, 52-week: 121.00 on 2026-03-09; the close is 0.8% below it",
        "Volume, 20-day average before it: 1,000 shares",
        "Last volume against that average: 3.00x",
        "Relative strength index, RSI(14): 100.0",
    } <= set(datum.lines)


async def test_a_short_old_history_claims_no_more_than_it_has(ask, yahoo, clock):
    yahoo.add("ACME", days=12)
    clock.advance(days=9)

    datum = await ask("prices")

    assert (datum.status, datum.cause) == ("stale", "the last bar is of 2026-03-10")
    assert not [line for line in datum.lines if "average" in line or "52-week" in line]


async def test_statements_name_each_period_and_leave_out_what_is_missing(ask, yahoo):
    statements = {
        "quarterlyTotalRevenue": {"2025-12-31": 35.08e9, "2025-09-30": 3e10, "2024-12-31": 28e9},
        "quarterlyNetIncome": {"2025-12-31": -4.2e6, "2024-12-31": 9e6},
        "quarterlyDilutedEPS": {"2025-09-30": -0.12},
        "annualFreeCashFlow": {"2025-12-31": 812_500},
        "quarterlyTotalDebt": {"2025-12-31": 0},
    }
    yahoo.add("ACME", info=IN_DOLLARS, statements=statements)

    assert (await ask("statements")).lines == (
        "Revenue, quarter to 2025-12-31: $35.08 billion, +25.3% on the year",
        "Net income, quarter to 2025-12-31: -$4.20 million",
        "Diluted EPS, quarter to 2025-09-30: -$0.12",
        "Free cash flow, year to 2025-12-31: $812,500",
        "Total debt, at 2025-12-31: $0.00",
        "Revenue, quarter to 2024-12-31: $28.00 billion",
        "Net income, quarter to 2024-12-31: $9.00 million",
    )


async def test_ratios_are_in_the_units_that_people_use(ask, yahoo):
    lacking = {
        "trailingPE": "Infinity",
        "grossMargins": 0.0,
        "enterpriseToEbitda": -3,
        "beta": None,
    }
    numbers = {
        "marketCap": 3.4e12,
        "forwardPE": 31.24,
        "profitMargins": 0.557,
        "debtToEquity": 17.2,
    }
    yahoo.add("ACME", info=IN_DOLLARS | lacking | numbers)

    assert (await ask("ratios")).lines == (
        "Market cap: $3.40 trillion",
        "Price to earnings (P/E), forward: 31.2x",
        "Net margin, trailing year: 55.7%",
        "Debt to equity, latest quarter: 17.2% (0.17x)",
    )


async def test_other_currencies_are_named_and_never_mixed(ask, yahoo):
    info = {"currency": "GBp", "financialCurrency": "EUR", "currentPrice": 2550, "marketCap": 9e9}
    statements = {"annualTotalRevenue": {"2025-03-31": 7e9}}
    yahoo.add("ACME.L", info=info | {"priceToBook": 210}, statements=statements)

    ratios, reported = await ask("ratios", "ACME.L"), await ask("statements", "ACME.L")

    assert ratios.lines == ("Share price: 25.50 GBP", "Market cap: 9.00 billion GBP")
    assert reported.lines == ("Revenue, year to 2025-03-31: 7.00 billion EUR",)
    assert (reported.status, reported.cause) == ("stale", "the latest period ended on 2025-03-31")


async def test_an_estimate_needs_an_analyst(ask, yahoo):
    estimates = [
        estimate("0q", (0.8, 0.85, 0.93), (None, 38e9, None)),
        estimate("+1q", (0, 0, 0), (0, 0, 0), analysts=0),
    ]
    info = IN_DOLLARS | {"currentPrice": 100, "targetMeanPrice": 125}
    yahoo.add("ACME", info=info, estimates=estimates)

    assert (await ask("estimates")).lines == (
        "EPS estimate (adjusted), next quarter to be reported: $0.85 "
        "(low $0.80, high $0.93, analysts: 30)",
        "Revenue estimate, next quarter to be reported: $38.00 billion (analysts: 30)",
        "Analysts' price target, mean: $125.00, +25.0% from the share price",
    )


async def test_a_study_reads_estimates_without_the_price_of_the_moment(data, yahoo, clock):
    info = IN_DOLLARS | {"currentPrice": 100, "targetMeanPrice": 125}
    yahoo.add("ACME", info=info, estimates=[estimate("0q", (0.8, 0.85, 0.93), (None, 38e9, None))])

    reading = await sources.read(data, "ACME", [], clock(), "estimates")

    assert [line.split()[0] for line in reading.lines] == ["EPS", "Revenue"]


async def test_peers_have_market_caps_and_an_unread_one_is_named(ask, yahoo):
    yahoo.add("ACME", sector="Technology", info=CHIPS | {"marketCap": 3e12})
    yahoo.add("BOLT", info=CHIPS | {"marketCap": 8e11, "longName": "<b>Bolt\n", "trailingPE": 40})
    yahoo.add("COIL", info=CHIPS)
    yahoo.failures["quoteSummary/COIL"] = (500, "")

    assert (await ask("peers")).lines == (
        "Sector: Technology; industry: Semiconductors",
        "ACME: market cap $3.00 trillion",
        "Peer BOLT (‹b›Bolt): market cap $800.00 billion, trailing P/E 40.0x",
        "Peer COIL: could not be read",
    )


async def test_insider_totals_count_recent_trades_and_no_grant(ask, yahoo):
    trades = [
        insider_trade("2026-03-02", "Sale at price 100.00 per share.", 20_000, 2e6),
        insider_trade("2026-02-20", "Stock Award(Grant) at price 0.00 per share.", 90_000),
        insider_trade("2026-01-05", "Sale at price 90.00 per share.", 10_000, 9e5),
        insider_trade("2025-01-06", "Purchase at price 50.00 per share.", 500),
    ]
    yahoo.add("ACME", info=IN_DOLLARS, insider_trades=trades)

    assert (await ask("insiders")).lines == (
        "Insider purchases since 2025-09-09: none listed",
        "Insider sales since 2025-09-09: 2, in all 30,000 shares for $2.90 million",
        "Sale on 2026-03-02 by INSIDER A (Director): 20,000 shares for $2.00 million",
        "Sale on 2026-01-05 by INSIDER A (Director): 10,000 shares for $900,000",
        "Purchase on 2025-01-06 by INSIDER A (Director): 500 shares",
    )


@pytest.mark.parametrize("topic", OF_YAHOO)
async def test_where_yahoo_has_nothing_it_says_why(ask, yahoo, topic):
    yahoo.add("ACME")
    yahoo.add("SPY", kind="ETF")

    bare = await ask(topic)

    assert (bare.status, bare.lines) == ("unavailable", ())
    assert bare.cause.startswith(("Yahoo has no", "Yahoo lists no", "Yahoo gives no"))
    assert "is a fund" in (await ask(topic, "SPY")).cause
    assert (await ask(topic, "NOPE")).cause == "Yahoo has no profile of NOPE"
    assert "as of a past time" in (await ask(topic, ago=timedelta(days=1))).cause


@pytest.mark.parametrize(("market", "cause"), [("off", "is off"), (os.curdir, "a folder of bars")])
async def test_only_yahoo_has_company_data(yahoo, make_settings, clock, market, cause):
    settings = make_settings(COMMITTEE_MARKET_DATA=market)

    async with open_company_data(settings, open_market(settings.market_data, clock), clock) as data:
        for topic in OF_YAHOO:
            assert cause in (await data.fetch(topic, "ACME", clock())).cause
    assert yahoo.requests == []


async def test_filed_figures_come_with_their_period_and_filing(ask, sec):
    sec.add("ACME").files(
        "10-Q",
        "2026-02-05",
        Revenues={"2025-10-01/2025-12-31": 35_082e6, "2024-10-01/2024-12-31": 28e9},
        EarningsPerShareDiluted={"2025-10-01/2025-12-31": 0.78, "2025-04-01/2025-12-31": 2.04},
        NetCashProvidedByUsedInOperatingActivities={"2025-04-01/2025-12-31": 47e9},
        GrossProfit={"2019-10-01/2019-12-31": 1e9},
    )

    datum = await ask("filings")

    assert (datum.source, datum.status) == ("SEC EDGAR", "ok")
    assert [line.removesuffix(" (10-Q filed 2026-02-05)") for line in datum.lines] == [
        "Revenue, quarter to 2025-12-31: $35.08 billion ($35,082,000,000), +25.3% on the year",
        "Diluted EPS, quarter to 2025-12-31: $0.78",
        "Operating cash flow, from 2025-04-01 to 2025-12-31: $47.00 billion",
        "Revenue, quarter to 2024-12-31: $28.00 billion",
    ]


async def test_a_long_answer_keeps_its_headlines_in_whole_lines(ask, sec):
    periods = ["2025-10-01/2025-12-31", "2024-10-01/2024-12-31"]
    periods += ["2025-01-01/2025-12-31", "2024-01-01/2024-12-31"]
    flows = ("Revenues", "NetIncomeLoss", "EarningsPerShareDiluted", "GrossProfit")
    flows += ("OperatingIncomeLoss", "NetCashProvidedByUsedInOperatingActivities")
    stocks = ("Assets", "Liabilities", "StockholdersEquity", "CashAndCashEquivalents")
    filer = sec.add("ACME")
    for form, filed, value in (("10-K", "2026-02-05", 2e11), ("10-K/A", "2026-03-05", 1e11)):
        concepts = dict.fromkeys(flows, dict.fromkeys(periods, value))
        filer.files(form, filed, **concepts, **{name: {"2025-12-31": value} for name in stocks})

    lines = (await ask("filings")).lines

    assert MAX_CHARS - 120 < len("\n".join(lines)) <= MAX_CHARS
    assert lines[0].startswith("Revenue, quarter to 2025-12-31")
    assert all(line.endswith("(restated, 10-K/A filed 2026-03-05)") for line in lines)


async def test_a_source_that_hangs_times_out(ask, sec, monkeypatch):
    monkeypatch.setattr(layer, "DEADLINE_SECONDS", 0.05)
    sec.failures["/"] = HANG

    assert (await ask("filings")).cause == "SEC EDGAR gave no answer within 0.05 s"

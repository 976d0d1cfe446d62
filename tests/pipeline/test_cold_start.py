"""A new `committee up`, with the real yfinance and a Yahoo that is as slow as the real one."""

import asyncio
import re
import sys
from collections import Counter
from datetime import timedelta

import pytest

from shared.bus import Bus
from shared.core.clock import wall_clock
from shared.events.contexts import ContextBuilt
from shared.events.decisions import DecisionMade
from shared.market.deadlines import DEADLINE_SECONDS
from shared.market.yahoo.market import QUOTE_TTL
from tests.context.desk import session_state
from tests.fakes.yahoo import FakeYahoo, serving
from tests.fakes.yahoo_calendar import a_busy_world
from tests.processes import Running, committee, post
from tests.support import arrival

BOOK = dict.fromkeys(("MSFT", "NVDA", "AMD", "ORCL", "CRM"), "Technology")
BOOK |= dict.fromkeys(("XOM", "CVX", "COP", "SLB", "EOG"), "Energy")
LATENCY = (0.15, 0.3)
# A busy machine must not fail the test, so it counts requests instead of racing the deadline.
WITH_A_LONG_DEADLINE = """
from services.cli.main import main
from shared.market import deadlines
deadlines.DEADLINE_SECONDS = deadlines.LONG_DEADLINE_SECONDS
main()
"""


def stock_the_market(yahoo):
    now = yahoo.clock()
    yahoo.add("SPY", days=460, kind="ETF", price=580)
    yahoo.add("^VIX", kind="INDEX", price=15)
    for ticker, sector in BOOK.items():
        yahoo.add(ticker, sector=sector)
    yahoo.add("AAPL", days=460, sector="Technology", earnings=[now.date() + timedelta(days=80)])
    for days in (28, 35):
        for right in ("call", "put"):
            yahoo.add_option("AAPL", now.date() + timedelta(days=days), right, 100)
    yahoo.releases = [*a_busy_world(now.date()), ("CPI YY *", "US", now + timedelta(days=1))]


@pytest.mark.usefixtures("at_midday")
async def test_the_first_alert_loses_no_fact_and_its_take_is_checked(tmp_path, make_settings):
    rows = (f"| {ticker} | STOCK | | | 10 | 100 | 100 | |\n" for ticker in BOOK)
    make_settings().positions_file.write_text(session_state(*rows))
    env = {"COMMITTEE_MARKET_DATA": "yahoo", "COMMITTEE_LISTEN": "127.0.0.1:0"}
    with serving(FakeYahoo(wall_clock)) as yahoo:
        stock_the_market(yahoo)
        yahoo.latency = LATENCY
        command = ("-c", WITH_A_LONG_DEADLINE, "up")
        with Running(*command, program=sys.executable, **env | yahoo.env) as up:
            await up.says("curl ")
            alert = {"ticker": "AAPL", "direction": "LONG", "price": 100, "stop": 98, "target": 106}
            _, reply = await post(re.search(r"Webhook +(\S+)", up.output)[1], alert)
            await up.says(f"Signal ID: {reply['signal_id']}")
            until_the_card, yahoo.counts = yahoo.counts, Counter()
            about_the_ticker = [path for path in yahoo.requests if path.endswith("/AAPL")]

            yahoo.listings["AAPL"].price, yahoo.latency = 101, (0, 0)
            await asyncio.sleep(QUOTE_TTL.total_seconds())
            await asyncio.to_thread(committee, "decide", reply["signal_id"], "take")
            async with Bus(f"unix://{tmp_path}/data/server/redis.sock") as bus:
                [built], [taken] = (
                    await arrival(bus, ContextBuilt),
                    await arrival(bus, DecisionMade),
                )
            card = up.output

    facts = built.context
    of_ticker = (facts.quote, facts.technicals, facts.sector, facts.ticker_events, facts.chain)
    assert {each.status for each in (*of_ticker, facts.macro_events, facts.regime)} == {"ok"}
    assert {each.ticker: each.sector for each in facts.book.value.positions} == BOOK
    assert "CPI YY" in card
    assert (taken.recheck.status, taken.recheck.quote.value) == ("checked", 101)
    assert 0 < len(about_the_ticker) * max(LATENCY) < DEADLINE_SECONDS, "even one after another"
    routes = ("cookie", "crumb", "quoteSummary", "options")
    assert [until_the_card[route] for route in routes] == [1, 1, len(BOOK) + 2, 2]
    # The prices of the stock and the option. On a slow run, the monitor also reads its calendars.
    assert yahoo.counts.keys() - {"quoteSummary"} == {"chart", "quote"}

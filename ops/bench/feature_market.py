"""The loopback Yahoo, EDGAR and model that `features` runs against, and the files that use them."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from itertools import islice, product
from pathlib import Path

from ops.chaos.model import job_answer
from services.cli.demo.chain import listed_expiries, made_up_series
from shared.core.clock import wall_clock
from tests.earnings.studies import add_acme
from tests.fakes.edgar import fake_edgar
from tests.fakes.models import fake_models
from tests.fakes.yahoo import FakeYahoo, serving
from tests.fakes.yahoo_news import story

HELD = [f"H{letter}" for letter in "ABCDEFGHIJ"]
OPTIONED = [f"O{letter}" for letter in "ABCDEFGHIJ"]


def yahoo_with(tickers: list[str]) -> FakeYahoo:
    """`OPTIONED` have seven expiries of options."""
    yahoo, now = FakeYahoo(wall_clock), wall_clock()
    yahoo.add("SPY", days=460, kind="ETF", price=580)
    yahoo.add("^VIX", kind="INDEX", price=15)
    yahoo.add("ACME", days=(now.year - 2024) * 366)
    for ticker in (*tickers, *HELD, "GE", "AMD", "AAPL"):
        news = [story(f"{ticker} raises its forecast", now - timedelta(hours=1), [ticker])]
        yahoo.add(ticker, days=460, sector="Technology", news=news)
    for ticker in OPTIONED:
        yahoo.add(ticker, days=460, kind="ETF", price=580)
    for expiry in islice(listed_expiries(now, daily=False), 7):
        for ticker, each in product(OPTIONED, made_up_series(expiry, 580, 5, 0.2, 0, now)):
            yahoo.add_option(ticker, expiry, each.right, each.strike, bid=each.bid, ask=each.ask)
    return yahoo


def save_inputs(folder: Path) -> None:
    """The positions, and 200 alerts to backtest."""
    rows = "".join(f"| {ticker} | LONG | Stock | 50 | 98 |\n" for ticker in HELD)
    heading = "## Open Positions\n\n| Ticker | Direction | Type | Qty | Entry |\n" + "|---" * 5
    (folder / "SESSION-STATE.md").write_text(f"{heading}|\n{rows}")
    alerts = (
        {"ticker": ticker, "side": "buy", "price": 100, "timeframe": "1d"}
        | {"timenow": (wall_clock() - timedelta(weeks=weeks)).isoformat()}
        for weeks in range(24, 4, -1)
        for ticker in HELD
    )
    (folder / "past.jsonl").write_text("\n".join(map(json.dumps, alerts)))


@asynccontextmanager
async def outside_services(folder: Path, tickers: list[str]) -> AsyncIterator[dict[str, str]]:
    """Gives the settings that use them."""
    save_inputs(folder)
    async with fake_edgar() as sec, fake_models(job_answer) as models:
        add_acme(sec)
        sec.add("AAPL")  # `doctor` looks it up.
        with serving(yahoo_with(tickers)) as yahoo:
            jobs = {f"COMMITTEE_LLM_{seat}": "openai:bench" for seat in ("RESEARCH", "EARNINGS")}
            yield sec.env | models.env | yahoo.env | jobs | {"COMMITTEE_MARKET_DATA": "yahoo"}

"""Yahoo Finance on loopback. All of yfinance and curl run for real.

with fake_yahoo(clock) as yahoo:
    yahoo.add("SPY", price=580.0, kind="ETF", category="Large Blend")
    quote = await open_market("yahoo", clock).quote("SPY", "stock", clock())

As at Yahoo, all but the charts and the statements need a cookie and the crumb that goes with it.
"""

import json
import os
import random
import threading
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from time import sleep
from unittest.mock import patch
from zoneinfo import ZoneInfo

from shared.market import request_cache
from shared.trading.hours import session
from tests.fakes import yahoo_calendar, yahoo_charts, yahoo_company, yahoo_news
from tests.fakes.yahoo_charts import unix
from tests.fakes.yahoo_server import Reply, proxy_to

NOT_FOUND = {"result": None, "error": {"code": "Not Found", "description": "No data found"}}
TOO_MANY = (429, "Too Many Requests")
_ROUTES = ("chart", "options", "quoteSummary", "visualization", "quote", "industries", "timeseries")
_SIGN_IN = {"/": "cookie", "/consent": "consent", "/v1/test/getcrumb": "crumb"}


@dataclass
class Listing:
    price: float | None = 100.0
    traded_at: datetime | None = None  # None: just now.
    kind: str = "EQUITY"
    zone: str = "America/New_York"
    closes: time = time(16)
    name: str | None = None
    sector: str | None = None
    category: str | None = None
    earnings: list[date] = field(default_factory=list)
    ex_dividend: date | None = None
    bars: dict[date, tuple] = field(default_factory=dict)  # Open, high, low, close, volume.
    intraday: dict[str, dict] = field(default_factory=dict)  # By interval, then by opening time.
    splits: dict[date, float] = field(default_factory=dict)  # The bars allow for them already.
    dividends: dict[date, float] = field(default_factory=dict)  # By ex-date.
    options: dict[date, list[dict]] = field(default_factory=dict)  # Yahoo's rows, by expiry.
    info: dict = field(default_factory=dict)  # By Yahoo's names: marketCap, industryKey...
    statements: dict[str, dict] = field(default_factory=dict)  # As `annualNetIncome`, then by date.
    estimates: list[dict] = field(default_factory=list)  # Of `yahoo_company.estimate`.
    insider_trades: list[dict] = field(default_factory=list)  # Of `yahoo_company.insider_trade`.
    news: list[dict] = field(default_factory=list)  # Of `yahoo_news.story`.


class FakeYahoo:
    def __init__(self, clock):
        self.clock = clock
        self.listings = {}
        self.releases = []  # (name, country, time)
        self.requests = []  # Paths, without those for cookies and crumbs.
        self.counts = Counter()  # Of all requests, by route.
        self.failures = {}  # Part of a path, and the (status, body) that it is answered with.
        self.recovers_after = None  # That many requests, the failures end.
        self.answering = threading.Event()  # Clear it, and Yahoo hangs.
        self.answering.set()
        self.giving_cookies = threading.Event()  # Clear it, and only the cookie's host hangs.
        self.giving_cookies.set()
        self.giving_news = threading.Event()  # Clear it, and only the news host hangs.
        self.giving_news.set()
        self.news_failure = None  # The (status, body) that the news host answers with.
        self.latency = (0, 0)  # The least and the most seconds for a request.
        self.cookie = "first"  # Change it, and those given out so far are void.
        self.refuses_crumbs = False
        self.env = {}  # With these variables, a process's requests come here.
        self._random = random.Random(0)

    def add(self, symbol, days=60, **fields):
        """List a symbol, with flat bars around its price up to and including today's."""
        listing = self.listings[symbol] = Listing(**fields)
        today, price = self.clock().astimezone(ZoneInfo(listing.zone)).date(), listing.price or 1
        for back in reversed(range(days)):
            day = today - timedelta(days=back)
            if listing.kind == "CRYPTOCURRENCY" or session(day):
                listing.bars[day] = (price, price + 1, price - 1, price, 1000)
        return listing

    def add_option(self, symbol, expiry, right, strike, root=None, **fields):
        """List a liquid contract. A field given as None is left out, as Yahoo does."""
        name = f"{root or symbol}{expiry:%y%m%d}{right[0].upper()}{round(strike * 1000):08}"
        usual = {"contractSymbol": name, "strike": strike, "bid": 3.0, "ask": 3.1}
        usual |= {"openInterest": 1500, "impliedVolatility": 0.25, "contractSize": "REGULAR"}
        usual |= {"lastTradeDate": int(self.clock().timestamp())}
        row = {key: value for key, value in (usual | fields).items() if value is not None}
        self.listings[symbol].options.setdefault(expiry, []).append(row)

    def answer(self, request):
        if request.host == yahoo_news.HOST:
            self.counts.update(["news"])
            sleep(self._random.uniform(*self.latency))
            self.giving_news.wait(30)
            return self.news_failure or (200, yahoo_news.page(self.listings, request.body))
        path = request.path
        route = _SIGN_IN.get(path) or next(each for each in _ROUTES if each in path.split("/"))
        self.counts.update([route])
        sleep(self._random.uniform(*self.latency))
        has_cookie, crumb = f"A3={self.cookie}" in request.cookies, f"crumb-of-{self.cookie}"
        if route == "cookie":
            self.giving_cookies.wait(30)
            cookie = f"A3={self.cookie}; Max-Age=31557600; Domain=.yahoo.com; Path=/; Secure"
            return Reply(404, "<html></html>", cookie)
        if route == "consent":  # Outside Europe there is no form to fill in.
            return 200, "<html></html>"
        if route == "crumb":
            return (200, crumb) if has_cookie else _unauthorized("Invalid Cookie")
        self.requests.append(path)
        self.answering.wait(30)
        if len(self.requests) - 1 == self.recovers_after:
            self.failures.clear()
        for part, failure in self.failures.items():
            if part in path:
                return failure
        is_known = has_cookie and request.query.get("crumb") == crumb and not self.refuses_crumbs
        if not is_known and route not in ("chart", "timeseries"):
            return _unauthorized("Invalid Crumb")
        return self.data(route, path.rpartition("/")[2], request)

    def data(self, route, symbol, request):
        listing, query = self.listings.get(symbol), request.query
        match route:
            case "chart" if listing is None:
                return 404, {"chart": NOT_FOUND}
            case "chart" if refusal := yahoo_charts.out_of_reach(query, self.clock()):
                error = {"code": "Unprocessable Entity", "description": refusal}
                return 422, {"chart": {"result": None, "error": error}}
            case "chart":
                return 200, {
                    route: _found(yahoo_charts.chart(symbol, listing, query, self.clock()))
                }
            case "options":
                chains = [self._options(listing, query)] if listing else []
                return 200, {"optionChain": {"result": chains, "error": None}}
            case "quoteSummary":
                summary = listing and _summary(listing, query["modules"])
                return (200, {route: _found(summary)}) if summary else (404, {route: NOT_FOUND})
            case "visualization":
                page = yahoo_calendar.page(self.releases, json.loads(request.body))
                return 200, {"finance": _found({"documents": [page]})}
            case "quote":
                rows = self._option_quotes(query.get("symbols", "").split(","))
                return 200, {"quoteResponse": {"result": rows, "error": None}}
            case "industries":
                return 200, yahoo_company.industry(symbol, self.listings)
        return 200, yahoo_company.timeseries(symbol, listing, query.get("type", ""))

    def _option_quotes(self, symbols):
        names = {"contractSymbol": "symbol", "lastTradeDate": "regularMarketTime"}
        names["volume"] = "regularMarketVolume"
        series = (rows for each in self.listings.values() for rows in each.options.values())
        wanted = (row for rows in series for row in rows if row["contractSymbol"] in symbols)
        stocks = [
            {"symbol": symbol, **self._options(self.listings[symbol], {})["quote"]}
            for symbol in symbols
            if symbol in self.listings
        ]
        return stocks + [{names.get(key, key): row[key] for key in row} for row in wanted]

    def _options(self, listing, query):
        rows_at = {unix(day, time(), UTC): rows for day, rows in sorted(listing.options.items())}
        rows = rows_at.get(int(query.get("date", min(rows_at, default=0))))
        sides = {
            side: [row for row in rows or () if row["contractSymbol"][-9] == side[0].upper()]
            for side in ("calls", "puts")
        }
        return {
            "expirationDates": list(rows_at),
            "quote": {
                "regularMarketTime": int((listing.traded_at or self.clock()).timestamp()),
                "regularMarketPrice": listing.price,
            },
            "options": [sides] if rows else [],
        }


def _summary(listing, modules):
    if "quoteType" in modules:
        return {
            "financialData": listing.info,
            "quoteType": {"quoteType": listing.kind, "longName": listing.name},
            "assetProfile": {"sector": listing.sector},
            "defaultKeyStatistics": {"category": listing.category},
        }
    if listing.kind != "EQUITY":
        return None
    if modules == "earningsTrend":
        return {modules: {"trend": listing.estimates, "defaultMethodology": "nongaap"}}
    if "insiderTransactions" in modules:
        return {"insiderTransactions": {"transactions": listing.insider_trades, "maxAge": 1}}
    events = {"earnings": {"earningsDate": [unix(day, time(21), UTC) for day in listing.earnings]}}
    if listing.ex_dividend:
        events["exDividendDate"] = unix(listing.ex_dividend, time(), UTC)
    return {"calendarEvents": events}


def _found(result):
    return {"result": [result], "error": None}


def _unauthorized(why):
    return 401, {"finance": {"result": None, "error": {"code": "Unauthorized", "description": why}}}


@contextmanager
def serving(yahoo):
    """For child processes, which are given `yahoo.env`."""
    with proxy_to(yahoo.answer) as yahoo.env:
        yield yahoo


@contextmanager
def fake_yahoo(clock):
    """Send all of this process's yfinance requests to a new `FakeYahoo` for the block."""
    from yfinance.data import SingletonMeta, YfData

    from shared.market.yahoo.session import load_yfinance

    # As in a new process: with none of an earlier fake's answers, cookies or certificate.
    YfData.cache_get.cache_clear()
    SingletonMeta._instances.clear()
    load_yfinance.cache_clear()
    with serving(FakeYahoo(clock)) as yahoo, patch.dict(os.environ, yahoo.env):
        try:
            yield yahoo
        finally:
            # A read that outlived the block would go on to the real Yahoo.
            yahoo.answering.set()
            yahoo.giving_cookies.set()
            yahoo.giving_news.set()
            for thread in threading.enumerate():
                if thread.name == request_cache.THREAD_NAME:
                    thread.join()

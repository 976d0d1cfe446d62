"""Tradier's market data on loopback.

with fake_tradier(clock) as tradier:
    tradier.add("SPY", price=580.0)
    market = open_market(settings_from(tradier.env).market_data, clock)

As at Tradier, one item is an object and none is null, errors are plain text, a reply is XML unless
JSON is asked for, and the bars include the one that is still forming.
"""

import gzip
import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from shared.trading.hours import NEW_YORK, is_open, last_close, new_york_date, session

TOKEN = "t0kenThatCanTrade0123456789x"
MINUTE = timedelta(minutes=1)
DAYS_KEPT = {"1min": 20, "5min": 40, "15min": 40}


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    port: int  # The client's, which tells its connections apart.


@dataclass
class Listing:
    price: float = 100.0
    kind: str = "stock"  # Or etf, or index.
    quote: dict = field(default_factory=dict)  # Fields that replace the usual ones.
    days: dict[date, tuple] = field(default_factory=dict)  # Open, high, low, close, volume.
    minutes: dict[datetime, tuple] = field(default_factory=dict)  # Any other bar is flat.
    options: list[dict] = field(default_factory=list)


class FakeTradier:
    def __init__(self, clock):
        self.clock = clock
        self.listings = {}
        self.requests = []
        self.is_sandbox = False
        self.failure = None  # The status, body and headers that every request gets.
        self.answering = threading.Event()  # Clear it, and Tradier hangs.
        self.answering.set()
        self.used, self.refused = 0, 0  # In this minute, and ever.
        self.env = {}
        self._resets_at, self._lock = None, threading.Lock()

    def add(self, symbol, days=60, **fields):
        """List a symbol, with flat bars around its price up to and including today's."""
        listing = self.listings[symbol] = Listing(**fields)
        today, price = new_york_date(self.clock()), listing.price
        for day in (today - timedelta(back) for back in reversed(range(days))):
            if session(day):
                listing.days[day] = (price, price + 1, price - 1, price, 1000)
        return listing

    def add_option(self, symbol, expiry, right, strike, root=None, **fields):
        root = root or symbol.replace("/", "")
        name = f"{root}{expiry:%y%m%d}{right[0].upper()}{round(strike * 1000):08}"
        usual = {"symbol": name, "type": "option", "underlying": symbol, "root_symbol": root}
        usual |= {"strike": strike, "option_type": right, "expiration_date": str(expiry)}
        usual |= {"last": None, "trade_date": 0, "bid": 3.0, "ask": 3.1, "contract_size": 100}
        self.listings[symbol].options.append(usual | {"open_interest": 1500, "volume": 20} | fields)
        return name

    def routes(self):
        return [request.path.rpartition("/")[2] for request in self.requests]

    def answer(self, request, headers):
        self.requests.append(request)
        self.answering.wait(30)
        if self.failure:
            return self.failure
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, "Invalid Access Token", {}
        limits = self._count()
        if limits["X-Ratelimit-Used"] > limits["X-Ratelimit-Allowed"]:
            self.refused += 1
            return 429, f"Quota Violation: Expires {limits['X-Ratelimit-Expiry']}", limits
        routes = {
            "/v1/markets/quotes": self._quotes,
            "/v1/markets/history": self._history,
            "/v1/markets/timesales": self._timesales,
            "/v1/markets/options/expirations": self._expirations,
            "/v1/markets/options/chains": self._chains,
        }
        if request.path not in routes:
            return 404, "Resource not found", limits
        if headers.get("Accept") != "application/json":
            return 200, '<?xml version="1.0" encoding="UTF-8"?><quotes/>', limits
        body = routes[request.path](request.query)
        return 400 if isinstance(body, str) else 200, body, limits

    def _count(self):
        """A window starts with its first request."""
        with self._lock:
            if self._resets_at is None or self.clock() >= self._resets_at:
                self.used = 0 if self._resets_at else self.used
                self._resets_at = self.clock() + MINUTE
            self.used += 1
            allowed = 60 if self.is_sandbox else 120
            return {
                "X-Ratelimit-Allowed": allowed,
                "X-Ratelimit-Used": self.used,
                "X-Ratelimit-Available": max(allowed - self.used, 0),
                "X-Ratelimit-Expiry": milliseconds(self._resets_at),
            }

    def _now(self):
        return self.clock() - (15 * MINUTE if self.is_sandbox else timedelta())

    def _traded_at(self):
        return milliseconds(self._now() if is_open(self._now()) else last_close(self._now()))

    def _listing(self, symbol):
        found = self.listings.get(symbol)
        return None if found and found.kind == "index" and self.is_sandbox else found

    def _quoted(self, option):
        return {"bid_date": self._traded_at(), "ask_date": self._traded_at()} | option

    def _quotes(self, query):
        options = {row["symbol"]: row for each in self.listings.values() for row in each.options}
        found, unmatched = [], []
        for symbol in query["symbols"].split(","):
            if listing := self._listing(symbol):
                price = listing.price
                usual = {"symbol": symbol, "type": listing.kind, "last": price, "open": price}
                usual |= {"close": None if is_open(self._now()) else price}
                found.append(usual | {"trade_date": self._traded_at()} | listing.quote)
            elif symbol in options:
                found.append(self._quoted(options[symbol]))
            else:
                unmatched.append(symbol)
        missing = {"unmatched_symbols": _wrap("symbol", unmatched)} if unmatched else {}
        return {"quotes": (_wrap("quote", found) or {}) | missing}

    def _history(self, query):
        listing = self._listing(query["symbol"]) or Listing()
        days = [
            {"date": str(day)} | _prices(bar)
            for day, bar in sorted(listing.days.items())
            if query["start"] <= str(day) <= query["end"] and session(day).opens <= self._now()
        ]
        return {"history": _wrap("day", days)}

    def _timesales(self, query):
        start, end = (
            datetime.strptime(query[key], "%Y-%m-%d %H:%M").replace(tzinfo=NEW_YORK)
            for key in ("start", "end")
        )
        oldest = new_york_date(self.clock()) - timedelta(DAYS_KEPT[query["interval"]])
        if start.date() < oldest:
            return f"Invalid parameter, start: must be on or after {oldest} 00:00:00."
        listing, bars = self._listing(query["symbol"]) or Listing(), []
        step = int(query["interval"].removesuffix("min")) * MINUTE
        extended = timedelta(hours=0 if query.get("session_filter") == "open" else 4)
        for day, (_, _, _, close, _) in sorted(listing.days.items()):
            at, closes = session(day)
            at -= extended
            # The closing auction makes a bar that opens at the bell.
            while day >= start.date() and at <= min(closes + extended, end, self._now()):
                bar = listing.minutes.get(at, (close, close + 0.1, close - 0.1, close, 100))
                local = at.astimezone(NEW_YORK).replace(tzinfo=None).isoformat()
                bars.append({"time": local, "timestamp": int(at.timestamp())} | _prices(bar))
                at += step
        return {"series": _wrap("data", bars)}

    def _expirations(self, query):
        symbol, all_roots = query["symbol"], query.get("includeAllRoots") == "true"
        options = self.listings.get(symbol, Listing()).options
        days = {r["expiration_date"] for r in options if all_roots or r["root_symbol"] == symbol}
        return {"expirations": _wrap("date", sorted(days))}

    def _chains(self, query):
        options = self.listings.get(query["symbol"], Listing()).options
        due = [
            self._quoted(row) for row in options if row["expiration_date"] == query["expiration"]
        ]
        return {"options": _wrap("option", due)}


def milliseconds(at):
    return int(at.timestamp() * 1000)


def _prices(bar):
    return dict(zip(("open", "high", "low", "close", "volume"), bar, strict=True))


def _wrap(name, items):
    return {name: items[0] if len(items) == 1 else items} if items else None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def reply(self):
        url = urlsplit(self.path)
        request = Request(
            self.command, url.path, dict(parse_qsl(url.query)), self.client_address[1]
        )
        status, body, headers = self.server.tradier.answer(request, self.headers)
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        if "gzip" in self.headers.get("Accept-Encoding", ""):
            data, headers = gzip.compress(data, 1), headers | {"Content-Encoding": "gzip"}
        with suppress(OSError):  # The client may have timed out.
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(data)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_DELETE = reply  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def fake_tradier(clock):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.tradier = tradier = FakeTradier(clock)
        server.socket.listen(128)
        tradier.env = {
            "COMMITTEE_MARKET_DATA": "tradier",
            "TRADIER_TOKEN": TOKEN,
            "TRADIER_API_URL": f"http://127.0.0.1:{server.server_port}",
        }
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield tradier
        finally:
            tradier.answering.set()
            server.shutdown()

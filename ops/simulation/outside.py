"""The market, EDGAR and the model. They are in memory, since a socket's timing is not seeded."""

import asyncio
import json
import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import date, datetime, timedelta
from functools import cache
from operator import attrgetter
from types import SimpleNamespace

from ops.chaos.model import job_answer
from ops.chaos.plan import JOB_MODEL, PAID_MODEL, USD_PER_MILLION_TOKENS
from ops.simulation.clock import PROCESS
from ops.simulation.faults import Faults
from shared.events.options import Contract
from shared.llm.provider import Request
from shared.llm.results import NO_TOKENS, Result, Tokens
from shared.market.edgar.client import NotOnEdgar
from shared.market.source import (
    Bar,
    BarWindow,
    Market,
    NoData,
    NotListed,
    OptionQuotes,
    Quote,
    SourceFailed,
)
from shared.trading.hours import new_york_date, session
from tests.committee.scripts import ANSWER, USUAL
from tests.earnings.studies import add_acme
from tests.fakes.edgar import FakeEdgar

RESERVED_ON: ContextVar[date] = ContextVar("reserved_on")  # The day that a call is billed to.

_BARS = 60


class Prices(Market):
    """The listed tickers all follow one wave around 100. Some have options."""

    name = "made-up data"

    def __init__(self, faults: Faults, listed: set[str], with_options: set[str]) -> None:
        self._faults, self._listed, self._with_options = faults, listed | {"SPY"}, with_options

    def _check(self, ticker: str) -> None:
        if ticker not in self._listed:
            raise NotListed(f"{self.name} has no {ticker}")
        if self._faults.is_down("market outage"):
            raise SourceFailed(f"{self.name} is down")

    async def quote(self, ticker, asset, as_of) -> Quote:
        self._check(ticker)
        return Quote(_price(as_of), as_of)

    async def daily_bars(self, ticker, asset, as_of) -> list[Bar]:
        return (await self.bars_after(ticker, asset, as_of, as_of)).before

    async def bars_after(self, ticker, asset, since, as_of, minutes=False) -> BarWindow:
        self._check(ticker)
        bars = _all_bars()
        first, end = (bisect_right(bars, at, key=attrgetter("closes_at")) for at in (since, as_of))
        return BarWindow(bars[first - _BARS : first], bars[first:end])

    async def chain(self, ticker, asset, as_of, expiries) -> OptionQuotes:
        if ticker not in self._with_options:
            raise self.unsupported("option chains")
        self._check(ticker)
        today, price = new_york_date(as_of), _price(as_of)
        fridays = [today + timedelta(7 * week + (4 - today.weekday())) for week in (2, 5)]
        contracts = [
            _contract(right, expiry, strike, price, (expiry - today).days / 365)
            for expiry in expiries.pick(fridays)
            for right in ("call", "put")
            for strike in (90, 95, 100, 105, 110)
        ]
        if not contracts:
            raise NoData(expiries.none_listed(today))
        return OptionQuotes(tuple(contracts), as_of, price)


def _price(at: datetime) -> float:
    return round(100 + 1.5 * math.sin(at.timestamp() / 20_000), 2)


def _contract(right: str, expiry: date, strike: int, price: float, years: float) -> Contract:
    """Priced by Black and Scholes, at a volatility of 30% and no interest."""
    deviation = 0.3 * math.sqrt(years)
    d1 = math.log(price / strike) / deviation + deviation / 2
    n1, n2 = ((1 + math.erf(d / math.sqrt(2))) / 2 for d in (d1, d1 - deviation))
    value = price * n1 - strike * n2 + (strike - price) * (right == "put")
    bid = max(0.01, round(value - 0.02, 2))
    quote = {"bid": bid, "ask": round(bid + 0.04, 2), "open_interest": 5000, "iv": 0.3}
    return Contract(right=right, expiry=expiry, strike=strike, **quote)


@cache
def _all_bars() -> list[Bar]:
    days = (date(2024, 7, 1) + timedelta(n) for n in range(1000))
    bars = []
    for opens, closes in filter(None, map(session, days)):
        prices = _price(opens), _price(closes)
        bars.append(Bar(opens, closes, prices[0], max(prices) + 1, min(prices) - 1, prices[1], 1e6))
    return bars


class Filings:
    """Each company has three earnings releases."""

    def __init__(self, faults: Faults, tickers: Iterable[str]) -> None:
        self._faults, self._edgar = faults, FakeEdgar()
        for ticker in tickers:
            add_acme(self._edgar)[0].ticker = ticker

    async def get(self, host: str, path: str, subject: str) -> bytes:
        if self._faults.is_down("EDGAR outage", weight=0.4):
            raise NoData(f"the SEC gave no {subject} (HTTP 503)")
        reply = await self._edgar._reply(SimpleNamespace(path=path, headers={"User-Agent": "@"}))
        if reply.status == 404:
            raise NotOnEdgar(f"the SEC has no {subject} (HTTP 404)")
        return reply.body


class Model:
    """A provider that uses every token allowed, and keeps its own bill for each day's cards."""

    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self.calls, self.usd, self.job_calls = Counter[date](), Counter[date](), 0

    async def send(self, request: Request) -> Result:
        PROCESS.get().check_alive()
        is_job, day = request.model == JOB_MODEL, RESERVED_ON.get()
        self.job_calls += is_job
        self.calls[day] += not is_job
        if self._faults.is_down("model outage", weight=0.4):
            return Result("busy", "the provider is overloaded", NO_TOKENS)
        tokens = Tokens(request.max_input_tokens // 4, request.max_output_tokens)
        if request.model == PAID_MODEL:
            self.usd[day] += sum(tokens) * USD_PER_MILLION_TOKENS / 1e6
        await asyncio.sleep(self._faults.rng.uniform(0.05, 0.3))
        if is_job:
            user = request.question.user
            reply = job_answer(SimpleNamespace(schema=request.schema, user=user))
        else:
            answer = ANSWER if "answer_to_objection" in request.schema["properties"] else {}
            reply = USUAL[request.question.agent] | answer
        return Result("ok", None, tokens, json.dumps(reply))

    async def close(self) -> None:
        """It holds no connection."""

"""Discord, the market and the model. They are in memory, since a socket's timing is not seeded."""

import asyncio
import json
import math
from collections import Counter
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import cache

from discord.utils import time_snowflake

from ops.chaos.plan import PAID_MODEL, USD_PER_MILLION_TOKENS
from ops.simulation.faults import Faults
from services.discord_publisher.bot.embed import Fingerprint, fingerprint_of
from shared.core.clock import Clock
from shared.core.errors import Outage
from shared.events.posts import Post
from shared.llm.provider import Request
from shared.llm.results import NO_TOKENS, Result, Tokens
from shared.market.source import Bar, BarWindow, Market, NotListed, Quote, SourceFailed
from shared.render.card import Card
from shared.trading.hours import next_close
from tests.committee.scripts import ANSWER, USUAL

_NONCE_LIFE = timedelta(minutes=2)


class Channel:
    """Stands in for the bot's `Channel`. Like Discord, it remembers a nonce only briefly."""

    id = 1

    def __init__(self, faults: Faults, clock: Clock) -> None:
        self._faults, self._clock, self._last_id = faults, clock, 1
        self.messages: dict[int, Card] = {}
        self._nonces: dict[str, tuple[int, datetime]] = {}
        self.on_post: Callable[[Card], object] = lambda card: None

    def message_id(self, post: Post) -> int:
        return int(post.message_id)

    async def check(self) -> None:
        await asyncio.sleep(0.05)
        if self._faults.is_down("Discord outage"):
            raise Outage("Discord is unreachable")

    async def bookmark(self, now: datetime) -> int:
        await self.check()
        return self._last_id

    async def copies(self, fingerprint: Fingerprint, after: int) -> list[int]:
        await self.check()
        later = ((key, card) for key, card in self.messages.items() if key > after)
        return [key for key, card in later if fingerprint_of(card) == fingerprint]

    async def post(self, card: Card, nonce: str) -> int:
        await self.check()
        fault = self._faults.draw("Discord reply lost", "Discord post late", weight=2)
        if fault == "Discord post late":
            await self._faults.stall()
        key, until = self._nonces.get(nonce, (0, now := self._clock()))
        if until <= now:
            self._last_id = key = max(self._last_id + 1, time_snowflake(now))
            self.messages[key], self._nonces[nonce] = card, (key, now + _NONCE_LIFE)
            self.on_post(card)
        if fault == "Discord reply lost":
            raise Outage("Discord is unreachable")
        return key

    async def edit(self, message_id: int, card: Card) -> None:
        await self.check()
        if message_id in self.messages:
            self.messages[message_id] = card

    async def delete(self, message_id: int) -> None:
        await self.check()
        self.messages.pop(message_id, None)

    async def files(self, message_id: int) -> None:
        """No pictures are drawn."""


class Prices(Market):
    """The listed tickers all follow one wave around 100. There are no option chains."""

    name = "made-up data"

    def __init__(self, faults: Faults, listed: set[str]) -> None:
        self._faults, self._listed = faults, listed | {"SPY"}

    def _check(self, ticker: str) -> None:
        if ticker not in self._listed:
            raise NotListed(f"{self.name} has no {ticker}")
        if self._faults.is_down("market outage"):
            raise SourceFailed(f"{self.name} is down")

    async def quote(self, ticker, asset, as_of) -> Quote:
        self._check(ticker)
        return Quote(_price(as_of), as_of)

    async def daily_bars(self, ticker, asset, as_of) -> list[Bar]:
        self._check(ticker)
        return _bars_before(next_close(as_of))

    async def bars_after(self, ticker, asset, since, as_of, minutes=False) -> BarWindow:
        bars = await self.daily_bars(ticker, asset, as_of)
        return BarWindow(_bars_before(next_close(since)), [b for b in bars if b.closes_at > since])


def _price(at: datetime) -> float:
    return round(100 + 2.5 * math.sin(at.timestamp() / 20_000), 2)


@cache
def _bars_before(end: datetime) -> list[Bar]:
    bars, close = [], end - timedelta(days=90)
    while (close := next_close(close + timedelta(hours=1))) < end:
        prices = _price(opens := close - timedelta(hours=6.5)), _price(close)
        bars.append(Bar(opens, close, prices[0], max(prices) + 1, min(prices) - 1, prices[1], 1e6))
    return bars


class Model:
    """A provider that uses every token allowed, and keeps its own bill for each day."""

    def __init__(self, faults: Faults, today: Callable[[], date]) -> None:
        self._faults, self._today = faults, today
        self.calls, self.usd = Counter[date](), Counter[date]()

    async def send(self, request: Request) -> Result:
        self.calls[day := self._today()] += 1
        if self._faults.is_down("model outage"):
            return Result("busy", "the provider is overloaded", NO_TOKENS)
        tokens = Tokens(request.max_input_tokens // 4, request.max_output_tokens)
        if request.model == PAID_MODEL:
            self.usd[day] += sum(tokens) * USD_PER_MILLION_TOKENS / 1e6
        await asyncio.sleep(self._faults.rng.uniform(0.1, 1))
        answer = ANSWER if "answer_to_objection" in request.schema["properties"] else {}
        return Result("ok", None, tokens, json.dumps(USUAL[request.question.agent] | answer))

    async def close(self) -> None:
        """It holds no connection."""

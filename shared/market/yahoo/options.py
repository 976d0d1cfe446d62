"""Option quotes from Yahoo: a request for each expiry of a chain, or for 100 named contracts."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import UTC, date, timedelta
from typing import Any, TypeVar

from shared.core.clock import Clock
from shared.market.expiries import Expiries
from shared.market.request_cache import CallCache
from shared.market.source import ContractQuote, NoData, NotListed, Quote
from shared.market.yahoo.chain import ChainPage, read_page, read_quotes
from shared.market.yahoo.session import YahooSession, to_datetime
from shared.trading.hours import whole_day

CHAIN_TTL = timedelta(minutes=1)
QUOTES_TTL = timedelta(seconds=10)
SYMBOLS_A_REQUEST = 100
_URL = "https://query2.finance.yahoo.com/v7/finance"

T = TypeVar("T")


class YahooOptions:
    """`Ticker.option_chain` would discard the first answer's contracts, and ask in turn."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._request = clock, YahooSession(clock).request
        self._pages = CallCache(clock, threads=8, size=64)
        self._quotes = CallCache(clock, threads=4, size=32)  # A click waits for no chain.

    async def pages(self, symbol: str, wanted: Expiries, today: date) -> list[ChainPage]:
        """The first request lists the expiries and quotes the soonest. The others go together."""
        first = await self._pages.get(CHAIN_TTL, self._read_page, symbol, None)
        if not (expiries := wanted.pick(first.listed)):
            raise NoData(wanted.none_listed(today))
        at_hand = {each.expiry for each in first.contracts}.intersection(expiries)
        rest = (
            self._pages.get(CHAIN_TTL, self._read_page, symbol, expiry)
            for expiry in expiries
            if expiry not in at_hand
        )
        return [*([first] if at_hand else []), *await asyncio.gather(*rest)]

    async def quotes(self, symbols: Sequence[str]) -> dict[str, ContractQuote]:
        return await self._in_batches(self._read_quotes, symbols, QUOTES_TTL)

    async def prices(self, symbols: Sequence[str], ttl: timedelta) -> dict[str, Quote]:
        """The last regular trades of underlyings, which come from the same endpoint."""
        return await self._in_batches(self._read_prices, symbols, ttl)

    async def _in_batches(
        self, read: Callable[[str], dict[str, T]], symbols: Sequence[str], ttl: timedelta
    ) -> dict[str, T]:
        ordered, size = sorted(set(symbols)), SYMBOLS_A_REQUEST
        batches = (",".join(ordered[n : n + size]) for n in range(0, len(ordered), size))
        answers = await asyncio.gather(*(self._quotes.get(ttl, read, batch) for batch in batches))
        return {symbol: quote for answer in answers for symbol, quote in answer.items()}

    def _read_page(self, symbol: str, expiry: date | None) -> ChainPage:
        query = {"date": int(whole_day(expiry, UTC).opens.timestamp())} if expiry else {}
        with self._request(f"options on {symbol}") as yf:
            reply = yf.data.YfData().get_raw_json(f"{_URL}/options/{symbol}", query)
            results = reply["optionChain"]["result"]
            if not (results and results[0].get("expirationDates")):
                raise NotListed(f"Yahoo lists no options on {symbol}")
            return read_page(results[0], self._clock())

    def _read_quotes(self, symbols: str) -> dict[str, ContractQuote]:
        with self._request("option quotes") as yf:
            return read_quotes(_quote_rows(yf, symbols), self._clock())

    def _read_prices(self, symbols: str) -> dict[str, Quote]:
        with self._request("prices") as yf:
            return {
                row["symbol"]: Quote(float(price), to_datetime(at))
                for row in _quote_rows(yf, symbols)
                if (price := row.get("regularMarketPrice")) and (at := row.get("regularMarketTime"))
            }


def _quote_rows(yf: Any, symbols: str) -> Any:
    query = {"symbols": symbols, "formatted": "false"}
    return yf.data.YfData().get_raw_json(f"{_URL}/quote", query)["quoteResponse"]["result"]

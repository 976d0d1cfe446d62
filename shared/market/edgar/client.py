"""The HTTP client for the SEC's EDGAR, with the User-Agent and rate limit that it requires."""

import asyncio
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any, Literal, TypeVar, cast

import msgspec

from shared.config.external_services import SecSettings
from shared.config.settings import Settings
from shared.core.clock import Clock
from shared.formats.numbers import show_span
from shared.formats.text import one_line
from shared.market.edgar.figure import FiledFigure
from shared.market.edgar.xbrl_facts import CompanyFacts, filed_figures
from shared.market.source import LIVE_TOLERANCE, NoData
from shared.net.http_client import read_body
from shared.trading.hours import new_york_date
from shared.trading.tickers import normalize_ticker

T = TypeVar("T")
Host = Literal["www", "data"]

REQUESTS_A_SECOND = 4  # The SEC allows an address 10, and a second process may share ours.
PAUSE = timedelta(minutes=10)  # The length of the SEC's block, which any request prolongs.
TIMEOUT_SECONDS = 30
MAX_REPLY_MIB = 32  # Once unpacked.
TICKERS_TTL = timedelta(hours=24)
MAX_CACHED = 4096  # Parsed pages, most of them a few hundred bytes.

NOT_SET_UP = (
    "the SEC requires a contact: set SEC_USER_AGENT to your name and email address, "
    "such as 'My Desk me@example.com'"
)
_REFUSALS = {
    403: "the SEC refused us (HTTP 403): it has not accepted SEC_USER_AGENT as a name and an "
    "email address, or has blocked this network",
    429: "the SEC is limiting requests from this network (HTTP 429)",
}
# The text is constant during a pause, so that the skipped quarters share one reason.
_WAIT = f"wait {show_span(PAUSE)} before trying again"


class NotOnEdgar(NoData):
    """EDGAR answered that it has no such company or document."""


class _Listed(msgspec.Struct):
    cik_str: int
    ticker: str


@dataclass
class _RateLimiter:
    """The rate limit and the pause after a refusal, shared by every client in a process."""

    next_slot: float = 0  # In real seconds, as the SEC counts them.
    refusal: tuple[datetime, str] | None = None

    async def acquire(self, clock: Clock) -> None:
        # Slots are not reserved ahead, or a stalled event loop would release several at once.
        while (wait := self.next_slot - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        if self.refusal and clock() < self.refusal[0] + PAUSE:
            raise NoData(self.refusal[1])
        self.next_slot = time.monotonic() + 1 / REQUESTS_A_SECOND


@cache
def _limiter(_: SecSettings) -> _RateLimiter:
    return _RateLimiter()


class Edgar:
    """An async context manager that holds the connections. Every failure is a NoData."""

    name = "SEC EDGAR"

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._sec, self._clock = settings.sec, clock
        self.is_off = settings.market_data == "off" and not (self._sec and self._sec.base_url)
        self._ciks: dict[str, int] = {}
        self._listed_at: datetime | None = None
        self._listing = asyncio.Lock()
        self._cache: dict[Hashable, Any] = {}

    async def __aenter__(self) -> "Edgar":
        self._session = None
        if self._sec and not self.is_off:
            import aiohttp  # Slow to load.

            timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)
            self._session = aiohttp.ClientSession(timeout=timeout)
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._session:
            await self._session.close()

    async def cik(self, ticker: str) -> int:
        """The SEC's number for the company that has this ticker today."""
        async with self._listing:
            if not self._listed_at or self._clock() - self._listed_at >= TICKERS_TTL:
                self._ciks, self._listed_at = await self._list_tickers(), self._clock()
        if (cik := self._ciks.get(normalize_ticker(ticker))) is None:
            raise NotOnEdgar(f"the SEC lists no company with the ticker {one_line(ticker, 20)}")
        return cik

    async def _list_tickers(self) -> dict[str, int]:
        """A missing or empty list is a failure, or every company would look like a fund."""
        parse = msgspec.json.Decoder(dict[str, _Listed]).decode
        try:
            listed = await self.read("www", "/files/company_tickers.json", "list of tickers", parse)
        except NotOnEdgar as error:
            raise NoData(str(error)) from None
        if not listed:
            raise NoData("the SEC's list of tickers came back empty")
        return {normalize_ticker(each.ticker): each.cik_str for each in listed.values()}

    async def figures(self, ticker: str, as_of: datetime) -> list[FiledFigure]:
        """The main figures of each period as known at `as_of`, latest period first."""
        path = f"/api/xbrl/companyfacts/CIK{await self.cik(ticker):010}.json"
        parse = msgspec.json.Decoder(CompanyFacts).decode
        facts = await self.read("data", path, f"filed figures for {ticker}", parse)
        # A fact has a filing date and no hour, so a past day's own filings may have come later.
        before = new_york_date(as_of) if self._clock() - as_of > LIVE_TOLERANCE else None
        if figures := filed_figures(facts, before):
            return figures
        raise NotOnEdgar(f"{ticker} had filed no financial statements with the SEC by then")

    async def read(
        self,
        host: Host,
        path: str,
        subject: str,
        parse: Callable[[bytes], T],
        cache_key: Hashable = None,
    ) -> T:
        """Fetch and parse a page. With `cache_key`, for a page that cannot change, only once."""
        if cache_key in self._cache:
            return cast(T, self._cache[cache_key])
        body = await self.get(host, path, subject)
        try:
            parsed = parse(body)
        except (ValueError, msgspec.DecodeError, RecursionError):
            raise NoData(f"the SEC's {subject} came in a form that cannot be read") from None
        if cache_key is not None:
            self._cache[cache_key] = parsed
            if len(self._cache) > MAX_CACHED:
                del self._cache[next(iter(self._cache))]
        return parsed

    async def get(self, host: Host, path: str, subject: str) -> bytes:
        """What is at `path` on that host of sec.gov. `subject` names it in a failure."""
        if self.is_off:
            raise NoData("market data is off")
        if (sec := self._sec) is None:
            raise NoData(NOT_SET_UP)
        from aiohttp import ClientError

        assert self._session
        await _limiter(sec).acquire(self._clock)
        url = (sec.base_url or f"https://{host}.sec.gov") + path
        headers = {"User-Agent": sec.user_agent, "Accept-Encoding": "gzip, deflate"}
        try:
            async with self._session.get(url, headers=headers, allow_redirects=False) as reply:
                if reply.status in _REFUSALS:
                    refusal = f"{_REFUSALS[reply.status]}; {_WAIT}"
                    _limiter(sec).refusal = (self._clock(), refusal)
                    raise NoData(refusal)
                if reply.status == 404:
                    raise NotOnEdgar(f"the SEC has no {subject} (HTTP 404)")
                if reply.status != 200:
                    raise NoData(f"the SEC gave no {subject} (HTTP {reply.status})")
                too_large = NoData(f"the SEC's {subject} came to over {MAX_REPLY_MIB} MiB")
                return await read_body(reply, MAX_REPLY_MIB * 2**20, too_large)
        except TimeoutError:
            raise NoData(f"the SEC gave no {subject} within {TIMEOUT_SECONDS:g} s") from None
        except (ClientError, ValueError) as error:
            # Only the kind of error: its text can hold the URL and our headers.
            raise NoData(f"the SEC gave no {subject} ({type(error).__name__})") from None

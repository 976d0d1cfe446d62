"""The only code that sends the Tradier token. The token can trade, so it GETs five fixed paths."""

from datetime import datetime, timedelta
from enum import Enum
from functools import partial
from typing import Any
from urllib.parse import urlencode, urlsplit

import msgspec
import urllib3

from shared.config.external_services import TradierSettings
from shared.core.clock import Clock
from shared.core.log import log
from shared.market.priority import current_priority
from shared.market.request_cache import CallCache
from shared.market.source import NotListed, SourceFailed
from shared.market.tradier.rate_limit import SANDBOX_LIMIT, USED_UP, RateLimit

TIMEOUT_SECONDS = 5
MAX_REPLY_BYTES = 16 * 1024 * 1024
SANDBOX_HOST = "sandbox.tradier.com"
SANDBOX_DELAY = timedelta(minutes=15)
OUTAGE_PAUSE = timedelta(seconds=20)
REFUSAL_PAUSE = timedelta(minutes=2)
TOKEN_REFUSED = "Tradier refuses TRADIER_TOKEN"
_CONNECTIONS = 16
# One more try, for a kept connection that Tradier has closed meanwhile.
_RETRY = urllib3.Retry(total=1, respect_retry_after_header=False)


class Route(Enum):
    QUOTES = "/v1/markets/quotes"
    HISTORY = "/v1/markets/history"
    TIMESALES = "/v1/markets/timesales"
    EXPIRATIONS = "/v1/markets/options/expirations"
    CHAINS = "/v1/markets/options/chains"


class TradierClient:
    """No text from Tradier or from urllib3 goes into an error, since it could quote the token."""

    def __init__(self, settings: TradierSettings, clock: Clock) -> None:
        self._clock, self._rate_limit = clock, RateLimit(clock)
        token, url = settings.required_token(), settings.api_url
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"}
        self._pool = urllib3.connection_from_url(
            url,
            headers=headers | {"Accept-Encoding": "gzip"},
            timeout=TIMEOUT_SECONDS,
            maxsize=_CONNECTIONS,
        )
        self._is_sandbox_host = urlsplit(url).hostname == SANDBOX_HOST
        # Until when, and why. Each route has its own, so that failing bars delay no quote.
        self._pauses: dict[Route, tuple[datetime, str]] = {}

    @property
    def delay(self) -> timedelta:
        """How late the data is. Behind a proxy, the sandbox is known by its lower limit."""
        is_sandbox = self._is_sandbox_host or self._rate_limit.allowed <= SANDBOX_LIMIT
        return SANDBOX_DELAY if is_sandbox else timedelta()

    def cache(self, route: Route, *, threads: int, size: int) -> CallCache:
        """For calls that each make one `get` of the route. It refuses any that may not be sent."""
        return CallCache(self._clock, threads=threads, size=size, admit=partial(self._admit, route))

    def _admit(self, route: Route) -> None:
        if (pause := self._pauses.get(route)) and self._clock() < pause[0]:
            raise SourceFailed(pause[1])
        self._rate_limit.take(current_priority())

    def get(self, route: Route, **query: str) -> Any:
        """The reply's JSON. It blocks."""
        target = f"{route.value}?{urlencode(query)}"
        try:
            with self._pool.urlopen(
                "GET", target, redirect=False, retries=_RETRY, preload_content=False
            ) as reply:
                body = reply.read(MAX_REPLY_BYTES + 1)
        except (urllib3.exceptions.HTTPError, OSError):
            raise self._paused(route, OUTAGE_PAUSE, "Tradier cannot be reached") from None
        status = reply.status
        is_over_limit = status == 429 or (status != 200 and b"quota violation" in body.lower())
        self._rate_limit.update(reply.headers, was_refused=is_over_limit)
        if is_over_limit:
            raise SourceFailed(USED_UP)
        if status in (401, 403):
            raise self._paused(route, REFUSAL_PAUSE, f"{TOKEN_REFUSED} (HTTP {status})")
        if status == 400:  # For a symbol that it does not know, or dates that it no longer keeps.
            raise NotListed("Tradier has no such data (HTTP 400)")
        if status != 200:
            raise self._paused(route, OUTAGE_PAUSE, f"Tradier answered HTTP {status}")
        if len(body) > MAX_REPLY_BYTES:
            raise SourceFailed(f"Tradier's reply is over {MAX_REPLY_BYTES >> 20} MiB")
        try:
            return msgspec.json.decode(body)
        except msgspec.DecodeError:
            raise SourceFailed("Tradier's reply is not JSON") from None

    def _paused(self, route: Route, length: timedelta, cause: str) -> SourceFailed:
        now, pause = self._clock(), self._pauses.get(route)
        if not pause or now >= pause[0]:  # Several requests may have been under way.
            log.warning(
                "Tradier failed", cause=cause, route=route.value, pause_seconds=length.seconds
            )
        self._pauses[route] = now + length, cause
        return SourceFailed(cause)

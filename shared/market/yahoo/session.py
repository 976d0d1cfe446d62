"""Loading yfinance, keeping its cookie, and turning its failures into NoData."""

import logging
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from typing import Any

from shared.core.clock import Clock
from shared.core.log import log
from shared.market.source import NoData, NotListed, SourceFailed

PAUSE = timedelta(minutes=2)
MAX_WAITS = 5
# The HTTP statuses after which more requests would only make things worse.
_REFUSALS = {
    401: "Yahoo refused our cookie and crumb",
    403: "Yahoo is blocking our requests",
    429: "Yahoo is limiting our requests",
}
_loading = threading.Lock()


class _LastResponse(threading.local):
    """yfinance reads some error pages as empty answers, so the status is taken from its session."""

    status = 200


_last = _LastResponse()


class YahooSession:
    """One kind of request. A refusal pauses this kind only: prices need no crumb, for instance."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._refusal: tuple[datetime, int] | None = None  # When, and the HTTP status.
        self._waits = 0

    @contextmanager
    def request(self, subject: str) -> Iterator[Any]:
        """Yield the yfinance module, and turn any error in the block into NoData."""
        if refusal := self._pause_reason():
            raise SourceFailed(refusal)
        with _loading:
            yf = load_yfinance()
        _last.status = 200
        try:
            yield yf
            raise_for_status()
        except Exception as error:
            # This cache has no expiry, and has just kept whatever error page Yahoo sent.
            yf.data.YfData.cache_get.cache_clear()
            raise self._to_no_data(error, subject, yf) from None

    def wait_for_rate_limit(self) -> bool:
        """Sleep through a pause, which a stopped clock never ends. False if that cannot help."""
        if not self._refusal or self._refusal[1] != 429 or self._waits >= MAX_WAITS:
            return False
        self._waits += 1
        time.sleep(PAUSE.total_seconds())
        self._refusal = None
        return True

    def _pause_reason(self) -> str | None:
        refusal = self._refusal
        return _REFUSALS[refusal[1]] if refusal and self._clock() - refusal[0] < PAUSE else None

    def _to_no_data(self, error: Exception, subject: str, yf: Any) -> NoData:
        if refusal := _REFUSALS.get(_last.status):
            if not self._pause_reason():  # Several requests may have been under way.
                self._refusal = self._clock(), _last.status
                log.warning(refusal.replace(" our ", " "), pause_seconds=PAUSE.seconds)
            return SourceFailed(refusal)
        if _has_failed():
            return SourceFailed(f"Yahoo gave no {subject} (HTTP {_last.status})")
        if isinstance(error, NoData):
            return error
        if isinstance(error, yf.exceptions.YFTickerMissingError) or _last.status == 404:
            return NotListed(f"Yahoo has no {subject}")
        # Only the kind of error: its text can hold a proxy's address and password.
        return SourceFailed(f"Yahoo gave no {subject} ({type(error).__name__})")


def raise_for_status() -> None:
    """Raise NoData if the last response was an error page, which yfinance may have ignored."""
    if _has_failed():
        raise NoData(f"HTTP {_last.status}")


def _has_failed() -> bool:
    return _last.status in _REFUSALS or _last.status >= 500


class _Cookies(dict[str, Any]):
    """In place of yfinance's cookie database. Without one, each request fetches a cookie first."""

    def lookup(self, key: str) -> Any:
        return self.get(key)

    def store(self, key: str, cookie: Any) -> None:
        self[key] = {"cookie": cookie}


class _AlwaysUtc:
    """In place of yfinance's time zone database, which costs a request for each new symbol.

    It uses that zone only to read the dates that we give it. Bars come with their own zone.
    """

    def lookup(self, _symbol: str) -> str:
        return "UTC"


def _get(
    plain: Callable[..., Any],
    with_crumb: Callable[..., Any],
    url: str,
    params: Any = None,
    timeout: float = 30,
) -> Any:
    """Prices and bars need no crumb, so they ask for one only if they are refused.

    yfinance fetches it under a lock that all threads share, and again after any error, so every
    price would wait for a slow or blocked cookie host.
    """
    if "/finance/chart/" in url:
        response = plain(url, params=params, timeout=timeout)
        if response.status_code not in _REFUSALS:
            return response
    return with_crumb(url, params, timeout)


@cache
def load_yfinance() -> Any:
    import yfinance
    from curl_cffi.requests import Session

    cookies = _Cookies()

    class StatusSession(Session):  # type: ignore[type-arg]
        def request(self, *arguments: Any, **options: Any) -> Any:
            _last.status = 200  # A timeout has none.
            response = super().request(*arguments, **options)
            _last.status = response.status_code
            if response.status_code == 401:
                cookies.clear()  # yfinance tries once more, and must not use the same cookie.
            return response

    # Its own stores are SQLite files. With those, every read fails while another replica locks
    # them or the disk is full, and for good once a cleaner deletes them.
    yfinance.cache.get_cookie_cache = lambda: cookies
    yfinance.cache.get_tz_cache = _AlwaysUtc
    session = StatusSession(impersonate="chrome")
    shared = yfinance.data.YfData(session=session)  # All its reads go through this one.
    shared.get = partial(_get, session.get, shared.get)
    yfinance.config.debug.hide_exceptions = False  # Or a failure would look like no data.
    # Every failure reaches us as an exception, so its own reports would only repeat ours.
    logging.getLogger("yfinance").setLevel(logging.CRITICAL + 1)
    warnings.filterwarnings("ignore", module="yfinance")
    return yfinance


def to_datetime(value: Any) -> datetime:
    """yfinance gives a time as Unix seconds or as a pandas timestamp."""
    seconds = value if isinstance(value, int | float) else value.timestamp()
    return datetime.fromtimestamp(seconds, UTC)

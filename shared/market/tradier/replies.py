"""Parse Tradier's replies.

They are XML turned into JSON: one item is an object, several are a list, and none is null or
"null". A missing number is null or "NaN".
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from shared.events.options import Contract
from shared.market.bars import intraday_span
from shared.market.chains import contract_from_quote, is_adjusted
from shared.market.source import Bar, SourceFailed
from shared.options.contracts import read_occ_symbol
from shared.trading.hours import NEW_YORK, Session, trading_hours

Row = Mapping[str, Any]

UNREADABLE = "Tradier's reply has an unknown layout"
_LAST_MILLISECOND = 4e12  # In 2096.


class Trade(NamedTuple):
    price: float
    at: datetime
    open: float | None  # Of the day's regular session.
    close: float | None  # Likewise, once it has ended.
    is_index: bool


class OptionRow(NamedTuple):
    contract: Contract
    changed_at: datetime | None  # When its bid or ask last changed.


def items(reply: Any, outer: str, inner: str) -> list[Any]:
    """What is in `reply[outer][inner]`, always as a list."""
    if not isinstance(reply, dict) or outer not in reply:
        raise SourceFailed(UNREADABLE)
    found = reply[outer].get(inner) if isinstance(reply[outer], dict) else None
    if found is None or found == "null":
        return []
    return found if isinstance(found, list) else [found]


def rows(reply: Any, outer: str, inner: str) -> list[Row]:
    found = items(reply, outer, inner)
    if not all(isinstance(each, dict) for each in found):
        raise SourceFailed(UNREADABLE)
    return found


def read_trade(row: Row, latest: datetime) -> Trade | None:
    """The last trade in a quote, if it has one. No time is taken to be after `latest`."""
    price, at = _positive(row.get("last")), _time(row.get("trade_date"))
    if not (price and at):
        return None
    opening, close = _positive(row.get("open")), _positive(row.get("close"))
    return Trade(price, min(at, latest), opening, close, row.get("type") == "index")


def read_option(row: Row, latest: datetime) -> OptionRow | None:
    """None unless it is a standard contract of 100 shares. Tradier's hourly Greeks are not read."""
    named = read_occ_symbol(str(row.get("symbol")))
    if not (named and named.root) or is_adjusted(named.root):
        return None
    if _number(row.get("contract_size")) not in (100, None):
        return None
    contract = contract_from_quote(
        named.right,
        named.expiry,
        named.strike,
        bid=_number(row.get("bid")),
        ask=_number(row.get("ask")),
        open_interest=_number(row.get("open_interest")),
        root=named.root,
        volume=_number(row.get("volume")),
    )
    times = [at for side in ("bid_date", "ask_date") if (at := _time(row.get(side)))]
    return OptionRow(contract, min(max(times), latest) if times else None)


def read_expiries(reply: Any) -> list[date]:
    try:
        return [date.fromisoformat(each) for each in items(reply, "expirations", "date")]
    except (TypeError, ValueError):
        raise SourceFailed(UNREADABLE) from None


def read_daily_bars(reply: Any, latest: datetime) -> list[Bar]:
    """Those that had closed by `latest`. The reply includes the day that is still trading."""
    days = _with_times(rows(reply, "history", "day"), "date")
    return _closed({trading_hours("stock", at.date()): row for at, row in days}, latest)


def read_intraday_bars(reply: Any, length: timedelta, latest: datetime) -> list[Bar]:
    """Likewise. A bar's `time` is its open, in New York."""
    found = _with_times(rows(reply, "series", "data"), "time")
    spans = {intraday_span(at.astimezone(UTC), "stock", length): row for at, row in found}
    return _closed(spans, latest)


def _with_times(found: list[Row], key: str) -> Iterator[tuple[datetime, Row]]:
    for row in found:
        try:
            at = datetime.fromisoformat(row[key])
        except (KeyError, TypeError, ValueError):
            raise SourceFailed(UNREADABLE) from None
        yield at.replace(tzinfo=at.tzinfo or NEW_YORK), row


def _closed(by_span: Mapping[Session, Row], latest: datetime) -> list[Bar]:
    bars = []
    for span in sorted(by_span):
        row = by_span[span]
        opening, high, low, close = (
            _positive(row.get(k)) for k in ("open", "high", "low", "close")
        )
        if span.closes <= latest and opening and high and low and close and low <= high:
            bars.append(Bar(*span, opening, high, low, close, _positive(row.get("volume"))))
    return bars


def _number(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(value)):
            return number
    return None


def _positive(value: Any) -> float | None:
    return number if (number := _number(value)) and number > 0 else None


def _time(milliseconds: Any) -> datetime | None:
    """Zero means never."""
    if (number := _positive(milliseconds)) and number < _LAST_MILLISECOND:
        return datetime.fromtimestamp(number / 1000, UTC)
    return None

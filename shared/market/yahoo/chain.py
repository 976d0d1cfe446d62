"""Parse Yahoo's option quotes, dropping stale quotes and non-standard contracts."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from shared.events.options import Contract
from shared.market.chains import contract_from_quote, is_adjusted
from shared.market.quotes import latest_trading
from shared.market.source import ContractQuote, Quote
from shared.market.yahoo.session import to_datetime
from shared.options.contracts import read_occ_symbol

DELAY = timedelta(minutes=15)  # At least, for option quotes, even where the stock's price is live.
UNTRADED_MAX_AGE = timedelta(days=5)  # Yahoo goes on showing the old quote of an idle contract.
# If this many contracts traded within this time of the last trade, that trade dates the quotes.
_BUSY_CONTRACTS, _BUSY_SPAN = 10, timedelta(minutes=5)

Row = Mapping[str, Any]


class ChainPage(NamedTuple):
    """One answer: the contracts of one expiry."""

    listed: tuple[date, ...]  # Every expiry.
    contracts: tuple[Contract, ...]
    at: datetime
    last_trade: Quote | None  # The underlying's, which is not delayed.


def read_page(result: Row, now: datetime) -> ChainPage:
    listed = sorted(datetime.fromtimestamp(each, UTC).date() for each in result["expirationDates"])
    sides = (each.get(side, ()) for each in result["options"] for side in ("calls", "puts"))
    rows = [row for side in sides for row in side if row.get("contractSize") == "REGULAR"]
    stock, at, last_trade = result.get("quote", {}), _quoted_at(rows, now), None
    if traded_at := stock.get("regularMarketTime"):
        at = min(at, to_datetime(traded_at))  # No option is quoted in a halt of its stock.
        if price := stock.get("regularMarketPrice"):
            last_trade = Quote(float(price), to_datetime(traded_at))
    contracts = (_contract(row, row["contractSymbol"], "lastTradeDate", at) for row in rows)
    return ChainPage(tuple(listed), tuple(filter(None, contracts)), at, last_trade)


def read_quotes(rows: Sequence[Row], now: datetime) -> dict[str, ContractQuote]:
    """The answer to a request for named contracts, which has no price of their underlying."""
    at, found = latest_trading("stock", now - DELAY), {}
    for row in rows:
        with_volume = {**row, "volume": row.get("regularMarketVolume")}
        if contract := _contract(with_volume, row["symbol"], "regularMarketTime", at):
            found[row["symbol"]] = ContractQuote(contract, at)
    return found


def _quoted_at(rows: Sequence[Row], now: datetime) -> datetime:
    """Yahoo gives no time for a quote. A busy chain's trades show that it can be 30 minutes old."""
    at = latest_trading("stock", now - DELAY)
    trades = sorted((row.get("lastTradeDate", 0) for row in rows), reverse=True)[:_BUSY_CONTRACTS]
    if len(trades) == _BUSY_CONTRACTS and trades[0] - trades[-1] <= _BUSY_SPAN.total_seconds():
        return min(at, to_datetime(trades[0])) if trades[-1] else at
    return at


def _contract(row: Row, symbol: str, traded: str, at: datetime) -> Contract | None:
    named = read_occ_symbol(symbol)
    if not (named and named.root) or is_adjusted(named.root):
        return None
    is_current = to_datetime(row.get(traded, 0)) >= at - UNTRADED_MAX_AGE
    return contract_from_quote(
        named.right,
        named.expiry,
        named.strike,
        bid=row.get("bid") if is_current else None,
        ask=row.get("ask"),
        open_interest=row.get("openInterest"),
        root=named.root,
        volume=row.get("volume"),
    )

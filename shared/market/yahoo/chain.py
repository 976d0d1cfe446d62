"""Parse Yahoo's option quotes, dropping stale quotes and non-standard contracts."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import Any

from shared.events.options import Contract
from shared.market.chains import contract_from_quote, is_adjusted, read_symbol

DELAY = timedelta(minutes=15)  # Of option quotes, even where the stock's price is live.
UNTRADED_MAX_AGE = timedelta(days=5)  # Yahoo goes on showing the old quote of an idle contract.


def read_contracts(
    rows: Sequence[Mapping[str, Any]], expiry: date, at: datetime
) -> Iterator[Contract]:
    """The standard contracts of one expiry. Whatever Yahoo left out of a row is NaN."""
    standard = [
        (symbol, row)
        for row in rows
        if (symbol := read_symbol(str(row["contractSymbol"])))
        and not is_adjusted(symbol[0])
        and row["contractSize"] == "REGULAR"
        and row["strike"] > 0
    ]
    # SPX and SPXW share an expiry but settle hours apart: a spread must not have a leg in each.
    usual_root = min((root for (root, _), _ in standard), key=len, default=None)
    for (root, right), row in standard:
        if root == usual_root:
            is_current = row["lastTradeDate"] >= at - UNTRADED_MAX_AGE
            yield contract_from_quote(
                right,
                expiry,
                row["strike"],
                bid=row["bid"] if is_current else None,
                ask=row["ask"],
                open_interest=row["openInterest"],
                iv=row["impliedVolatility"],
            )

"""The ticker and the time of a command that reads an option chain."""

from datetime import UTC, datetime, time
from typing import TYPE_CHECKING, Annotated

import typer

from shared.core.errors import UserError
from shared.formats.dates import read_time
from shared.formats.text import one_line
from shared.options.contracts import is_cash_settled, read_occ_symbol, ticker_of
from shared.trading.hours import NEW_YORK, keeps_nyse_hours, trading_hours

if TYPE_CHECKING:
    from services.ingestor.parsing.symbols import Symbol

Ticker = Annotated[str, typer.Argument(metavar="TICKER", help="A US stock, fund or index.")]
At = Annotated[
    str | None,
    typer.Option(
        "--at",
        metavar="TIME",
        help="Read the market as of then. New York time unless it has a zone; a date is its close.",
    ),
]


def read_any_ticker(typed: str) -> "Symbol":
    """The ticker, spelled as in alerts. An index's root, such as SPXW, names the index."""
    from services.ingestor.parsing.fields import Fields
    from services.ingestor.parsing.loose_json import Pairs
    from services.ingestor.parsing.refusal import Refusal
    from services.ingestor.parsing.symbols import read_symbol

    if contract := read_occ_symbol(typed):
        raise UserError(f"that is an option: give its ticker, {ticker_of(contract.root or '')}")
    try:
        symbol = read_symbol(Fields(Pairs()), typed)
    except Refusal:
        raise UserError(f"'{one_line(typed, 30)}' is not a ticker, such as NVDA or BRK.B") from None
    if is_cash_settled(symbol.ticker):
        return symbol._replace(ticker=ticker_of(symbol.ticker), asset="index", foreign_venue=None)
    return symbol


def read_underlying(typed: str) -> "Symbol":
    symbol = read_any_ticker(typed)
    if symbol.foreign_venue or not keeps_nyse_hours(symbol.asset):
        raise UserError(f"{symbol.ticker} is not a US stock, fund or index, so it has no chain")
    return symbol


def read_at(typed: str | None, now: datetime) -> datetime:
    if typed is None:
        return now
    try:
        stamp = read_time(typed)
        if not 1970 < stamp.year < 2100:
            raise ValueError(f"{stamp.year} is not a year with market data")
    except ValueError as error:
        raise UserError(f"--at: {error}") from None
    if stamp.time() == time() and ":" not in typed and not stamp.tzinfo:
        return trading_hours("stock", stamp.date()).closes
    return stamp.replace(tzinfo=stamp.tzinfo or NEW_YORK).astimezone(UTC)

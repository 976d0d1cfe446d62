"""Parse one row of a positions table, whatever its columns' names and order."""

import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from services.context.book.instruments import Cells, price_mismatch, read_instrument
from shared.events.alerts import TICKER_PATTERN
from shared.events.contexts import Position
from shared.formats.numbers import read_number
from shared.formats.text import one_line
from shared.portfolio.row_types import is_option
from shared.trading.tickers import normalize_ticker

MAX_CELL_CHARS = 40
_MAX_NUMBER = 1e12

# For each column, its names without spaces or punctuation; the first that a table has is used.
_NAMES = {
    "ticker": "ticker symbol tickersymbol sym underlying stock instrument security asset contract"
    " option optionsymbol",
    "type": "type optiontype positiontype assettype securitytype assetclass kind structure"
    " strategy",
    "right": "callput putcall cp pc right optiontype",
    "strike": "strike strikes strikeprice",
    "expiration": "exp expiry expiration expires expdate expirydate expirationdate",
    "quantity": "qty quantity contracts shares units sharescontracts size amount pos position",
    "contracts": "contracts",
    "shares": "shares",
    "avg_cost": "avgcost averagecost avgprice averageprice avgentry entryprice costshare"
    " costpershare avg entry cost paid fill fillprice premium",
    "current_price": "current currentprice mark markprice last lastprice marketprice now price",
    "pnl": "pl pnl unrealizedpl unrealizedpnl unrealized openpl gainloss profitloss gain",
    "value": "value marketvalue mktvalue mktval currentvalue",
    "side": "side longshort ls buysell",
    "direction": "direction",
    "status": "status state",
}
_DESCRIPTIONS = (
    *("contract", "option", "optionsymbol", "symbol", "legs", "description", "details"),
    *("instrument", "security", "position", "strategy"),
)
_NUMBERS = ("quantity", "avg_cost", "current_price")
_BLANK = re.compile(r"[\W_]*+(n/?a|none|null|nil|nan)?[\W_]*", re.IGNORECASE)
_FLAT = re.compile(
    r"\W*(none|flat|empty|all cash|(currently |there are )?no (\w+ )?(positions?|holdings|trades))"
    r"( (open|currently|right now|today|at the moment|yet))?\W*($|[-–—(.,].*)",
    re.IGNORECASE,
)
_MONEY = re.compile(r"|\$?(cash\b.*|core|usd|eur|gbp|cad|[a-z]{3}xx)\**", re.IGNORECASE)
_AT_PAR = re.compile(r"\$?1([.,]0+)?")
_TOTAL = re.compile(r"\b(sub-?)?totals?\b", re.IGNORECASE)
_DONE = re.compile(r"\W*(closed|exited|expired|stopped|cancell?ed|pending|watching)\b", re.I)
_SHORT = re.compile(r"\W*(short|sell|sold|sto|s)\b", re.IGNORECASE)
_UNITS = re.compile(r"^[x×]\s?|\s?([x×]|sh|shs|shares?|contracts?|cts?|lots?)$", re.IGNORECASE)
_EMOJI = re.compile("[\u2190-\u21ff\u2300-\u2bff\ufe0f\U0001f000-\U0001faff]")

Columns = Mapping[str, int]


class BadRow(Exception):
    """A row that cannot be read without guessing. The message says why."""


def columns_of(header: Sequence[str]) -> Columns:
    """The index of each known column."""
    names = [re.sub(r"\([^()]*\)|[^a-z%]", "", cell.lower()) for cell in header]
    columns = {
        column: names.index(name)
        for column, synonyms in _NAMES.items()
        if (name := next((each for each in synonyms.split() if each in names), None))
    }
    # Most of a description's names may be another column's, which comes first.
    taken = set(columns.values())
    free = (names.index(name) for name in _DESCRIPTIONS if name in names)
    if (index := next((each for each in free if each not in taken), None)) is not None:
        columns["description"] = index
    return columns


def cells_of(row: Sequence[str], columns: Columns) -> Cells:
    """A row's cells by column, with blanks such as `—` and `N/A` left out."""
    cells = {name: _EMOJI.sub("", row[i]).strip() for name, i in columns.items() if i < len(row)}
    cells = {
        name: cell
        for name, cell in cells.items()
        if not _BLANK.fullmatch(cell) or (name, cell) == ("ticker", "NA")  # A listed stock.
    }
    if "shares" in columns and "contracts" in columns:  # Each row fills the one that it needs.
        units = [name for name in ("shares", "contracts") if cells.get(name, "0") != "0"]
        if units:
            cells["quantity"] = " and ".join(f"{cells[name]} {name}" for name in units)
    return cells


def says_flat(text: str) -> bool:
    return bool(_FLAT.fullmatch(text))


def is_no_position(row: Sequence[str], cells: Cells) -> bool:
    """A blank, a total, cash, or a trade that is over or not yet made."""
    ticker = cells.get("ticker", "")
    if _TOTAL.search(ticker or " ".join(row)) or _DONE.match(cells.get("status", "")):
        return True
    if "quantity" in cells:
        # A broker's Type may be the account's, Cash or Margin, on a row of any stock.
        is_money = _MONEY.fullmatch(ticker) or _AT_PAR.fullmatch(cells.get("current_price", ""))
        return cells.get("type", "").upper() == "CASH" and bool(is_money)
    filled = [cell for cell in row if not _BLANK.fullmatch(cell)]
    return not filled or says_flat(filled[0]) or ticker.upper() == "CASH"


def decimal_mark(rows: Sequence[Cells]) -> str | None:
    """The mark that a table's prices use, which decides `1,200`. None if they use both."""
    numbers = " ".join(cells.get(name, "") for cells in rows for name in _NUMBERS)
    marks = set(re.findall(r"\d([.,])(?:\d{1,2}|\d{4,})(?![\d.,])", numbers))
    return None if len(marks) > 1 else next(iter(marks), ".")


def read_position(cells: Cells, decimal: str | None) -> tuple[Position, list[str]]:
    """The position, and a note on each optional cell that could not be read."""
    quantity = _quantity(cells.get("quantity", ""), decimal)
    held = read_instrument(cells, quantity)
    ticker, kind = _ticker(held.ticker), held.type
    # On an option, "direction" is as often the view on the stock as the side of the trade.
    side = cells.get("side") or ("" if is_option(kind, held.strike) else cells.get("direction", ""))
    if _SHORT.match(side) or re.match(r"(\w+ \()?(SHORT|SOLD)\b", kind):
        quantity = -abs(quantity)

    prices: dict[str, float | None] = {}
    notes = []
    for name, label in (("avg_cost", "cost"), ("current_price", "current price")):
        try:
            prices[name] = _number(cells.get(name, ""), decimal)
        except ValueError as error:
            notes.append(f"the {label} {_quoted(cells[name])} of {ticker} is left out: {error}")
    position = Position(
        ticker=ticker,
        type=one_line(kind, MAX_CELL_CHARS),
        strike=_text(held.strike.replace("$", "")),
        expiration=_text(held.expiration),
        quantity=quantity,
        avg_cost=prices.get("avg_cost"),
        current_price=prices.get("current_price"),
        pnl=_text(cells.get("pnl", "")),
    )
    # A P/L with no dollar sign may be a percentage.
    profit = _optional_usd(cells["pnl"], decimal) if "$" in cells.get("pnl", "") else None
    ambiguity = held.ambiguity or price_mismatch(
        position, _optional_usd(cells.get("value", ""), decimal), profit
    )
    if ambiguity:
        position = replace(position, current_price=None, is_ambiguous=True)
        notes.append(f"{ticker} is not valued, since {ambiguity}")
    return position, notes


def _optional_usd(cell: str, decimal: str | None) -> float | None:
    """An amount that is used only as a cross-check. None if it cannot be read."""
    try:
        return _number(re.sub(r" ?\([^()]*%\)$", "", cell), decimal)
    except ValueError:
        return None


def _ticker(cell: str) -> str:
    ticker = normalize_ticker(re.sub(r"^\$|^[A-Z_]+:\s?(?=\w)|\s*\(.*\)$|\*+$", "", cell.upper()))
    if not re.match(TICKER_PATTERN, ticker) or not re.search("[A-Z]", ticker):
        raise BadRow(f"{_quoted(cell)} is not a ticker" if cell else "it has no ticker")
    return ticker


def _quantity(cell: str, decimal: str | None) -> float:
    if re.search("[$€£]", cell):
        raise BadRow(f"the quantity {_quoted(cell)} is a sum of money")
    try:
        quantity = _number(_UNITS.sub("", cell), decimal)
    except ValueError as error:
        raise BadRow(f"the quantity {_quoted(cell)} cannot be read: {error}") from None
    if quantity is None:
        raise BadRow("it has no quantity")
    return quantity


def _number(cell: str, decimal: str | None) -> float | None:
    value = read_number(re.sub(r"^[–—](?=\$?\d)", "-", cell), decimal=decimal)
    if value is not None and abs(value) >= _MAX_NUMBER:
        raise ValueError("it is too large")
    return value


def _text(cell: str) -> str | None:
    return one_line(cell, MAX_CELL_CHARS) or None


def _quoted(cell: str) -> str:
    return repr(one_line(cell, MAX_CELL_CHARS))

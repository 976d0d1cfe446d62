"""Merge the journal and the positions file, so that what both list is counted once."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal

from msgspec.structs import replace

from shared.events.book import Holding
from shared.formats.numbers import exact, show_number
from shared.formats.text import join_words
from shared.formats.times import show_date
from shared.portfolio.holdings import holding_of, show_terms
from shared.portfolio.journal import Journal
from shared.portfolio.periods import Traded
from shared.portfolio.trades import Trade
from shared.trading.futures import root_of
from shared.trading.hours import new_york_date

# A row in a file that was saved this long after the journal's close may be a new position.
OUTDATED_ROW_MAX_AGE = timedelta(days=30)


class JournalIndex:
    """What the merge asks of a journal, worked out once for as long as it is unchanged."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.holdings = [leg for trade in journal.open_trades for leg in _legs(trade)]

    def traded(self, row: Holding) -> Traded | None:
        return self.journal.traded(row.ticker, row.symbol)


def merge(
    index: JournalIndex, rows: Sequence[Holding], saved_at: datetime | None
) -> tuple[list[Holding], list[str]]:
    """The holdings and the disagreements. `saved_at` is None if there is no readable file.

    The journal is right about what it has traded. A file that lists more than the journal ever
    held knows of a part that the journal does not, so there the file's quantity counts.
    """
    tickers = {row.ticker for row in rows}
    # A summary from `committee fill` names no contract, so a row of its ticker says more.
    holdings = [each for each in index.holdings if each.multiplier or each.ticker not in tickers]
    recorded: dict[object, list[int]] = {}
    for n, each in enumerate(holdings):
        for key in {_key(each), _key(replace(each, expiry=None))}:
            recorded.setdefault(key, []).append(n)
    unlisted, disagreements = dict.fromkeys(range(len(holdings))), []
    # The prices of a spread in one row say nothing about the legs that the journal lacks.
    split = {row.ticker for row in rows if row.cost_is_shared and _key(row) in recorded}
    for row in (_unpriced(r) if r.cost_is_shared and r.ticker in split else r for r in rows):
        places = recorded.get(_key(row), [])
        for n in places:
            unlisted.pop(n, None)
            holdings[n] = replace(holdings[n], file_price=row.file_price)
        rest, disagreement = _compare(row, [holdings[n] for n in places], index, saved_at)
        holdings += [replace(row, quantity=rest)] if rest else []
        disagreements += [disagreement] if disagreement else []
    missing = [
        _name(holdings[n])
        for n in unlisted
        if saved_at and (traded := index.traded(holdings[n])) and traded.last_at < saved_at
    ]
    if missing:
        names = join_words(list(dict.fromkeys(missing)), most=3)
        disagreements.append(f"Open in the journal but not in the file, and counted: {names}.")
    return holdings, disagreements


def _compare(
    row: Holding, same: Sequence[Holding], index: JournalIndex, saved_at: datetime | None
) -> tuple[Decimal, str | None]:
    """How much of a row to count beside the journal's holdings of it, and any disagreement."""
    held, traded = sum((each.quantity for each in same), Decimal(0)), index.traded((*same, row)[0])
    if held == row.quantity or not (same or traded):
        return row.quantity - held, None
    name, listed = _name(row), show_number(float(row.quantity))
    is_beyond = abs(row.quantity) > max(abs(held), traded.most if traded else 0)
    if traded and not same:
        closed = f"the journal closed it on {show_date(new_york_date(traded.last_at))}"
        if is_beyond or (saved_at and saved_at - traded.last_at > OUTDATED_ROW_MAX_AGE):
            return row.quantity, f"{name}: the file says {listed}, and {closed}. The file counts."
        return Decimal(0), f"{name}: the file still says {listed}, but {closed}. It is not counted."
    both = f"{name}: the file says {listed} and the journal {show_number(float(held))}."
    if is_beyond and row.quantity * held > 0:
        return row.quantity - held, f"{both} The file counts, as the journal never held so many."
    return Decimal(0), f"{both} The journal counts."


def _unpriced(row: Holding) -> Holding:
    return replace(row, cost=None, file_price=None, cost_is_shared=False)


def _key(holding: Holding) -> object:
    """The same for one instrument, however a row spells it."""
    if holding.asset == "future":
        return "future", root_of(holding.ticker)
    if holding.right:
        return holding.ticker, holding.right, holding.strike, holding.expiry
    return holding.symbol


def _name(holding: Holding) -> str:
    return f"{holding.ticker} {show_terms(holding)}"


def _legs(trade: Trade) -> Iterator[Holding]:
    for leg in trade.legs:
        holding = holding_of(leg.symbol, leg.quantity, leg.price, leg.multiplier)
        if trade.is_summary and not trade.is_future and leg.multiplier != 1:
            holding = replace(holding, symbol=f"{leg.symbol} options", multiplier=None)
        stop = exact(trade.stop) if trade.stop else None
        yield replace(holding, trade_id=trade.id, signal_id=trade.signal_id, stop=stop)

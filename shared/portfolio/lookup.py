"""Finds the fill or the trade that the trader names."""

from shared.core.errors import UserError
from shared.events.journal import Fill
from shared.formats.text import one_line
from shared.portfolio.journal import Journal
from shared.portfolio.symbols import instrument_of
from shared.portfolio.trades import Trade
from shared.trading.tickers import normalize_ticker


def find_fill(journal: Journal, typed: str) -> Fill:
    """By its id, or by a start of it that only one fill has."""
    name = typed.strip()
    if fill := journal.fill(name):
        return fill
    found = [fill for key, fill in journal.fills.items() if len(name) > 3 and key.startswith(name)]
    if len(found) != 1:
        raise UserError(f"{len(found) or 'no'} fills have the id '{one_line(name, 40)}'")
    return found[0]


def priced_with(journal: Journal, fill: Fill) -> list[Fill]:
    """The fill and the other legs that share its net price. Alone, such a leg has no true price."""
    if not fill.is_net_priced:
        return [fill]
    return [f for f in journal.fills.values() if f.is_net_priced and f.order == fill.order]


def find_trade(journal: Journal, typed: str) -> Trade:
    """By its id, its card's id, its ticker or the start of its id. Open trades come first."""
    name = typed.strip()
    if trade := journal.trade(name):
        return trade
    ticker = instrument_of(normalize_ticker(name)).ticker
    found = [t for t in journal.trades_of_cards(name) if t.ticker != ticker]
    held = [trade for trade in journal.open_trades if trade.ticker == ticker]
    found += held or journal.trades_of([ticker])
    found = found or [t for t in journal.trades if len(name) > 3 and t.id.startswith(name)]
    found = [trade for trade in found if trade.open] or found
    if not found:
        raise UserError(f"no trade has the id, card or ticker '{one_line(name, 40)}'")
    if len(found) > 1:
        latest = ", ".join(trade.id for trade in found[-5:])
        raise UserError(f"{len(found)} trades match: name one by its id, such as {latest}")
    return found[0]

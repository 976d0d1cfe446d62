"""Losses on the trader's own fills that an assistant's unconfirmed fills could hide.

A false close turns the trader's real sale into a new short, and a false cheap opening is matched
with it first. So the trader's closes are matched again, with the trader's own openings alone.
"""

from collections import defaultdict, deque
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from shared.events.journal import Fill
from shared.portfolio.journal import Journal
from shared.portfolio.trades import Trade


class Close(NamedTuple):
    ticker: str
    at: datetime


class _Lot(NamedTuple):
    trade_id: str
    fill: Fill
    left: Decimal  # Shares or contracts, unsigned.


def own_results(journal: Journal) -> dict[Close, tuple[str, Decimal]]:
    """The trade and profit of each of the trader's closes, in trades that an assistant touched."""
    results: dict[Close, tuple[str, Decimal]] = {}
    held = defaultdict[str, deque[_Lot]](deque)
    for trade in journal.trades_of(journal.tickers_of(journal.unconfirmed)):
        is_doubted = _is_doubted(trade, journal)
        is_long: dict[str, bool] = {}
        for fill in trade.fills:
            lots, is_buy = held[fill.symbol], fill.quantity > 0
            is_opening = is_long.setdefault(fill.symbol, is_buy) == is_buy
            if fill.kind != "trade" or fill.is_summary:
                lots.clear()  # After a split or a delivery, the quantities no longer compare.
            elif fill.id in journal.unconfirmed:
                continue
            elif lots and (lots[0].fill.quantity > 0) != is_buy:
                close = Close(trade.ticker, fill.at)
                trade_id, profit = results.get(close, (lots[0].trade_id, Decimal(0)))
                results[close] = trade_id, profit + _match(fill, lots)
            elif is_opening:
                if lots and lots[0].trade_id != trade.id:
                    lots.clear()  # The trader has started again, which bears out the close.
                if is_doubted:
                    lots.append(_Lot(trade.id, fill, abs(fill.quantity)))
    return results


def _is_doubted(trade: Trade, journal: Journal) -> bool:
    return any(fill.id in journal.unconfirmed for fill in trade.fills)


def _match(close: Fill, lots: deque[_Lot]) -> Decimal:
    """Use up the oldest lots, and return the profit after fees."""
    profit, left = Decimal(0), abs(close.quantity)
    while left and lots:
        lot = lots.popleft()
        size = min(left, lot.left)
        profit += sum(each.cash_usd * size / abs(each.quantity) for each in (lot.fill, close))
        left -= size
        if size < lot.left:
            lots.appendleft(lot._replace(left=lot.left - size))
    return round(profit, 2)

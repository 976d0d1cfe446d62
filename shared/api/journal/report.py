"""What a write to the journal did, and how the trader is told."""

from collections.abc import Sequence
from typing import NamedTuple

from shared.events.base import Event
from shared.events.journal import Fill, JournalChanged, StopMoved, TradeNoted
from shared.portfolio.brokers.hand_entries import possible_doubles
from shared.portfolio.journal import Journal
from shared.portfolio.symbols import instrument_of, show_symbol
from shared.portfolio.trades import Trade
from shared.views.journal_text import describe_trade, fill_line


class Recorded(NamedTuple):
    """What a command did."""

    added: tuple[Fill, ...]
    removed: tuple[Fill, ...]  # Including the old version of a corrected fill.
    trades: tuple[Trade, ...]  # Those that it touched, as they are now.
    unmatched: tuple[Fill, ...] = ()  # Closes that it left with no opening.
    replaced: tuple[Fill, ...] = ()  # Those from `committee fill` that no longer count.
    is_resend: bool = False  # The request was already stored, so nothing was added again.

    @property
    def lines(self) -> list[str]:
        """For the trader, in plain text."""
        done = "Already recorded" if self.is_resend else "Recorded"
        verb = "Replaces" if self.added else "Removed"
        return [
            *(f"{done} {fill_line(fill)}" for fill in self.added),
            *_cash_line(self.added),
            *(f"{verb} {fill_line(fill)}" for fill in self.removed),
            *(f"Replaces {fill_line(fill)}" for fill in self.replaced),
            *map(describe_trade, self.trades),
            *_short_sale_line(self.added, self.trades),
            *_double_line(self.added, self.trades),
            *_uncounted_line(self.added, self.trades),
            *(f"Not counted, as it has no opening: {fill_line(fill)}" for fill in self.unmatched),
        ]


def replaced_summaries(before: Journal, after: Journal) -> list[Fill]:
    """The fills from `committee fill` that counted before a change, and no longer do."""
    changed = after.tickers_changed_since(before)
    tickers = [name for name in changed if any(p.has_summary for p in before.periods_of([name]))]
    if not (summaries := [fill for fill in before.fills_of(tickers) if fill.is_summary]):
        return []
    was, now = ({f.id for t in j.trades_of(tickers) for f in t.fills} for j in (before, after))
    return [fill for fill in summaries if fill.id in was and fill.id not in now]


def report_of(events: Sequence[Event], before: Journal, after: Journal) -> Recorded:
    changed = [event for event in events if isinstance(event, JournalChanged)]
    added = {fill.id: fill for event in changed for fill in event.added}
    ids = dict.fromkeys([*(each for event in changed for each in event.removed), *added])
    removed = [fill for each in ids if before is not after and (fill := before.fill(each))]
    trades = {trade.id: trade for trade in after.trades_with(ids)}
    others = {trade.id for trade in before.trades_with(ids)} - trades.keys()
    others |= {event.trade_id for event in events if isinstance(event, TradeNoted | StopMoved)}
    trades |= {each: trade for each in sorted(others) if (trade := after.trade(each))}
    was_unmatched = set(before.unmatched)
    return Recorded(
        tuple(added.values()),
        tuple(removed),
        tuple(sorted(trades.values(), key=lambda trade: trade.opened_at)),
        tuple(fill for fill in after.unmatched if fill not in was_unmatched),
        tuple(fill for fill in replaced_summaries(before, after) if fill.id not in ids),
    )


def _cash_line(fills: Sequence[Fill]) -> list[str]:
    """The dollars make a mistyped price or quantity plain. A future costs only its margin."""
    cash = sum(fill.cash_usd for fill in fills)
    if not cash or any(fill.is_summary or instrument_of(fill.symbol).is_future for fill in fills):
        return []
    fees = "after fees" if any(fill.fees for fill in fills) else "with no fees recorded"
    return [f"You {'received' if cash > 0 else 'paid'} ${abs(cash):,.2f}, {fees}."]


def _short_sale_line(added: Sequence[Fill], trades: Sequence[Trade]) -> list[str]:
    """A sale of what is not held opens a short, but its purchase may only be missing."""
    sales = {f.id for f in added if f.quantity < 0 and f.kind == "trade" and f.effect == "unknown"}
    return [
        f"This opened a short position in {show_symbol(trade.entry[0].symbol)}. If you sold what "
        "you owned, record its purchase too, with its date."
        for trade in trades
        if trade.open and len(trade.entry) == 1 and trade.entry[0].id in sales
    ]


def _double_line(added: Sequence[Fill], trades: Sequence[Trade]) -> list[str]:
    imported = (fill for trade in trades for fill in trade.fills if fill.broker)
    entered = [fill for fill in added if not fill.broker]
    return [
        f"An imported fill resembles {fill.id}. If they are the same, remove this one."
        for fill in possible_doubles(entered, imported)
    ]


def _uncounted_line(added: Sequence[Fill], trades: Sequence[Trade]) -> list[str]:
    counted = {fill.id for trade in trades for fill in trade.fills}
    if any(fill.is_summary for fill in added) and counted.isdisjoint(fill.id for fill in added):
        return ["Not counted, as the journal has this trade's real fills."]
    return []

"""The made-up trader's journal: closed trades from the past weeks, and those open on the day."""

from contextlib import suppress
from datetime import datetime, timedelta
from itertools import cycle

from services.cli.demo.market import DemoMarket
from services.cli.demo.script import HEDGE, TRADER
from shared.api.book import mark_not_filled
from shared.api.journal import NO_CARD, move_stop, note_trade, record_fills, suggested_fills
from shared.api.requests import Caller
from shared.bus import Bus
from shared.core.errors import UserError
from shared.events.outcomes import OptionGrade, SignalGraded
from shared.market.source import NamedContract
from shared.portfolio.entries import LegEntry
from shared.trading.hours import last_close

_FEE_USD = 0.65  # For a contract.
_NOTES: tuple[tuple[str, list[str]], ...] = (
    ("Followed the plan.", ["by the book"]),
    ("", []),
    ("Chased the entry by a few minutes.", ["late entry"]),
    ("", ["by the book"]),
)
_WITHOUT_CARDS = (("FERN", 9), ("DYNA", 23), ("CRUX", 37), ("BOLT", 51))  # And days ago.


async def record_past_trades(bus: Bus, taken: list[str]) -> None:
    """Each taken card at the prices of its option grade, a few trades in shares, and a hedge."""
    for signal_id, (note, tags) in zip(taken, cycle(_NOTES), strict=False):
        for event in await bus.trail(signal_id):
            if isinstance(event, SignalGraded) and event.option:
                trade_id = await _record_graded(bus, signal_id, event.option)
                await note_trade(bus, Caller(TRADER), trade_id, note, tags)
                break
        else:
            with suppress(UserError):  # An old Take has left the book by itself.
                await mark_not_filled(bus, signal_id, TRADER)
    for ticker, days_ago in _WITHOUT_CARDS:
        at = last_close(bus.clock() - timedelta(days=days_ago))
        await _record_shares(bus, ticker, 60, at - timedelta(hours=5))
        trade_id = await _record_shares(bus, ticker, -60, at - timedelta(minutes=20))
        await note_trade(bus, Caller(TRADER), trade_id, "No card: a hunch.", ["impulse"])
    at = last_close(bus.clock()) - timedelta(hours=1)
    quotes = await DemoMarket().contract_quotes([NamedContract(HEDGE, "SPY", "stock")], at)
    leg = LegEntry(HEDGE, 1, quotes[HEDGE].contract.ask, _FEE_USD)
    [hedge] = (await record_fills(bus, Caller(TRADER), [leg], at=at, signal_id=NO_CARD)).trades
    await note_trade(bus, Caller(TRADER), hedge.id, "Cover through CPI.", ["hedge"])


async def fill_take(bus: Bus, signal_id: str, stop: float) -> None:
    """Fill the card's order at its quotes, and tighten its stop."""
    legs = [
        LegEntry(*leg, fees=round(abs(float(leg.quantity)) * _FEE_USD, 2))
        for leg in await suggested_fills(bus, signal_id)
    ]
    await record_fills(bus, Caller(TRADER), legs, signal_id=signal_id)
    await move_stop(bus, Caller(TRADER), signal_id, stop)


async def _record_graded(bus: Bus, signal_id: str, grade: OptionGrade) -> str:
    for side, at, price in ((1, grade.entered_at, grade.entry), (-1, grade.closed_at, grade.exit)):
        legs = [
            LegEntry(symbol, quantity, fees=_FEE_USD)
            for symbol, quantity in zip(grade.legs, (side, -side), strict=False)
        ]
        net_price = round(side * price, 2)
        recorded = await record_fills(
            bus, Caller(TRADER), legs, at=at, signal_id=signal_id, net_price=net_price
        )
    return recorded.trades[-1].id


async def _record_shares(bus: Bus, ticker: str, quantity: int, at: datetime) -> str:
    leg = LegEntry(ticker, quantity, (await DemoMarket().quote(ticker, "stock", at)).price)
    return (await record_fills(bus, Caller(TRADER), [leg], at=at, signal_id=NO_CARD)).trades[-1].id

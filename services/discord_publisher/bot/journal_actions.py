"""Discord's commands and forms for the journal: each calls the command API."""

from dataclasses import replace
from decimal import Decimal

from services.discord_publisher.bot.fill_form import FillForm, TypedOrder
from shared.api import journal as api
from shared.api.requests import Caller, read_trail
from shared.bus import Bus
from shared.core.errors import UserError
from shared.events.decisions import DecisionMade
from shared.formats.numbers import show_price
from shared.portfolio.cards import suggested_legs
from shared.portfolio.entries import LegEntry
from shared.portfolio.journal import Journal
from shared.portfolio.symbols import show_symbol
from shared.portfolio.trades import Trade
from shared.portfolio.typed_orders import read_legs, show_legs, with_price
from shared.portfolio.typed_values import MAX_QUANTITY, read_amount
from shared.store.journal import read_journal, read_ledger
from shared.trading.hours import new_york_date
from shared.views.card import card_view
from shared.views.journal_text import show_quantity
from shared.views.trade_lines import trade_lines

ALREADY_RECORDED = (
    "A fill from this form is already recorded, so nothing was added. "
    "For another fill, press the button again."
)


class JournalActions:
    def __init__(self, bus: Bus, caller: Caller) -> None:
        self._bus, self._caller = bus, caller

    async def record(
        self, sign: int, leg: LegEntry, at: str | None, signal_id: str | None
    ) -> list[str]:
        leg = leg._replace(quantity=sign * read_amount(leg.quantity, "the quantity", MAX_QUANTITY))
        done = await api.record_fills(self._bus, self._caller, [leg], at=at, signal_id=signal_id)
        return done.lines

    async def trades(self, trade: str | None) -> list[str]:
        journal = await read_journal(self._bus)
        return trade_lines(journal, api.find_trade(journal, trade) if trade else None)

    async def correct(self, fill_id: str, **changes: str | None) -> list[str]:
        return (await api.correct_fill(self._bus, self._caller, fill_id, **changes)).lines

    async def remove(self, fill_ids: str) -> list[str]:
        ids = fill_ids.replace(",", " ").split() or [fill_ids]
        return (await api.remove_fills(self._bus, self._caller, ids)).lines

    async def move_stop(self, trade: str, stop: str | None, target: str | None) -> list[str]:
        done = await api.move_stop(self._bus, self._caller, trade, stop, target)
        return trade_lines(await read_journal(self._bus), done.trades[0])[:1]

    async def form(self, verb: str, subject: str) -> FillForm:
        """The form behind a button, filled in from the Take or from what the trade holds."""
        journal = await read_journal(self._bus)
        if verb == "fill":
            return await self._entry_form(journal, subject)
        trade = _open_trade(journal, subject)
        legs, count = show_legs({leg.symbol: -leg.quantity for leg in trade.legs})
        order = TypedOrder(legs, show_quantity(count))
        return FillForm(verb, subject, journal.length, order, f"Record your {trade.ticker} exit")

    async def submit(self, form: FillForm) -> list[str]:
        caller = replace(self._caller, request_id=f"discord_{form.custom_id}")
        ledger, now = await read_ledger(self._bus), self._bus.clock()
        if caller.request_id in ledger.requests:
            return [ALREADY_RECORDED]
        order, today, signal_id = form.order, new_york_date(now), form.subject
        legs, net = with_price(read_legs(order.legs, order.size, today), order.price, today)
        if form.verb == "exit":
            trade = _open_trade(ledger.journal(now), form.subject)
            legs = [_checked_exit(trade, leg) for leg in legs]
            signal_id = trade.signal_id or api.NO_CARD
        done = await api.record_fills(
            self._bus,
            caller,
            legs,
            at=order.at,
            signal_id=signal_id,
            net_price=net,
            fees=order.fees or None,
        )
        return done.lines

    async def _entry_form(self, journal: Journal, signal_id: str) -> FillForm:
        trail = await read_trail(self._bus, signal_id)
        take, suggested = card_view(trail).final, suggested_legs(trail)
        if not (suggested and isinstance(take, DecisionMade)):
            raise UserError("that card was not taken: use /buy or /sell")
        legs, count = show_legs({leg.symbol: leg.quantity for leg in suggested})
        first = suggested[0]
        quoted = take.structure.limit_price if take.structure else first.price
        price = show_price(float(quoted)) if quoted else ""
        if take.structure and take.structure.short:
            price += " debit" if take.structure.debit > 0 else " credit"
        fills = [fill for fill in journal.fills.values() if fill.signal_id == signal_id]
        count -= sum(
            abs(fill.quantity)
            for fill in fills
            if fill.symbol == first.symbol and fill.quantity * first.quantity > 0
        )
        ticker = take.card.signal.ticker
        title = f"Another {ticker} fill: you have some" if fills else f"Record your {ticker} fill"
        order = TypedOrder(legs, show_quantity(count) if count > 0 else "", price)
        return FillForm("fill", signal_id, journal.length, order, title)


def _open_trade(journal: Journal, trade_id: str) -> Trade:
    if not (trade := api.find_trade(journal, trade_id)).open:
        raise UserError(f"trade {trade.id} is already closed")
    if trade.is_summary:
        raise UserError("this trade is from `committee fill`: record its exit there, with --exit")
    return trade


def _checked_exit(trade: Trade, leg: LegEntry) -> LegEntry:
    """Closing more than is held would open the opposite trade. Other legs are a roll's."""
    held = next((each for each in trade.legs if each.symbol == leg.symbol), None)
    if held is None:
        return leg
    if not 0 < -Decimal(leg.quantity) / held.quantity <= 1:
        holding = f"{show_quantity(held.quantity, '+')} {show_symbol(held.symbol)}"
        raise UserError(f"the trade holds {holding}, and an exit can only reduce that")
    return leg._replace(multiplier=held.multiplier)

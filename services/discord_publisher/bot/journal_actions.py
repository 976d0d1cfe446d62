"""Discord's commands and forms for the journal: each calls the command API."""

from dataclasses import replace

from services.discord_publisher.bot.fill_form import FillForm, TypedOrder
from shared.api import journal as api
from shared.api.book import mark_not_filled
from shared.api.requests import Caller, read_trail
from shared.bus import Bus
from shared.core.errors import UserError
from shared.events.decisions import DecisionMade
from shared.portfolio.cards import suggested_legs
from shared.portfolio.entries import LegEntry
from shared.portfolio.journal import Journal
from shared.portfolio.position_changes import closing_fills
from shared.portfolio.typed_orders import read_legs, show_legs, with_price
from shared.portfolio.typed_values import MAX_QUANTITY, read_amount
from shared.store.journal import read_journal
from shared.trading.hours import new_york_date
from shared.views.card import card_view, suggested_price
from shared.views.journal_text import show_quantity
from shared.views.trade_lines import trade_lines

# Also true of a first submission, which another replica may have stored a moment before.
RECORDS_ONCE = "A form records only once, and this is what it recorded:"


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

    async def unfilled(self, signal_id: str) -> list[str]:
        return [await mark_not_filled(self._bus, signal_id.strip(), self._caller.by)]

    async def form(self, verb: str, subject: str) -> FillForm:
        """The form behind a button, filled in from the Take or from what the trade holds."""
        journal = await read_journal(self._bus)
        if verb == "fill":
            return await self._entry_form(journal, subject)
        if not (trade := api.find_trade(journal, subject)).open:
            raise UserError(f"trade {trade.id} is already closed")
        # Refused now if one price cannot close it, and not after typing.
        closing_fills(trade, "", (self._bus.clock(), True), 0, None, None)
        legs, count = show_legs({leg.symbol: -leg.quantity for leg in trade.legs})
        order = TypedOrder(legs, show_quantity(count))
        return FillForm(verb, subject, journal.length, order, f"Record your {trade.ticker} exit")

    async def submit(self, form: FillForm) -> list[str]:
        caller = replace(self._caller, request_id=f"discord_{form.custom_id}")
        order, today = form.order, new_york_date(self._bus.clock())
        fees, at = order.fees or None, order.at or None
        if form.verb == "exit":
            done = await api.close_trade(
                self._bus, caller, form.subject, order.price, order.size, fees=fees, at=at
            )
        else:
            legs, net = with_price(read_legs(order.legs, order.size), order.price, today)
            done = await api.record_fills(
                self._bus, caller, legs, at=at, signal_id=form.subject, net_price=net, fees=fees
            )
        return [RECORDS_ONCE, *done.lines] if done.is_resend else done.lines

    async def _entry_form(self, journal: Journal, signal_id: str) -> FillForm:
        trail = await read_trail(self._bus, signal_id)
        card, suggested = card_view(trail), suggested_legs(trail)
        if not (suggested and isinstance(take := card.final, DecisionMade)):
            raise UserError("that card was not taken: use /buy or /sell")
        legs, count = show_legs({leg.symbol: leg.quantity for leg in suggested})
        first = suggested[0]
        price = " ".join(suggested_price(card, first.price)).strip()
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

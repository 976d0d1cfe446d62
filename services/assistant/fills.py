"""Recording, correcting and removing fills for an assistant.

A fill moves the loss limits and what the monitor watches, yet it has no card whose token could
approve it. So an assistant may change only what it wrote itself, may not ease a loss limit, and
the trader is told each time.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Decimal
from hashlib import sha256
from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict

from services.assistant.decide import TRADER
from services.assistant.queries.base import Payload, reply
from services.assistant.replies import Reply, failure
from shared.api import journal as api
from shared.api.requests import Caller
from shared.bus import Bus
from shared.config.rules import RiskRules
from shared.core.errors import UserError
from shared.events.base import Event
from shared.events.journal import Fill, JournalChanged
from shared.events.notices import NoticeRequested
from shared.portfolio.entries import LegEntry, order_fills
from shared.portfolio.journal import Journal
from shared.portfolio.limits import check_limits, realised_in
from shared.portfolio.lookup import priced_with
from shared.portfolio.typed_orders import with_price
from shared.portfolio.typed_values import read_fill_time
from shared.store.journal import read_journal, read_ledger, read_requests
from shared.trading.hours import new_york_date

Number = int | float | str
OrderId = Annotated[
    str,
    Meta(
        min_length=1,
        max_length=100,
        description="The broker's id for this execution, or else a new UUID. Send the same one "
        "when you retry: it is recorded once.",
    ),
]

_RETRY_WINDOW = timedelta(minutes=10)


class Leg(Payload, frozen=True):
    symbol: Annotated[
        str,
        Meta(
            description="A ticker for shares, or an OCC symbol for an option.",
            examples=["AAPL", "AAPL280121C00250000"],
        ),
    ]
    quantity: Annotated[Number, Meta(description="Shares or contracts. Negative for a sale.")]
    price: Annotated[Number | None, Meta(description="Dollars a share: 2.50, not 250.")] = None


class NewFill(Payload, frozen=True):
    legs: tuple[Leg, ...]
    price: Annotated[
        Number | None,
        Meta(
            description="The net price of one spread, in dollars a share, if the legs have none.",
            examples=["0.90 credit", "2.10 debit"],
        ),
    ] = None
    fees: Annotated[Number | None, Meta(description="Dollars, for the whole order.")] = None
    at: Annotated[
        str | None, Meta(description="New York time. Default: now.", examples=["2027-03-10 14:05"])
    ] = None
    signal_id: Annotated[
        str | None,
        Meta(description="The card that it followed, or `none`. Default: a matching Take."),
    ] = None
    order_id: OrderId | None = None


class Removal(Payload, frozen=True):
    fill_id: str


class Correction(Removal, frozen=True):
    symbol: str | None = None
    quantity: Number | None = None
    price: Number | None = None
    fees: Number | None = None
    at: str | None = None
    signal_id: str | None = None


async def change_journal(
    bus: Bus, request_id: str, asked: NewFill | Removal, risk: RiskRules
) -> tuple[list[Event], Reply]:
    """The journal stores a request once, so a step that runs again changes nothing more."""

    def check(before: Journal, after: Journal) -> None:
        _keep_limits(risk, bus.clock(), before, after)
        if isinstance(asked, NewFill) and not asked.order_id:
            _refuse_repeat(before, after)

    if isinstance(asked, NewFill) and asked.order_id:
        request_id = f"order-{sha256(asked.order_id.encode()).hexdigest()[:32]}"
    caller = Caller(TRADER, request_id=request_id, check_change=check)
    try:
        if isinstance(asked, NewFill):
            done = await _record(bus, caller, asked)
        elif not await _may_change(bus, request_id, asked.fill_id):
            cause = "Nothing was changed: the trader entered, imported or corrected that fill."
            return [], failure("DOCTRINE_REJECT", cause, "Ask the trader to change it")
        elif isinstance(asked, Correction):
            done = await api.correct_fill(bus, caller, **asdict(asked))
        else:
            done = await api.remove_fills(bus, caller, [asked.fill_id])
    except UserError as error:
        return [], failure("DOCTRINE_REJECT", f"Nothing was changed: {error}.", "READ:TRADES")
    lines = done.lines or ["This change is already in the journal."]
    title = "Your assistant changed the journal"
    notice = NoticeRequested(at=bus.clock(), topic="journal", title=title, text="\n".join(lines))
    return [notice], reply(lines, (), "READ:TRADES")


async def was_stored(bus: Bus, request_id: str) -> bool:
    return (await read_ledger(bus)).has_request(request_id)


def _keep_limits(risk: RiskRules, now: datetime, before: Journal, after: Journal) -> None:
    """Open risk is left out, since recording an exit is the ordinary way to lower it."""
    realised = (realised_in(each, new_york_date(now)) for each in (before, after))
    was, will_be = (check_limits(each, None, risk, now) for each in realised)
    for old, new in zip(was, will_be, strict=True):
        is_lifted = old.status == "passed" and new.status != "passed"
        if is_lifted or (new.used or 0) < (old.used or 0):
            raise UserError(f"only the trader may record what eases a loss limit ({old.text})")


async def _record(bus: Bus, caller: Caller, asked: NewFill) -> api.Recorded:
    typed = [LegEntry(leg.symbol, leg.quantity, leg.price) for leg in asked.legs]
    legs, net = with_price(typed, asked.price, new_york_date(bus.clock()))
    done = await api.record_fills(
        bus, caller, legs, at=asked.at, signal_id=asked.signal_id, net_price=net, fees=asked.fees
    )
    if done.is_resend and asked.order_id:
        sent = order_fills(legs, "", *read_fill_time(asked.at, bus.clock()), net, asked.fees)
        if _terms(sent) != _terms(done.added):
            raise UserError("that order_id was used for a different fill: give this one its own")
        journal = await read_journal(bus)
        if not done.trades and not any(journal.fill(fill.id) for fill in done.added):
            raise UserError("the fill with that order_id was removed or replaced since")
    return done


def _terms(fills: Iterable[Fill]) -> set[tuple[str, Decimal, Decimal]]:
    return {(fill.symbol, fill.quantity, fill.price) for fill in fills}


def _refuse_repeat(before: Journal, after: Journal) -> None:
    """With no order id, a retry cannot be told from a second order."""
    tickers = after.tickers_changed_since(before)
    old = {fill.id: fill for fill in before.fills_of(tickers)}
    new = [fill for fill in after.fills_of(tickers) if fill.id not in old]
    near = (fill for fill in old.values() if abs(fill.at - new[0].at) <= _RETRY_WINDOW)
    if _terms(new) <= _terms(near):
        raise UserError("the journal has this fill. If it is a second order, give it an order_id")


async def _may_change(bus: Bus, request_id: str, typed_id: str) -> bool:
    """Whether an assistant wrote every version of the fill, and of those that change with it."""
    journal, requests = await read_journal(bus), await read_requests(bus)
    if request_id in requests:
        return True
    ids = {leg.id for leg in priced_with(journal, api.find_fill(journal, typed_id))}
    writers = {
        event.by.surface
        for event in requests.values()
        if isinstance(event, JournalChanged) and any(each.id in ids for each in event.added)
    }
    return writers == {TRADER.surface}

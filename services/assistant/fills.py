"""Recording, correcting and removing fills for an assistant.

A fill moves the loss limits and what the monitor watches, yet it has no card whose token could
approve it. So an assistant may change only what it wrote itself, may not lift a loss limit, and
the trader is told each time.
"""

from datetime import datetime
from functools import partial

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
from shared.events.journal import JournalChanged
from shared.events.notices import NoticeRequested
from shared.portfolio.entries import LegEntry
from shared.portfolio.journal import Journal
from shared.portfolio.limits import check_limits, realised_in
from shared.portfolio.lookup import priced_with
from shared.portfolio.typed_orders import with_price
from shared.store.journal import read_ledger
from shared.trading.hours import new_york_date

Number = int | float | str


class Leg(Payload, frozen=True):
    symbol: str
    quantity: Number
    price: Number | None = None


class NewFill(Payload, frozen=True):
    legs: tuple[Leg, ...]
    price: Number | None = None
    fees: Number | None = None
    at: str | None = None
    signal_id: str | None = None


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
    check = partial(_keep_limits, risk, bus.clock())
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
    return request_id in (await read_ledger(bus)).requests


def _keep_limits(risk: RiskRules, now: datetime, before: Journal, after: Journal) -> None:
    """Open risk is left out, since recording an exit is the ordinary way to lower it."""
    was, will_be = (check_limits(realised_in(each), None, risk, now) for each in (before, after))
    for old, new in zip(was, will_be, strict=True):
        if old.status == "passed" and new.status != "passed":
            raise UserError(f"only the trader may record what lifts a loss limit ({old.text})")


async def _record(bus: Bus, caller: Caller, asked: NewFill) -> api.Recorded:
    typed = [LegEntry(leg.symbol, leg.quantity, leg.price) for leg in asked.legs]
    legs, net = with_price(typed, asked.price, new_york_date(bus.clock()))
    return await api.record_fills(
        bus, caller, legs, at=asked.at, signal_id=asked.signal_id, net_price=net, fees=asked.fees
    )


async def _may_change(bus: Bus, request_id: str, typed_id: str) -> bool:
    """Whether an assistant wrote every version of the fill, and of those that change with it."""
    ledger = await read_ledger(bus)
    if request_id in ledger.requests:
        return True
    journal = ledger.journal(bus.clock())
    ids = {leg.id for leg in priced_with(journal, api.find_fill(journal, typed_id))}
    writers = {
        event.by.surface
        for event in ledger.requests.values()
        if isinstance(event, JournalChanged) and any(each.id in ids for each in event.added)
    }
    return writers == {TRADER.surface}

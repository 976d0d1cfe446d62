"""Set a trade's note, tags, stop or target."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from shared.api.journal.report import Recorded
from shared.api.journal.writes import (
    write,
)
from shared.api.requests import Caller, read_field, read_lines
from shared.bus import Bus
from shared.core.errors import UserError
from shared.events.base import Event
from shared.events.journal import (
    StopMoved,
    TradeNoted,
)
from shared.formats.numbers import show_price
from shared.portfolio.ledger import Ledger
from shared.portfolio.lookup import find_trade
from shared.portfolio.trades import Trade
from shared.portfolio.typed_values import (
    MAX_PRICE,
    Typed,
    read_amount,
)

MAX_NOTE, MAX_TAG, MAX_TAGS = 2000, 40, 20


async def note_trade(
    bus: Bus,
    caller: Caller,
    trade_id: str,
    note: str | None = None,
    tags: Sequence[str] | None = None,
) -> Recorded:
    """Replace the note, the tags or both. None keeps one, and an empty one clears it."""
    if note is not None:
        note = read_lines(note, "the note", MAX_NOTE)
    if tags is not None:
        typed = (part for each in tags for part in re.split("[,;]", each))
        names = (read_field(tag.strip(" #"), "a tag", MAX_TAG).lower() for tag in typed)
        if len(tags := tuple(dict.fromkeys(filter(None, names)))) > MAX_TAGS:
            raise UserError(f"a trade can have up to {MAX_TAGS} tags")
    if note is None and tags is None:
        raise UserError("give a note or tags")

    def change(ledger: Ledger) -> list[Event]:
        trade = find_trade(ledger.journal(bus.clock()), trade_id)
        event = TradeNoted(
            at=bus.clock(), by=caller.by, request_id=caller.request_id, trade_id=trade.id, note=note
        )
        return [replace(event, tags=tags)]

    return await write(bus, caller, change)


async def move_stop(
    bus: Bus, caller: Caller, trade_id: str, stop: Typed | None, target: Typed | None = None
) -> Recorded:
    """Set an open trade's stop, target or both, as prices of the underlying."""
    levels = {
        name: float(read_amount(typed, f"the {name}", MAX_PRICE))
        for name, typed in (("stop", stop), ("target", target))
        if typed is not None
    }
    if not levels or not all(levels.values()):
        raise UserError("give a stop or a target above 0, as a price of the underlying")

    def change(ledger: Ledger) -> list[Event]:
        if not (trade := find_trade(ledger.journal(bus.clock()), trade_id)).open:
            raise UserError(f"trade {trade.id} is closed")
        for name, price in levels.items():
            if _is_like_a_premium(trade, price):
                raise UserError(
                    f"{show_price(price)} looks like the option's price: give the {name} as a "
                    f"price of {trade.ticker}"
                )
        event = StopMoved(
            at=bus.clock(), by=caller.by, request_id=caller.request_id, trade_id=trade.id
        )
        return [replace(event, **levels)]

    return await write(bus, caller, change)


def _is_like_a_premium(trade: Trade, price: float) -> bool:
    """Far below every strike, and near what was paid. The underlying would never reach it."""
    strikes = [leg.contract.strike if leg.contract else 0 for leg in trade.legs]
    return price < min(strikes) / 10 and price <= 5 * max(abs(leg.price) for leg in trade.legs)

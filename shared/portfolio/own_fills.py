"""Checks the limits on the trader's own fills too, since an assistant's may be false."""

from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from shared.events.base import Requester
from shared.events.book import Holding, MergedBook
from shared.events.journal import JournalChanged
from shared.events.limits import Limit
from shared.portfolio.journal import Journal
from shared.portfolio.ledger import Ledger
from shared.portfolio.open_risk import OpenRisk, open_risk

_NOBODY = Requester(surface="cli", user_id="")  # For a change that is never stored.


class OwnFills(NamedTuple):
    journal: Journal  # Without the fills that the trader has not confirmed.
    # Each symbol and whether it was bought, where the trader closed what only an assistant opened.
    # In `journal` such a close looks like an opening.
    closes: set[tuple[str, bool]]


def own_fills(ledger: Ledger, now: datetime) -> OwnFills:
    whole, own = ledger.journal(now), ledger.copy()
    removed = tuple(sorted(whole.unconfirmed))
    own.apply([JournalChanged(at=now, by=_NOBODY, removed=removed)])
    sides, opened = set(), set()
    for trade in whole.trades_of(whole.tickers_of(removed)):
        sides |= {(f.symbol, f.quantity > 0) for f in trade.fills if f.id not in whole.unconfirmed}
        opened |= {
            (f.symbol, f.quantity > 0) for f in trade.openings if f.id not in whole.unconfirmed
        }
    return OwnFills(own.journal(now), sides - opened)


def larger_risk(risk: OpenRisk, own_book: MergedBook, own: OwnFills) -> OpenRisk:
    """An assistant's exit or hedge lowers open risk only once the trader confirms it."""

    def is_doubtful(each: Holding) -> bool:
        return bool(each.trade_id) and (each.symbol, each.quantity > 0) in own.closes

    held = tuple(each for each in own_book.holdings if not is_doubtful(each))
    alone = open_risk(replace(own_book, holdings=held))
    doubtful = [each.ticker for each in own_book.holdings if is_doubtful(each)]
    return OpenRisk(
        max(risk.usd, alone.usd),
        list(dict.fromkeys(risk.unlimited + alone.unlimited)),
        list(dict.fromkeys(risk.unknown + alone.unknown + doubtful)),
        risk.without_stop,
        needs_confirming=alone.usd > risk.usd or bool({*alone.unlimited} - {*risk.unlimited}),
    )


def with_doubt(limit: Limit, alone: Limit | None) -> Limit:
    """Unknown, if the trader's own fills would pass it. Either reading may be the true one."""
    if limit.status != "ok" or not alone or alone.status != "passed":
        return limit
    text = f"{limit.text}, but without your assistant's unconfirmed fills {alone.text}"
    return replace(limit, status="unknown", text=text)

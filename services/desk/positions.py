"""What the pages show of open positions: the book, grouped by trade, and the monitor's notices."""

from collections import defaultdict
from datetime import timedelta
from typing import NamedTuple

from services.desk.request_context import Site
from shared.api.limits import read_limits
from shared.api.trade_notices import recent_trade_notices
from shared.bus import Bus
from shared.events.book import MergedBook
from shared.events.limits import Limit
from shared.events.notices import NoticeRequested
from shared.portfolio.valuation import Valuation, ValuedLeg
from shared.portfolio.worst_case import WorstCase, worst_case
from shared.store.journal import read_journal

_NOTICES_READ, _NOTICES_SHOWN = 100, 4
_NOTICES_LAST = timedelta(days=4)  # Over a long weekend.
_SIGHT = ("blind", "sighted")


class Position(NamedTuple):
    legs: list[ValuedLeg]

    @property
    def profit_usd(self) -> float | None:
        """Unrealised. Unknown unless every leg's is known."""
        profits = [leg.profit_usd for leg in self.legs]
        return None if None in profits else sum(filter(None, profits))

    @property
    def worst(self) -> WorstCase:
        return worst_case(leg.holding for leg in self.legs)


class ShownBook(NamedTuple):
    merged: MergedBook
    valuation: Valuation | None  # None until prices arrive.
    trades: dict[str, Position]  # By trade id.
    in_file: list[Position]  # Those that only the positions file has.
    limits: tuple[Limit, ...]


async def read_book(site: Site) -> ShownBook:
    book = await site.dependencies.merged_book()
    valuation = site.valuer.latest(book)
    trades: dict[str, Position] = defaultdict(lambda: Position([]))
    in_file: dict[str, Position] = defaultdict(lambda: Position([]))
    for leg in valuation.legs if valuation else map(ValuedLeg, book.holdings):
        if leg.holding.trade_id:
            trades[leg.holding.trade_id].legs.append(leg)
        elif leg.holding.source == "file":
            in_file[leg.holding.ticker].legs.append(leg)
    limits = await read_limits(site.bus, book, site.rules.risk)
    return ShownBook(book, valuation, dict(trades), list(in_file.values()), limits)


async def current_notices(bus: Bus) -> list[NoticeRequested]:
    """Recent notices about trades that are not closed, urgent ones first, after any blindness."""
    notices, since = await recent_trade_notices(bus, _NOTICES_READ), bus.clock() - _NOTICES_LAST
    journal = await read_journal(bus)
    closed = {t.id for n in notices if (t := journal.by_id.get(_about(n) or "")) and not t.open}
    sight = next((each for each in notices if each.trade and each.trade.kind in _SIGHT), None)
    blind = [sight] if sight and sight.trade and sight.trade.kind == "blind" else []
    recent = [n for n in notices if n.at > since and _about(n) and _about(n) not in closed]
    return blind + sorted(recent, key=lambda each: not each.ping)[:_NOTICES_SHOWN]


def _about(notice: NoticeRequested) -> str | None:
    return notice.trade.trade_id if notice.trade else None

"""Reads the scorecard: the graded signals, with the journal's real trades.

Each of the two parts is saved in the data folder, and is scored again once its inputs change.
"""

from datetime import datetime
from pathlib import Path
from weakref import WeakKeyDictionary

import msgspec
from msgspec.structs import replace

from shared.bus import Bus
from shared.portfolio.journal import Journal
from shared.store import journal_snapshot, queries
from shared.store.journal import read_journal
from shared.store.projection import Projection
from shared.store.read_models import ReadModels
from shared.store.saved_results import saved_result
from shared.views.real_dollars import score_real_trades
from shared.views.real_trades import NO_TRADES, PlanExit, RealTrades, real_trades_in
from shared.views.scorecard import Fills, RealDollars, Scorecard

_latest: WeakKeyDictionary[Bus, RealTrades] = WeakKeyDictionary()


async def read_scorecard(
    bus: Bus, since: datetime | None = None, read_models: ReadModels | None = None
) -> Scorecard:
    """Of the signals that reached the gates, and the trades that opened, at `since` or later."""
    journal = await read_journal(bus)
    return await (read_models or ReadModels(bus)).read(_scorecard, bus, journal, since)


def _scorecard(store: Projection, bus: Bus, journal: Journal, since: datetime | None) -> Scorecard:
    def path(part: str) -> Path | None:
        name, archive = f".scorecard.{part}{'.period' if since else ''}", bus.archive_reader
        return archive.folder.with_name(name) if archive.has_folder else None

    def trades() -> RealTrades:
        _latest[bus] = found = real_trades_in(journal, _latest.get(bus, NO_TRADES))
        return found

    def score_trades() -> tuple[Fills, RealDollars]:
        decode = msgspec.json.Decoder(PlanExit).decode
        return score_real_trades(trades().trades, {id_: decode(plan) for id_, plan in plans}, since)

    version = queries.scorecard_version(store, since)
    card = saved_result(
        path("signals"), version, Scorecard, lambda: queries.scorecard(store, since)
    )
    plans = queries.plan_exits(store, journal.signal_ids)
    # `since` moves with the clock, but the period changes only when a trade drops out of it.
    earlier = sum(each.opened.at < since for each in trades().trades) if since else 0
    key = version.build, _version_of(journal), plans, earlier
    fills, dollars = saved_result(path("trades"), key, tuple[Fills, RealDollars], score_trades)
    return replace(card, since=since, fills=fills, real_dollars=dollars)


def _version_of(journal: Journal) -> object:
    """Options lapse with no event. The totals tell apart folds made before and after a loss."""
    lapsed = sum(len(trade.lapsed) for trade in journal.open_or_lapsed)
    return journal_snapshot.VERSION, journal.length, lapsed, journal.trade_count, journal.profit_usd

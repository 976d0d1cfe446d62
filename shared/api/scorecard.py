"""Reads the scorecard: the graded signals, with the journal's real trades."""

from datetime import datetime
from weakref import WeakKeyDictionary

from shared.bus import Bus
from shared.store import queries
from shared.store.journal import read_journal
from shared.store.read_models import ReadModels
from shared.views.real_trades import NO_TRADES, RealTrades, real_trades_in
from shared.views.scorecard import Scorecard

_latest: WeakKeyDictionary[Bus, RealTrades] = WeakKeyDictionary()


async def read_real_trades(bus: Bus) -> RealTrades:
    _latest[bus] = real_trades_in(await read_journal(bus), _latest.get(bus, NO_TRADES))
    return _latest[bus]


async def read_scorecard(bus: Bus, since: datetime | None = None) -> Scorecard:
    return await ReadModels(bus).read(queries.scorecard, since, await read_real_trades(bus))

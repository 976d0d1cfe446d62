"""Reads the scorecard: the graded signals, with the journal's real trades."""

from datetime import datetime

from shared.api.journal_cache import once_per_journal
from shared.bus import Bus
from shared.store import queries
from shared.store.journal import read_journal
from shared.store.read_models import ReadModels
from shared.views.real_trades import RealTrades, real_trades_in
from shared.views.scorecard import Scorecard

_real_trades_in = once_per_journal(real_trades_in)


async def read_real_trades(bus: Bus) -> RealTrades:
    return _real_trades_in(await read_journal(bus))


async def read_scorecard(bus: Bus, since: datetime | None = None) -> Scorecard:
    return await ReadModels(bus).read(queries.scorecard, since, await read_real_trades(bus))

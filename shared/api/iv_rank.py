"""Read a ticker's IV rank from the desk's record."""

from datetime import datetime

from shared.bus import Bus
from shared.events.lookups import volatility_trail
from shared.events.options import IvRank
from shared.views.iv_rank import MOST_DAYS, iv_rank


async def read_iv_rank(bus: Bus, ticker: str, now: datetime) -> IvRank:
    trail = await bus.trail(volatility_trail(ticker), last=MOST_DAYS)
    if len(trail) == MOST_DAYS and trail[-1].at > now:  # A past time's year begins earlier.
        trail = await bus.trail(volatility_trail(ticker))
    return iv_rank(trail, now)

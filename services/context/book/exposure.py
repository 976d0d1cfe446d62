"""The positions file's figures in a stored context, which logs and snapshots show."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from functools import cache

from shared.events.contexts import ExpiryCluster, Exposure, Position
from shared.market.sectors import UNKNOWN, share_a_sector
from shared.portfolio.row_types import value_usd

CLUSTER_SIZE = 2


def measure_exposure(positions: Sequence[Position], ticker: str, sector: str) -> Exposure:
    held = [position for position in positions if not position.expired]
    values = [usd for position in held if (usd := value_usd(position)) is not None]
    total = sum(values)
    known = sector != UNKNOWN
    related_sectors = {
        each for each in {position.sector for position in held} if share_a_sector(sector, each)
    }
    same_sector = [
        each for each in held if each.sector in related_sectors or (known and each.ticker == ticker)
    ]
    sector_usd = sum(value_usd(each) or 0.0 for each in same_sector)
    return Exposure(
        open_count=len(held),
        total_usd=round(total, 2),
        unpriced_count=len(held) - len(values),
        same_ticker=tuple(each for each in held if each.ticker == ticker),
        same_sector=tuple(same_sector),
        sector_pct=round(100 * sector_usd / total, 1) if known and total else None,
        expiry_clusters=find_clusters((each.ticker, each.expires_on) for each in held),
    )


def find_clusters(expiries: Iterable[tuple[str, date | None]]) -> tuple[ExpiryCluster, ...]:
    weeks: dict[date, list[str]] = defaultdict(list)
    monday_of = cache(lambda day: day - timedelta(days=day.weekday()))
    for ticker, day in expiries:
        if day:
            weeks[monday_of(day)].append(ticker)
    return tuple(
        ExpiryCluster(week_of=monday, tickers=tuple(tickers))
        for monday, tickers in sorted(weeks.items())
        if len(tickers) >= CLUSTER_SIZE
    )

"""Lists what the monitor has told the trader about open trades."""

from collections.abc import Iterable, Mapping

from shared.bus import Bus
from shared.events.base import Event
from shared.events.notices import TRADE_NOTICES_TRAIL, NoticeRequested, trade_notices_trail


async def recent_trade_notices(bus: Bus, last: int = 20) -> list[NoticeRequested]:
    """Newest first."""
    return _newest_first(await bus.trail(TRADE_NOTICES_TRAIL, last=last))


async def notices_by_trade(
    bus: Bus, signal_ids: Mapping[str, str | None]
) -> dict[str, list[NoticeRequested]]:
    """Each trade's notices, newest first, with those about its Take from before the first fill.

    `signal_ids` maps each trade's id to its card's, or to None.
    """
    names = {
        trade_id: {trade_notices_trail(each) for each in (trade_id, signal_id) if each}
        for trade_id, signal_id in signal_ids.items()
    }
    trails = await bus.trails({name for each in names.values() for name in each})
    return {
        trade_id: _newest_first(event for name in each for event in trails[name].events)
        for trade_id, each in names.items()
    }


def _newest_first(events: Iterable[Event]) -> list[NoticeRequested]:
    notices = [event for event in events if isinstance(event, NoticeRequested)]
    return sorted(notices, key=lambda notice: notice.at)[::-1]

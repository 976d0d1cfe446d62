"""Deduplicate notices to the trader, across intents and replicas."""

from datetime import timedelta

from shared.bus import Transaction
from shared.events.notices import NoticeRequested

_RECENT_NOTICES = 10


async def unless_recent(
    transaction: Transaction, notice: NoticeRequested, within: timedelta
) -> list[NoticeRequested]:
    """The notice, unless one with its title was sent `within` that time."""
    # Archived notices are too old to matter.
    trails = await transaction.trails([notice.subject], _RECENT_NOTICES, archived=False)
    is_repeat = any(
        isinstance(earlier, NoticeRequested)
        and earlier.title == notice.title
        and notice.at - earlier.at < within
        for earlier in trails[notice.subject]
    )
    return [] if is_repeat else [notice]

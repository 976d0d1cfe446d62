"""Telling the trader of a trouble once, however many intents and replicas meet it."""

from datetime import timedelta

from shared.bus import Transaction
from shared.events.notices import NoticeRequested

_RECENT_NOTICES = 10


async def unless_told(
    transaction: Transaction, notice: NoticeRequested, within: timedelta
) -> list[NoticeRequested]:
    """The notice, or nothing if one of its title is that recent. The archive has none such."""
    trails = await transaction.trails([notice.subject], _RECENT_NOTICES, archived=False)
    is_told = any(
        isinstance(earlier, NoticeRequested)
        and earlier.title == notice.title
        and notice.at - earlier.at < within
        for earlier in trails[notice.subject]
    )
    return [] if is_told else [notice]

"""Turns findings into notices, each sent once."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from services.monitor.followed import Finding, Followed, Found, Profit
from shared.events.base import Event
from shared.events.notices import NoticeRequested, TradeNotice, trade_notices_trail
from shared.formats.text import counted, whole_lines
from shared.portfolio.holdings import show_holding

MAX_SEPARATE_TRADES = 5  # With more at one look, as after an import, the rest is one digest.
MAX_LEGS = 6
MAX_DIGEST_CHARACTERS = 1800


def trails_of(trade: Followed) -> list[str]:
    """Its own notices, and those about its Take from before the first fill."""
    return [trade_notices_trail(each) for each in (trade.id, trade.signal_id) if each]


def untold(found: Found, trails: Mapping[str, Sequence[Event]]) -> Found:
    told = {
        (name, each.trade.key)
        for name, trail in trails.items()
        for each in trail
        if isinstance(each, NoticeRequested) and each.trade
    }
    new = Found()
    for trade, finding in found:
        keys = [(name, finding.key) for name in trails_of(trade)]
        if told.isdisjoint(keys):
            told.add(keys[0])
            new.append((trade, finding))
    return new


def notice_of(trade: Followed, finding: Finding, profit: Profit, now: datetime) -> NoticeRequested:
    legs = "; ".join(map(show_holding, trade.legs[:MAX_LEGS]))
    more = "; and more" if len(trade.legs) > MAX_LEGS else ""
    held = f"\n{'On the card' if trade.is_unfilled else 'Held'}: {legs}{more}." if legs else ""
    return NoticeRequested(
        at=now,
        topic="trade",
        title=f"{trade.name} {finding.headline}",
        text=f"{finding.text}{held}\n{profit.text}",
        signal_id=trade.signal_id,
        reply_to=trade.message_id,
        ping=finding.is_urgent,
        trade=TradeNotice(
            kind=finding.kind,
            key=finding.key,
            trade_id=trade.id,
            ticker=trade.signal.ticker,
            profit_usd=profit.usd,
        ),
    )


def with_digest(notices: list[NoticeRequested], now: datetime) -> list[NoticeRequested]:
    """Many notices that are not urgent become one message. Each is still on its trade."""
    minor = [(each, each.trade) for each in notices if each.trade and not each.ping]
    trades = {about.trade_id for _, about in minor}
    if len(trades) <= MAX_SEPARATE_TRADES:
        return notices
    lines = whole_lines([each.title for each, _ in minor], MAX_DIGEST_CHARACTERS)
    if more := len(minor) - len(lines):
        lines.append(f"and {more} more")
    title = f"{counted(len(minor), 'notice')} about {counted(len(trades), 'open trade')}"
    text = "\n".join([*lines, "The desk's Trades page has each in full."])
    return [
        *(each for each in notices if each.ping),
        *(replace(each, trade=replace(about, in_digest=True)) for each, about in minor),
        NoticeRequested(at=now, topic="trade", title=title, text=text),
    ]

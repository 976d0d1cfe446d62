"""A notice as a card."""

import zlib

from shared.events.notices import NoticeRequested
from shared.formats.names import plain_text
from shared.formats.text import one_line
from shared.render.card import Card, FillOffer, Line, clean_name, clean_text


def notice_card(notice: NoticeRequested) -> Card:
    title, text = one_line(notice.title, 120) or "Notice", clean_text(notice.text)
    # Two notices may share a topic and a time.
    reference = zlib.crc32(f"{title}\n{text}{notice.reply_to or ''}".encode())
    if notice.topic != "rules":  # A fault in the rules file has to name the key that is wrong.
        text = plain_text(text)
    return Card(
        title=plain_text(title),
        tone="neutral",
        lines=(Line("", text),),
        footer=f"Notice: {clean_name(notice.topic)} | Ref: {reference:08x}",
        at=notice.at,
        urgency="ping" if notice.ping else "normal",
        reply_to=notice.reply_to,
        fill_offer=_fill_offer(notice),
    )


def _fill_offer(notice: NoticeRequested) -> FillOffer | None:
    """A Take with no fill needs its entry first. The positions file is the trader's to edit."""
    trade_id = notice.trade and notice.trade.trade_id
    if not trade_id or trade_id.startswith("file:"):
        return None
    return FillOffer("fill" if trade_id == notice.signal_id else "exit", trade_id)

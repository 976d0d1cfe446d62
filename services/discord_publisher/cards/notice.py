"""A notice as a card."""

import zlib

from services.discord_publisher.cards.card import (
    GREY,
    Card,
    Line,
    prose,
    word,
)
from shared.events.notices import NoticeRequested
from shared.formats.text import one_line


def draw_notice(notice: NoticeRequested) -> Card:
    title, text = one_line(notice.title, 120) or "Notice", prose(notice.text)
    # Two notices may share a topic and a time.
    reference = zlib.crc32(f"{title}\n{text}{notice.reply_to or ''}".encode())
    return Card(
        title=title,
        colour=GREY,
        lines=(Line("", text),),
        footer=f"Notice: {word(notice.topic)} | Ref: {reference:08x}",
        at=notice.at,
        urgency="ping" if notice.ping else "normal",
        reply_to=notice.reply_to,
    )

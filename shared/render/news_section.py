"""A card's headlines and 8-Ks."""

from shared.events.contexts import Context
from shared.render.card import Line, Section, clean_text
from shared.views.news_text import news_rows

MAX_HEADLINES = 3
_ALWAYS_SHOWN = 2  # When room is short, later items may be left out. A warning never is.


def news_section(context: Context) -> Section:
    lines = tuple(
        Line(
            "",
            clean_text(row.text),
            url=row.url,
            warning=row.is_warning,
            rank=place if place >= _ALWAYS_SHOWN and not row.is_warning else 0,
        )
        for place, row in enumerate(news_rows(context.headlines, context.filings, MAX_HEADLINES))
    )
    return Section("news", "📰", "News", lines, bulleted=True)

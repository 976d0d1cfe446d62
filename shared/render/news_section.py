"""A card's headlines and 8-Ks."""

from shared.events.recommendations import RecommendationMade
from shared.render.card import Line, Section, clean_text
from shared.views.news_text import news_rows

MAX_HEADLINES = 3
_ALWAYS_SHOWN = 2  # When room is short, later items may be left out. A warning never is.


def news_section(made: RecommendationMade) -> Section:
    context = made.context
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
    # The rules cannot read, so "no known fact argues for a fall" may sit beside a recall.
    is_unread = made.made_by == "rules" and any(
        fact and fact.value for fact in (context.headlines, context.filings)
    )
    name = "News (not weighed in the call)" if is_unread else "News"
    return Section("news", "📰", name, lines, bulleted=True)

"""Choose the stories that are recent, distinct and about a ticker."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from shared.events.contexts import NewsItem
from shared.views.news_text import HEADLINE_WINDOW

MAX_HEADLINES = 5
_FEW_TAGS = 2  # A story tagged with more tickers is a round-up, unless its title names ours.
_LEGAL_WORDS = re.compile(
    r"^The |\.com\b|,? (?:& )?(?:Inc|Incorporated|Corp|Corporation|Co|Company|Ltd|Limited|plc"
    r"|Holdings?|Group|N\.V|S\.A|SE|AG|L\.?P)\b.*",
    re.IGNORECASE,
)
# First words that many companies share, so that they do not name one.
_COMMON_WORDS = re.compile(
    "Advanced|American|Applied|Bank|Best|Capital|Digital|Dollar|Energy|First|General|Global|Home"
    "|International|National|New|Public|Southern|Super|Taiwan|Texas|Trade|Union|United|Western"
)


class Story(NamedTuple):
    item: NewsItem
    tickers: frozenset[str]  # Those that the source tagged it with, if any.


def choose_headlines(
    stories: Iterable[Story], symbol: str, company: str | None, as_of: datetime
) -> list[NewsItem]:
    """Newest first. A story that was published twice keeps its first time."""
    chosen: dict[str, NewsItem] = {}
    recent = [each for each in stories if as_of - HEADLINE_WINDOW <= each.item.at <= as_of]
    for story in sorted(recent, key=lambda each: each.item.at):
        item = story.item
        is_repeat = item.url and any(item.url == each.url for each in chosen.values())
        if _is_about(story, symbol, company) and not is_repeat:
            chosen.setdefault(re.sub(r"\W", "", item.title.casefold()), item)
    return list(reversed(chosen.values()))[:MAX_HEADLINES]


def _is_about(story: Story, symbol: str, company: str | None) -> bool:
    """With no company name to look for, as for a fund, only the tags can rule a story out."""
    if story.tickers and symbol not in story.tickers:
        return False
    if company is None or 0 < len(story.tickers) <= _FEW_TAGS:
        return True
    name = _LEGAL_WORDS.sub("", company).strip() or company
    words = name.split()
    # Once tagged, any word will do: "Disney" for Walt Disney.
    short = [each for each in (words if story.tickers else words[:1]) if _is_distinctive(each)]
    # Case counts, or every "price target" would be about Target.
    names = {form for each in (name, *short) for form in (each, each.title(), each.upper())}
    # A short symbol may be a word, as A and AI are, so it needs a tag or a ticker's punctuation.
    is_clear = len(symbol) > (1 if story.tickers else 2)
    ticker = ("" if is_clear else "(?<=[($:])") + re.escape(symbol)
    pattern = rf"(?<!\w)(?:{ticker}|{'|'.join(map(re.escape, names))})(?!\w)"
    return re.search(pattern, story.item.title) is not None


def _is_distinctive(word: str) -> bool:
    return len(word) > 2 and not word.islower() and not _COMMON_WORDS.fullmatch(word)

"""Keep what a model thinks, without the figures, dates, links and markup that it typed.

A figure that only labels a named thing is removed: "The stop at 177.60 is tight". Any other
sentence with a figure goes whole. No clause of it is kept, since the rest may be its condition
("Below 170 it fails, so the trade is dead") or the wrong premise from which it was drawn.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import partial

from shared.llm.prose import is_prose, sentences
from shared.llm.typed_figures import MONTH, WEEKDAY, has_figure, names_in

_pattern = partial(re.compile, flags=re.IGNORECASE)

_PUNCTUATION = str.maketrans("‘’‐‑−", "''---", "*`")
_MARKUP = _pattern(
    r"(?m)^ *(?:[-+•>#]+|\d[.)]) +|</?[a-z]+ ?/?>|~~|\|\||(?<![^\W_])_+|_+(?![^\W_])"
    r"|(?<=\])\([^()]*\)| ?\[[\w, ]+\](?=[.,;]|$| ?\[)|(?-i:\$(?=[A-Z]{1,5}\b))"
)
_LINK_OR_MENTION = _pattern(r"://|\w\.[a-z]{2,}|@|<\S|\\|[{}]")

_VALUE = rf"(?:{MONTH}\.? \d\d?(?:st|nd|rd|th)?|{WEEKDAY}|\$?\d[\d,]*(?:\.\d+)?[%x]?)"
_NOUN = (
    r"(?:price|stop|target|entry|average|break-?even|rsi|atr|vix|iv|volatility"
    r"|volume|score|earnings|expiry|report|cpi|fomc|loss|gain|debit|move|revenue|margin|growth|eps)"
)
_VERB = (
    r"(?:is|are|was|were|has|should|(?:leave|give|show|suggest|mean|sit|fall|land|come|look|make"
    r"|offer|limit|cap|keep|add|confirm|support|signal|indicate|provide)s?)"
)
# "The stop at 177.60 leaves room", and "the Feb 19 expiry".
_SUBJECT_VALUE = _pattern(
    rf"^((?:(?:the|its) (?:[\w'-]+ ){{0,2}}|implied |realised )?{_NOUN}) (?:at|of|on|near) {_VALUE}"
    rf"(?= {_VERB} )"
)
_LABEL_VALUE = _pattern(rf"\b(the|its) {_VALUE}(?= (?:stop|target|entry|expiry|earnings|debit)\b)")
_BRACKETED_VALUE = _pattern(rf"\b({_NOUN}) \({_VALUE}\)")
# "Below the stop at 177.60" names one of the plan's levels, even in a condition.
_LEVEL = r"(?:stop|target|entry|break-?even|-day(?: average)?)"
_LEVEL_VALUE = _pattern(
    rf"\b((?:below|above|under|through|hits?|reach(?:es)?) (?:the|its) )(?:{_VALUE} (?={_LEVEL}))?"
    rf"((?:first |second |20|50|200)?{_LEVEL})(?: \({_VALUE}\)| (?:at|of) {_VALUE})?"
    rf"(?=[.,;]?(?:$| (?:would|ends?|invalidates?|{_VERB})\b)|, )"
)

# In a condition or a choice, a figure need not be a fact's, so the sentence needs it.
_CONDITION = _pattern(
    r"\b(?:if|unless|when|once|until|would|then|otherwise|else|provided|assuming|as long as|except"
    r"|wait|buy|sell|exit|enter|use|prefer|pick|choose|roll|go with|better|safer|rather"
    r"|than (?:the|its|a)|(?:a|any) (?:close|break|drop|move|fall|rise|rally|dip|gap))\b"
)
_QUALIFIER = _pattern(
    r"(?:only|not|just|unless|until|provided|except|but|however|yet|(?:al)?though|still|despite"
    r"|instead)\b"
)
_REFERS_BACK = _pattern(r"\b(?:that|this|it|they|these|those|then|there|so|otherwise|such)\b")


def without_figures(text: str, statements: Iterable[str] = ()) -> str:
    """Return the opinion in a text, on one line. `statements` supply names such as "H100"."""
    names = names_in(statements)
    kept: list[str] = []
    removed = ""  # The last sentence, if it went.
    said = sentences(_plain(text))
    for place, sentence in enumerate(said, 1):
        breaks_off = place == len(said) and sentence.endswith((",", ";", ":"))
        opinion = "" if breaks_off else _opinion(sentence, names)
        if removed and _REFERS_BACK.search(opinion):
            continue
        if opinion:
            kept.append(opinion)
        elif _QUALIFIER.match(sentence):  # "Take it. But only above 185."
            del kept[-1:]
        removed = "" if opinion else sentence
    ended = [each if re.search(r"[.!?…:。][\"'”)]?$", each) else f"{each}." for each in kept[:-1]]
    result = " ".join([*ended, *kept[-1:]])
    # Joining lines can make a figure of two harmless halves.
    return result if is_prose(result) and not has_figure(result, names) else ""


def _plain(text: str) -> str:
    """Fold look-alike characters, and remove markup, emoji and invisible characters."""
    # Folding would turn "Ⅻ" into letters. Any digit will do, since none is kept.
    digits = ("9" if not c.isascii() and (c.isnumeric() or c in "💯🔟") else c for c in text)
    folded = unicodedata.normalize("NFKC", "".join(digits)).replace("...", "…")
    visible = "".join(
        each
        for each in folded.translate(_PUNCTUATION)
        if unicodedata.category(each) not in ("Cf", "So") and not "\ufe00" <= each <= "\ufe0f"
    )
    bare = re.sub(r"[\[\]]", "", _MARKUP.sub("", visible))
    return re.sub(r"[^\S\n]+", " ", bare)


def _opinion(sentence: str, names: frozenset[str]) -> str:
    """Return the sentence without the figures that are only labels, or nothing if others remain."""
    if _LINK_OR_MENTION.search(sentence):
        return ""
    sentence = _LEVEL_VALUE.sub(r"\1\2", sentence)
    if has_figure(sentence, names) and not _CONDITION.search(sentence):
        for label in (_SUBJECT_VALUE, _LABEL_VALUE, _BRACKETED_VALUE):
            sentence = label.sub(r"\1", sentence)
    return "" if has_figure(sentence, names) else sentence

"""Keep what a model thinks, without the figures, dates, links and markup that it typed.

Code's sentence is printed first, so a part that only repeats a figure can go without a trace.
A sentence that needs its figure, such as "Sell below 170", goes whole: a gap would change it.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import partial

from shared.formats.text import capital
from shared.llm.prose import is_prose, sentences
from shared.llm.typed_figures import MONTH, WEEKDAY, has_figure, names_in

_pattern = partial(re.compile, flags=re.IGNORECASE)

_PUNCTUATION = str.maketrans("‘’‐‑−", "''---", "*`")
_MARKUP = _pattern(
    r"(?m)^ *(?:[-+•>#]+|\d[.)]) +|</?[a-z]+ ?/?>|~~|\|\||(?<![^\W_])_+|_+(?![^\W_])"
    r"|(?<=\])\([^()]*\)| ?\[[\w, ]+\](?=[.,;]|$| ?\[)|(?-i:\$(?=[A-Z]{1,5}\b))"
)
_LINK_OR_MENTION = _pattern(r"://|\w\.[a-z]{2,}|@|<\S|\\|[{}]")
_ASIDE = _pattern(r" ?\([^()]*\)")

_VALUE = rf"(?:{MONTH}\.? \d\d?(?:st|nd|rd|th)?|{WEEKDAY}|\$?\d[\d,]*(?:\.\d+)?[%x]?)"
_NOUN = (
    r"(?:price|stop|target|entry|support|resistance|average|break-?even|rsi|atr|vix|iv|volatility"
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
_LABEL_VALUE = _pattern(rf"\b(the|its) {_VALUE} (?=(?:stop|target|entry|expiry|earnings|debit)\b)")
# "Below the stop at 177.60" names one of the plan's levels, even in a condition.
_LEVEL = r"(?:stop|target|entry|break-?even|-day(?: average)?)"
_LEVEL_VALUE = _pattern(
    rf"\b((?:below|above|under|through|hits?|reach(?:es)?) (?:the|its) )(?:{_VALUE} (?={_LEVEL}))?"
    rf"((?:first |second |20|50|200)?{_LEVEL})(?: \({_VALUE}\)| (?:at|of) {_VALUE})?"
    rf"(?=[.,;]?(?:$| (?:would|ends?|invalidates?|{_VERB})\b)|, )"
)

_CONSEQUENCE = _pattern(
    r"(?:[,;] (?:and )?so(?! (?:far|that|long|much)\b)|[,;] (?:therefore|thus|which means),?|;) "
    r"|, (?P<that>which(?= \w+s )|leaving|making|giving|suggesting|showing|indicating) "
)
_AS_A_SENTENCE = {
    "which": "That",
    "leaving": "That leaves",
    "making": "That makes",
    "giving": "That gives",
    "suggesting": "That suggests",
    "showing": "That shows",
    "indicating": "That indicates",
}
_REASON = _pattern(r",? because |, (?:with|given|since|as) |; | ?— ?(?=[^—]*$)")
_OPENING_REASON = _pattern(r"(?:with|given|since|because) [^,]+, (?=[^,]+$)")
_HAS_VERB = _pattern(rf"\b{_VERB} \w")
# In a condition or a choice, a figure need not be a fact's, so the sentence needs it.
_CONDITION = _pattern(
    r"\b(?:if|unless|when|once|until|would|then|otherwise|else|provided|assuming|as long as|except"
    r"|wait|buy|sell|exit|enter|use|prefer|pick|choose|roll|go with|better|safer|rather"
    r"|than (?:the|its|a)|(?:a|any) (?:close|break|drop|move|fall|rise|rally|dip|gap))\b"
)
_CONTRAST = _pattern(r"\b(?:but|however|yet|though|although|still|despite|instead)\b")
_QUALIFIER = _pattern(rf"\b(?:only|not|just|unless|until|provided|except)\b|{_CONTRAST.pattern}")
_NEGATION = _pattern(r"\b(?:not|never|no)\b|n't")
_REFERS_BACK = _pattern(r"\b(?:that|this|it|they|these|those|then|there|so|otherwise|such)\b")


def without_figures(text: str, statements: Iterable[str] = ()) -> str:
    """Return the opinion in a text, on one line. `statements` supply names such as "H100"."""
    names = names_in(statements)
    kept: list[str] = []
    removed = ""  # The last sentence, if it went.
    for sentence in sentences(_plain(text)):
        opinion = _opinion(sentence, names)
        if removed and _depends_on(opinion, removed):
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
    """Return the sentence, or the part of it that means the same without a figure, or nothing."""

    def is_clean(words: str) -> bool:
        return not has_figure(words, names)

    if _LINK_OR_MENTION.search(sentence):
        return ""
    if is_clean(sentence := _LEVEL_VALUE.sub(r"\1\2", sentence)):
        return sentence
    if _CONDITION.search(sentence):
        return ""
    sentence = _ASIDE.sub(
        lambda aside: aside[0] if is_clean(aside[0]) or _QUALIFIER.search(aside[0]) else "",
        sentence,
    )
    sentence = _LABEL_VALUE.sub(r"\1 ", _SUBJECT_VALUE.sub(r"\1", sentence))
    return next((each for each in _readings(sentence) if is_clean(each) and is_prose(each)), "")


def _readings(sentence: str) -> Iterable[str]:
    """Yield the sentence, and then each clause of it that can be read alone."""
    yield sentence
    for joint in _CONSEQUENCE.finditer(sentence):
        opening = f"{_AS_A_SENTENCE[joint['that'].lower()]} " if joint["that"] else ""
        if not _CONTRAST.search(sentence):
            yield capital(opening + sentence[joint.end() :])
    if (reason := _OPENING_REASON.match(sentence)) and _HAS_VERB.search(sentence, reason.end()):
        yield capital(sentence[reason.end() :])
    if reason := _REASON.search(sentence):
        claim = sentence[: reason.start()]
        is_whole = _HAS_VERB.search(claim) and not _NEGATION.search(claim)
        if is_whole and not _QUALIFIER.search(sentence, reason.end()):
            yield f"{claim}."


def _depends_on(sentence: str, removed: str) -> bool:
    """Whether a sentence would say something else without the one before it."""
    is_hypothetical = _CONDITION.search(f"{removed} {sentence}") or _LINK_OR_MENTION.search(removed)
    return bool(is_hypothetical and _REFERS_BACK.search(sentence))

"""Recognise a figure or a date in a model's text. Whether it is true is never asked."""

import re
import unicodedata
from collections.abc import Iterable

NUMBER_WORD = (
    r"(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|fou?r|fif|six|seven|eigh|nine)ty"
    r"|hundred|thousand|(?:m|b|tr)illion|dozen)"
)
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|apr(?:il)?|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|(?-i:Mar|March|May|MAR|MARCH|MAY))"
)
WEEKDAY = (
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days?|mon|tues?|wed|thu(?:rs?)?|fri|(?-i:Sat|Sun))"
)
_PERIOD = r"(?:minute|hour|day|session|week|month|quarter|year|decade)"
_FIGURE = re.compile(
    "|".join(
        (
            rf"{NUMBER_WORD}+(?:s|ths?|fold|ish|x)?",
            r"(?:twen|thir|for|fif|six|seven|eigh|nine)tie(?:s|ths?)|teens|nil|nought|umpteen",
            rf"(?:{NUMBER_WORD})?(?:first|second|third|fifth|eighth|ninth|twelfth)s?",
            r"hal(?:f|fway|ve[sd]?|ving)|twice|thrice|(?:doub|trip|treb|quadrup|quintup)l\w+",
            r"(?:a|per) (?:quarter|couple|pair of|dollar|buck|cent|penny|nickel|dime|grand)",
            r"single[ -]digits?|fortnights?|an? (?:full |whole )?(?:percent|percentage point|atr)",
            rf"an? (?:single |full |whole )?{_PERIOD}(?!'s)|(?:by|up|down) a point",
            rf"{_PERIOD}-?long",
            rf"{MONTH}|{WEEKDAY}|(?:in|by|until|since|of|for|the|early|mid|late)[ -](?:march|may)",
            r"(?:next|last|before|after|through) (?:march|may)|(?:march|may) (?:expir\w+|\w+ings)",
            r"to(?:day|night|morrow)|tmrw?|yesterday|noon|midday|midnight|o'clock|eo[dwmqy]",
            rf"(?:this|next|last|coming) (?:{_PERIOD}|morning|afternoon|evening|night|weekend)",
            r"(?:this|next|last|by|in|until) (?:the )?(?:spring|summer|autumn|winter)",
            r"(?:this|next|last) fall|(?:week|month|quarter|year)[ -]end",
            rf"end of (?:the )?{_PERIOD}|christmas|thanksgiving|easter|halloween|new year",
            r"(?:labor|memorial|independence|election) day",
        )
    ).join((r"(?<![a-z])(?:", r")(?![a-z])")),
    re.IGNORECASE,
)

_LENGTH = r"(?:20|50|200)"
_LENGTHS = rf"(?:{_LENGTH}(?:-day|-)?(?:, and |, | and | or |/)(?:the )?){{0,2}}{_LENGTH}"
# The desk's own names, and idioms in which a number word counts nothing.
_NAME = re.compile(
    "|".join(
        (
            rf"{_LENGTHS}(?:[ -]day|d)? ?(?:(?:moving )?averages?|[sed]?mas?)",
            rf"(?:the|its|rising|falling) {_LENGTHS}[ -]day"
            r"(?=[.,;:!?)]|$| (?:and|or|is|are|has|as|at|but|so|line|trend|holds?|should|would"
            r"|before|after|with|while|which|means|shows|suggests|keeps|gives|ends|invalidates)\b)",
            r"52-week (?:high|low|range)s?|(?:rsi|atr) ?\(14\)|14-day (?:rsi|atr)",
            r"(?:2|10|30|two|ten)-year (?:yield|treasury|note)s?",
            r"(?:s&p 500|nasdaq[ -]100|russell 2000)(?! points)",
            r"0dte|(?:8|10|6)-ks?|10-qs?|20-f|13[dfg]|(?-i:Form 4|S-[13])|10b5-1",
            r"(?:first|second) target|(?-i:T[12])|double[ -](?:top|bottom|edged|counts?|counting)",
            r"at first|first (?:sign|glance|place)s?|(?:comes?|hit|reached) first(?=[.,;]|$)",
            r"second[ -](?:guess|thought)\w*|third[ -]part(?:y|ies)|half-hearted",
            r"(?:no|this|that|which|the only|either|neither) one(?=[.,;]|$| (?:is|has|can|worth))",
            r"an? [a-z]+ one(?=[.,;]|$)|one[ -](?:sided|way|off|time|another|hand)",
            r"one of (?:the|its|these)|one (?:bad|ordinary|normal)|the two (?:seats|sides|cases)",
        )
    ).join((r"(?<![\w$.-])(?:", r")(?![\w%]|[.,]\d)")),
    re.IGNORECASE,
)
# A name only where a statement has it too: a ticker (FIVE), a product (H100) or a measure.
_OWN_NAME = re.compile(
    rf"\b(?:[A-Z]{{2,4}}|(?![QH][1-4]\b|(?i:[FC]Y|USD|EUR|GBP|{MONTH})-?\d)"
    r"[A-Z]{1,4}-?\d{1,4}[A-Z]?"
    r"|\d{1,3}-(?:day|week|month) (?:high|low|range|average|volatility|return))(?![\w%]|[.,]\d)"
)


def names_in(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(name for text in texts for name in _OWN_NAME.findall(text))


def has_figure(text: str, names: frozenset[str] = frozenset()) -> bool:
    """Whether the text has a number, an amount or a date, in digits or in English words."""
    rest = _OWN_NAME.sub(lambda name: "name" if name[0] in names else name[0], text)
    rest = _NAME.sub("name", rest)
    if any(each.isnumeric() or each in "%‰" or unicodedata.category(each) == "Sc" for each in rest):
        return True
    letters = (
        each for each in unicodedata.normalize("NFD", rest) if not unicodedata.combining(each)
    )
    return bool(_FIGURE.search("".join(letters)))

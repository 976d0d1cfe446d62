"""Convert spelled-out numbers, and digits in any script, to ASCII digits."""

import re
import unicodedata

_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen"),
    *("eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_VALUES = {word: n for n, word in enumerate(_SMALL)} | {w: 10 * n for n, w in enumerate(_TENS, 2)}
_IDIOMS = {"a": "1", "a dozen": "12"}

_DIGIT = rf"(?:{'|'.join(_SMALL[:10])})\b"
_UNDER_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[ -]{_DIGIT})?|{'|'.join(_SMALL)})\b"
_UNDER_1000 = rf"(?:(?:{_UNDER_100}|a)[ -]hundred\b(?:(?: and)? {_UNDER_100})?|{_UNDER_100})"
SPELLED = (
    rf"\b(?:half(?: an?| of an?| of one)?(?=[ -](?:per ?cent|point|atr|dollar))"
    r"|a dozen\b|a(?= (?:thousand|grand|[mb]illion)\b)"
    rf"|{_UNDER_1000}(?: thousand(?: and)? {_UNDER_1000})?"
    rf"(?:[ -]and[ -]a[ -]half\b| point(?: {_DIGIT}){{1,6}})?)"
)

_MARKS = dict.fromkeys("‐‑‒–−", "-") | {"’": "'", "٫": ".", "٬": ",", "٪": "%", "×": "x"}
_EMPHASIS = "*`"


def in_digits(words: str) -> str:
    """Convert a `SPELLED` match: `six hundred and twelve` is `612`, `two and a half` is `2.5`."""
    if words.startswith("half"):
        return "0.5"
    if words in _IDIOMS:
        return _IDIOMS[words]
    whole, _, decimals = re.sub("[ -]and[ -]a[ -]half", " point five", words).partition(" point ")
    thousands = rest = 0
    for word in re.split("[ -]", whole):
        if word == "thousand":
            thousands, rest = rest, 0
        elif word == "hundred":
            rest = (rest or 1) * 100
        else:
            rest += _VALUES.get(word, 0)
    fraction = "".join(str(_VALUES[word]) for word in decimals.split())
    return f"{thousands * 1000 + rest}.{fraction}".rstrip(".")


def normalize_text(text: str) -> tuple[str, list[int]]:
    """Return lower-case text with ASCII digits and single spaces, and each character's origin."""
    characters: list[str] = []
    origins: list[int] = []
    for origin, written in enumerate(text):
        for character in _normalize_character(written):
            if character != " " or characters[-1:] != [" "]:
                characters.append(character)
                origins.append(origin)
    return "".join(characters), origins


def _normalize_character(character: str) -> str:
    category = unicodedata.category(character)
    if category in ("Cf", "Mn") or character in _EMPHASIS:  # Invisible; could split a number.
        return ""
    if category.startswith("N"):
        return f"{unicodedata.numeric(character):g}".replace("0.", ".")
    if character.isspace():
        return " "
    return _MARKS.get(character) or unicodedata.normalize("NFKC", character).lower()

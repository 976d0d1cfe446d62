"""Parses non-JSON alerts: TradingView's strategy sentence, forms, commands and `key=value`."""

import re
from urllib.parse import parse_qsl

from services.ingestor.parsing.bridges import read_command
from services.ingestor.parsing.loose_json import Pairs

STRATEGY_SENTENCE = re.compile(
    r"order (?P<action>\S{1,40}) @ (?P<contracts>\S{1,40}) filled on (?P<ticker>\S{1,60})\.\s+"
    r"New strategy position is (?P<position_size>[^\s;&|]{0,40}[^\s;&|.,])",
    re.IGNORECASE,
)
_FORM = re.compile(r"[\w.%+\[\]-]++=[^\s&;|,]*+(&[\w.%+\[\]-]++=[^\s&]*+)*+&?")
_KEY = r"[A-Za-z][\w.-]{0,30}+"
_SPACED_KEY = rf"{_KEY}(?: \w{{1,20}}+){{0,2}}"
# A comma or a space separates two fields only before a key: `1,234.50` and `NYSE:F` stay whole.
_PUNCTUATION_BEFORE_KEY = re.compile(rf"[,;&|](?=[\s*]{{0,9}}{_SPACED_KEY}[\s*]{{0,9}}[:=])")
# Where only spaces separate fields, a key is one word. But a `Stop Price` is not the `Price`.
_QUALIFIER = "(?i:stop|loss|target|take|profit|entry|sl|tp|market|prev|alert) "
_SPACE_AND_KEY = re.compile(rf"(?<=\S)\s{{1,9}}((?:{_QUALIFIER}){{0,2}}{_KEY})(?:=|: )")
_FIELD = re.compile(rf"\W{{0,9}}({_SPACED_KEY})[\s*]*+[:=](.*)")


def read_plain_text(text: str) -> Pairs:
    """Return the text's fields. A line that is not a field becomes a `message`."""
    if _FORM.fullmatch(text):
        return Pairs(parse_qsl(text))
    if command := read_command(text):
        return command
    pairs = Pairs()
    for line in text.splitlines():
        if sentence := STRATEGY_SENTENCE.search(line):
            strategy = line[: sentence.start()].strip(" :")
            pairs += [("strategy", strategy), *sentence.groupdict().items()]
            line = line[sentence.end() :].lstrip(" .,;&|")
        pairs += _fields(line.strip())
    return pairs


def _fields(line: str) -> list[tuple[str, str]]:
    fields: list[tuple[str, str]] = []
    for part in _PUNCTUATION_BEFORE_KEY.split(line):
        if first := _FIELD.fullmatch(part.strip()):
            keys_and_values = [first[1], *_SPACE_AND_KEY.split(first[2])]
        else:
            keys_and_values = ["message", *_SPACE_AND_KEY.split(part)]
        values = (value.strip().strip(" ,;|*\"'“”‘’") for value in keys_and_values[1::2])
        fields += zip(keys_and_values[::2], values, strict=True)
    return [(key, value) for key, value in fields if value]

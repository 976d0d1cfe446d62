"""Decodes an alert body into key-value pairs, ignoring its declared content type."""

import re
from typing import Any, cast

from services.ingestor.parsing.loose_json import TOO_DEEP, Pairs, read_json
from services.ingestor.parsing.plain_text import read_plain_text
from services.ingestor.parsing.refusal import PLACEHOLDER, Incomplete, Refusal, refuse_placeholder
from services.ingestor.secret import is_secret_key
from shared.formats.text import printable

MAX_BODY_BYTES = 64 * 1024
MAX_DEPTH = 16

JSON_START = re.compile(r"""\{(?!\{)|\[\s*+[\[\]{"0-9]|\"""")
_INVISIBLE = re.compile("[\ufeff\u200b\u2060]")


def check_bytes(body: bytes) -> None:
    if len(body) > MAX_BODY_BYTES:
        raise Refusal(f"the body is over the limit of {MAX_BODY_BYTES // 1024} KiB")
    try:
        body.decode()
    except UnicodeDecodeError as error:
        raise Refusal(f"the body is not UTF-8 text (byte {error.start + 1})") from None
    if b"\0" in body:
        raise Refusal("the body is not UTF-8 text (it holds a zero byte)")


def read_body(text: str) -> Pairs:
    """Return the body's fields, without secrets or unprintable characters."""
    value: Any = text
    # A relay may have encoded the message again, or put it in a list.
    for _ in range(MAX_DEPTH):
        match value:
            case Pairs():
                return cast(Pairs, _clean(value, 1))
            case str():
                value = _decode((value if value.isascii() else _INVISIBLE.sub("", value)).strip())
            case [only]:
                value = only
            case [_, *_]:
                raise Refusal("the JSON is a list: send one alert at a time")
            case _:
                raise Refusal("the JSON holds no alert")
    raise Refusal(TOO_DEEP)


def _decode(text: str) -> Any:
    if not text:
        raise Refusal("the body is empty")
    if JSON_START.match(text) or (text.startswith("{") and not PLACEHOLDER.match(text)):
        return read_json(text)
    pairs = read_plain_text(text)
    if all(key == "message" for key, _ in pairs):
        refuse_placeholder("the body", text)
        raise Incomplete(
            "the text has no ticker and direction fields: send JSON or key=value lines"
        )
    return pairs


def _clean(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return printable(value)
    if not isinstance(value, list):
        return value
    if depth > MAX_DEPTH:
        raise Refusal(TOO_DEEP)
    if isinstance(value, Pairs):
        return Pairs(
            [
                (printable(key), _clean(each, depth + 1))
                for key, each in value
                if not is_secret_key(key)
            ]
        )
    return [_clean(each, depth + 1) for each in value]

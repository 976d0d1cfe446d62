"""Finds the webhook secret in a request, and redacts secrets from what is stored.

Both work on raw text, so a body that cannot be read can still be authenticated and kept.
"""

import hmac
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote_plus

REDACTED = "REDACTED"  # A bare word, so it is valid wherever the secret was.
SHORT_SECRET_CHARS = 8

_NAMES = r"secret(?:[ _-]?key)?|pass(?:phrase|word)|token|api[ _-]?key"
_NAME_HINT = re.compile("secret|pass|token|key")  # Each of those holds one.
_LONGEST_NAME_CHARS = 32  # Longer than any of those names.
_VALUE = r"""
    (?P<label>(?:\\*+["'“”‘’])?\s{0,9}[:=]\s{0,9})
    (?: (?P<quote>\\{0,3}")(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n\\])){0,512}+)
      | ['“”‘’](?P<curled>[^\n"'“”‘’]{0,512}+)
      | (?P<bare>[^\s"'\\,;&|}]{1,512}+) )
"""
_SECRET_NAME = re.compile(rf"(?:{_NAMES})$", re.IGNORECASE)
_SECRET_FIELD = re.compile(rf"(?:{_NAMES}){_VALUE}", re.IGNORECASE | re.VERBOSE)
_CREDENTIAL_FIELD = re.compile(rf"(?:{_NAMES}|key|auth){_VALUE}", re.IGNORECASE | re.VERBOSE)
_REDACTED_FIELD = re.compile(
    rf"[ ,;&|]{{0,9}}(?:\w{{1,20}}[_-])?(?:{_NAMES}|key|auth)\W{{1,12}}{REDACTED}[\"'”’]?[,;&|]?",
    re.IGNORECASE,
)
# Bridges whose text holds a credential by position: PineConnector's licence, WunderTrading's bot.
_POSITIONAL = re.compile(r"^[0-9]{10,16}(?= {0,9},)|(?<=[0-9][MHDW]_)[0-9a-f]{24}\b", re.MULTILINE)


def as_text(body: bytes) -> str:
    """Decode any bytes. Dropping zero bytes exposes a secret even in UTF-16."""
    return body.decode(errors="replace").replace("\0", "")


def any_matches(offered: Iterable[str], secret: str) -> bool:
    wanted = secret.encode(errors="replace")
    return any(hmac.compare_digest(each.encode(errors="replace"), wanted) for each in offered)


def credentials_in(body: bytes) -> Iterator[str]:
    """The value of each field that is named like a secret, with and without its escapes."""
    for field in _CREDENTIAL_FIELD.finditer(as_text(body)):
        value = field["quoted"] or field["curled"] or field["bare"] or ""
        yield from (value.strip(), value.rstrip("."), unquote_plus(value))
        with suppress(ValueError):
            for _ in range(2):
                yield (value := json.loads(f'"{value}"'))


def is_secret_key(key: str) -> bool:
    return _has_secret_suffix(key.strip()[-_LONGEST_NAME_CHARS:])


@lru_cache(maxsize=1024)
def _has_secret_suffix(ending: str) -> bool:
    return bool(_SECRET_NAME.search(ending))


def redact(text: str, secret: str | None) -> str:
    """Redact the webhook secret, however it is escaped."""
    # Every escape has one of these marks.
    if secret and (secret in text or "\\" in text or "%" in text or "+" in text):
        return _spellings(secret).sub(REDACTED, text)
    return text


def redact_fields(text: str) -> str:
    """Redact fields named like a secret: it may be an old one, or another service's."""
    if "_" in text or "\n" in text or text[:1].isdigit():  # Far quicker than the search.
        text = _POSITIONAL.sub(REDACTED, text)
    if not _NAME_HINT.search(text.casefold()):  # Far quicker than a search that ignores case.
        return text
    return _SECRET_FIELD.sub(lambda m: text[m.start() : m.start(m.lastindex or 0)] + REDACTED, text)


def without_secrets(text: str) -> str:
    """Remove each secret's field from a text, with its name and the punctuation around it."""
    text = redact_fields(text)
    return _REDACTED_FIELD.sub(" ", text).strip(" \n,;&|") if REDACTED in text else text


@lru_cache(maxsize=4)
def _spellings(secret: str) -> re.Pattern[str]:
    pattern = "".join(map(_spellings_of_character, secret))
    if len(secret) < SHORT_SECRET_CHARS:  # It could occur inside prices and words by chance.
        pattern = rf"(?<![^\W_])(?<![0-9]\.){pattern}(?![^\W_]|\.[0-9])"
    return re.compile(pattern)


def _spellings_of_character(character: str) -> str:
    units = character.encode("utf-16-be", errors="replace").hex(" ", 2).split()
    in_json = "".join(rf"\\{{1,4}}u{unit}" for unit in units)
    in_url = "".join(f"%{byte:02x}" for byte in character.encode(errors="replace"))
    plain = {" ": "[ +]"}.get(character, re.escape(character))
    escapes = r"\\{0,3}" if character in '"\\/' else ""
    return f"(?:{escapes}{plain}|(?i:{in_json}|{in_url}))"

"""Sanitise, escape and clip untrusted text, and small helpers for sentences."""

import re
from collections.abc import Sequence
from itertools import accumulate

# Control characters, and the marks that reverse the direction of the text around them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Markdown's inline syntax, what makes a bare link, and what starts a block.
_MARKDOWN_SYNTAX = re.compile(
    r"[\\`*\[\]<>&|~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]", re.IGNORECASE
)
_NUMBERED = re.compile(r"^(\d+)([.)])(?=\s|$)")


def printable(text: str) -> str:
    """Replace control characters, except newlines and tabs."""
    return text if text.isprintable() else _UNSAFE.sub("\ufffd", text)


def clip(text: str, limit: int) -> str:
    """Cut text to at most `limit` characters, showing that it was cut."""
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def whole_words(text: str, limit: int) -> str:
    """Cut at the last space that fits, or else the last letter, so that no number is split."""
    if len(text) <= limit:
        return text
    cut = re.match(r"(?s).+(?=\s)|.*[^\W\d]", text[: limit + 1])
    return cut[0][:limit] if cut else text[:limit]


def whole_lines(lines: Sequence[str], limit: int) -> list[str]:
    """The first lines that fit in `limit` characters. None is cut, as that could alter a number."""
    ends = accumulate(len(line) + 1 for line in lines)
    return [line for line, end in zip(lines, ends, strict=True) if end <= limit]


def flattened(text: str) -> str:
    """The whole text on one printable line."""
    return printable(" ".join(text.split()))


def one_line(text: str, limit: int = 80) -> str:
    """Untrusted text on one short line, safe to quote in a message."""
    if len(text) <= limit and text.isalnum():  # As nearly every ticker and name is.
        return text
    return clip(flattened(text), limit)


def escape_markdown(text: str) -> str:
    """Put text on one line, escaped so that Markdown shows it literally."""
    return _NUMBERED.sub(r"\1\\\2", _MARKDOWN_SYNTAX.sub(r"\\\g<0>", flattened(text)))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def capital(text: str) -> str:
    """Unlike `str.capitalize`, this leaves tickers and acronyms alone."""
    return text[:1].upper() + text[1:]


def sentence(clause: str) -> str:
    return f"{capital(clause)}."


def join_words(items: Sequence[str], most: int | None = None) -> str:
    """`a`, `a and b`, `a, b and c`, or past `most` items, `a, b and 3 more`."""
    if len(items) == 1 and most != 0:
        return items[0]
    if most is not None and len(items) > most:
        items = [*items[:most], f"{len(items) - most} more"]
    first, last = ", ".join(items[:-1]), items[-1] if items else ""
    return f"{first} and {last}" if first and last else first or last


def snake_case(key: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()))

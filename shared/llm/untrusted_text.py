"""Setting what others wrote apart from our own words, in what a model reads."""

import re
import unicodedata

from shared.formats.text import clip, one_line

MAX_QUOTED_CHARS = 4000

_DATA = re.compile("<data>[^<]*</data>")
_BRACKETS = str.maketrans("<>", "‹›")


def quoted(label: str, text: str) -> str:
    """Untrusted text as one line of data, which nothing in it can end."""
    return f"{sanitize_line(label, 80)}: {data(text, MAX_QUOTED_CHARS)}"


def data(text: str, limit: int) -> str:
    return f"<data>{sanitize_line(text, limit)}</data>"


def sanitize_line(text: str, limit: int) -> str:
    """One line with no tag in it, and none of the characters that only a model would see."""
    folded = unicodedata.normalize("NFKC", clip(text, 4 * limit))
    seen = "".join(each for each in folded if unicodedata.category(each) != "Cf")
    return one_line(seen.translate(_BRACKETS), limit)


def without_data(text: str) -> str:
    return _DATA.sub("…", text)

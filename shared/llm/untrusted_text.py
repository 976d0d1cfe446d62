"""Quote untrusted text in prompts, so that a model treats it as data."""

import unicodedata

from shared.formats.text import clip, one_line

MAX_QUOTED_CHARS = 4000

_BRACKETS = str.maketrans("<>", "‹›")


def quoted(label: str, text: str) -> str:
    """Return a labelled `<data>` line that the text cannot break out of."""
    return f"{sanitize_line(label, 80)}: {data(text, MAX_QUOTED_CHARS)}"


def data(text: str, limit: int) -> str:
    return f"<data>{sanitize_line(text, limit)}</data>"


def sanitize_line(text: str, limit: int) -> str:
    """Return one line with no tags and no invisible characters."""
    folded = unicodedata.normalize("NFKC", clip(text, 4 * limit))
    visible = "".join(each for each in folded if unicodedata.category(each) != "Cf")
    return one_line(visible.translate(_BRACKETS), limit)

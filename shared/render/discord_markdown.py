"""Escapes outside text so that Discord shows it literally."""

import re

_MARKDOWN = re.compile(
    r"""
      [\\*~`|\[\]<]
    | (?<![A-Za-z0-9])_ | _(?![A-Za-z0-9])  # Inside a word, as in TORO_MAJOR, it has no effect.
    | ^[>\#+-]                              # Quotes, headings and lists.
    | :(?=[a-z_]\w*:)                       # Emoji by name.
    """,
    re.VERBOSE | re.MULTILINE,
)
_NUMBERED = re.compile(r"^(\d+)\.(?=\s)", re.MULTILINE)
# A backslash does not disable a mention, a bare link or an invite; a zero-width space does.
_LINKS_AND_MENTIONS = re.compile(r"@|:(?=//)|\.(?=[a-z]{2,}/)|(?<=www)\.", re.IGNORECASE)


def escape(text: str) -> str:
    """Escape markdown, links and mentions. The result is at most twice as long."""
    text = _NUMBERED.sub(r"\1\\.", _MARKDOWN.sub(r"\\\g<0>", text))
    return _LINKS_AND_MENTIONS.sub("\\g<0>\u200b", text)

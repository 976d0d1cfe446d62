"""Showing text from outside in Discord, on a card or in an alarm, as nothing but text."""

import re

_MARKDOWN = re.compile(
    r"""
      [\\*~`|\[\]<]
    | (?<![A-Za-z0-9])_ | _(?![A-Za-z0-9])  # Inside a word, as in TORO_MAJOR, it is only itself.
    | ^[>\#+-]                              # Quotes, headings and lists.
    | :(?=[a-z_]\w*:)                       # Emoji by name.
    """,
    re.VERBOSE | re.MULTILINE,
)
_NUMBERED = re.compile(r"^(\d+)\.(?=\s)", re.MULTILINE)
# No backslash stops a mention, a bare link or an invitation; a gap of no width does.
_LIVE = re.compile(r"@|:(?=//)|\.(?=[a-z]{2,}/)|(?<=www)\.", re.IGNORECASE)


def escape(text: str) -> str:
    """Text that Discord shows as it is written, at no more than twice the length."""
    text = _NUMBERED.sub(r"\1\\.", _MARKDOWN.sub(r"\\\g<0>", text))
    return _LIVE.sub("\\g<0>\u200b", text)

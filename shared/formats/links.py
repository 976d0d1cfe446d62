"""Links from outside that are safe to show."""

import re

# No user name, and no character that could end a link in Markdown, HTML or a terminal.
_HTTPS = re.compile(r"https://([\w.-]{1,100})(?:[/?][\w./?&=%+~#:,;!@-]{0,300})?", re.ASCII)


def link_host(url: str | None) -> str | None:
    """The site that a plain https address leads to, or None for any other text."""
    found = _HTTPS.fullmatch(url or "")
    return found[1].removeprefix("www.") if found else None

"""The token with which a trader lets an assistant answer one revision of one card.

It is computed each time that it is shown or checked, and is never stored.
"""

import base64
import hmac
import re

from shared.events.requests import MAX_OBJECTIONS

_TOKEN_PATTERN = re.compile(r"(?<![A-Z0-9])OK-?[A-Z2-7]{5}-[A-Z2-7]{5}(?![A-Z0-9])", re.IGNORECASE)


def token_for(secret: str, signal_id: str, revision: int) -> str:
    mac = hmac.digest(secret.encode(), f"approve {signal_id} {revision}".encode(), "sha256")
    letters = base64.b32encode(mac).decode()
    return f"OK-{letters[:5]}-{letters[5:10]}"


def revision_of(token: str, secret: str, signal_id: str) -> int | None:
    """The revision of that signal's card to which a token belongs, if it belongs to any."""
    given = token.strip().upper().encode(errors="replace")
    for revision in range(1, MAX_OBJECTIONS + 2):
        if hmac.compare_digest(given, token_for(secret, signal_id, revision).encode()):
            return revision
    return None


def without_tokens(text: str) -> str:
    return _TOKEN_PATTERN.sub("[token]", text)

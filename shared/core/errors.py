"""The two kinds of trouble that are not bugs."""

from shared.formats.text import one_line


class UserError(Exception):
    """Something that the user can mend. The message names the cause and holds no secret."""


class Outage(Exception):
    """Something we depend on is away. The work is sound, so it waits and is never given up."""


def unknown_signal(signal_id: str, hint: str = "") -> UserError:
    """The id is as it was typed, so it may be anything."""
    cause = f"no signal has the id {one_line(signal_id, 200)}"
    return UserError(f"{cause}: {hint}" if hint else cause)

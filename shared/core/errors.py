"""Expected errors: a user's mistake, and an outage."""

from shared.formats.text import one_line


class UserError(Exception):
    """Something that the user can fix. The message names the cause and holds no secret."""


class Outage(Exception):
    """A dependency is unreachable. The work is retried until it succeeds, and never dropped."""


def unknown_signal(signal_id: str, hint: str = "") -> UserError:
    """The id comes from the user, so it is sanitised and clipped."""
    cause = f"no signal has the id {one_line(signal_id, 200)}"
    return UserError(f"{cause}: {hint}" if hint else cause)

"""Expected errors: a user's mistake, and an outage."""

from collections.abc import Iterator
from contextlib import contextmanager

from shared.formats.text import one_line


class UserError(Exception):
    """Something that the user can fix. The message names the cause and holds no secret."""


class Outage(Exception):
    """A dependency is unreachable. The work is retried until it succeeds, and never dropped."""


@contextmanager
def disk_errors(
    failed: str, kind: type[Exception] = UserError, *, name_file: bool = False
) -> Iterator[None]:
    """Turn an OSError into an expected error that starts with those words."""
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if name_file and error.filename else ""
        raise kind(f"{failed}: {error.strerror}{where}") from None


def unknown_signal(signal_id: str, hint: str = "") -> UserError:
    """The id comes from the user, so it is sanitised and clipped."""
    cause = f"no signal has the id {one_line(signal_id, 200)}"
    return UserError(f"{cause}: {hint}" if hint else cause)

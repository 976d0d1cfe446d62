"""Reads the quantities, prices and times that a trader types, exactly."""

import re
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

from shared.core.errors import UserError
from shared.formats.dates import read_time
from shared.formats.numbers import read_number
from shared.formats.text import one_line
from shared.trading.hours import NEW_YORK, new_york_date, new_york_time

Typed = str | int | float | Decimal

MAX_PRICE = 10_000_000
MAX_QUANTITY = 1_000_000_000
DATE_ONLY_TIME = time(16)  # In New York, for a fill whose time of day is not known.

_CLOCK_SKEW = timedelta(minutes=5)
_EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)
_FINEST = Decimal("1e-8")


def read_amount(typed: Typed, name: str, most: int, *, signed: bool = False) -> Decimal:
    """Read `1,000` as a thousand, and `$4.10` or `4,10` as 4.10."""
    try:
        value = read_number(str(typed)[:60], decimal=".")
    except ValueError:
        value = None
    if value is None:
        raise UserError(f"{name} must be a number, not '{one_line(str(typed), 30)}'")
    if not (-most if signed else 0) <= value <= most:
        raise UserError(f"{name} must be from {-most if signed else 0:,} to {most:,}")
    exact = Decimal(repr(value + 0.0))
    if exact != exact.quantize(_FINEST):
        raise UserError(f"{name} can have up to 8 decimal places")
    return Decimal(format(exact.normalize(), "f"))


def read_quantity(typed: Typed) -> Decimal:
    if not (quantity := read_amount(typed, "the quantity", MAX_QUANTITY, signed=True)):
        raise UserError("the quantity cannot be 0")
    return quantity


def read_fill_time(typed: str | datetime | None, now: datetime) -> tuple[datetime, bool]:
    """The time, in New York unless it names a zone, and whether the time of day was given."""
    if not typed:
        return now, True
    has_time = True
    if isinstance(typed, datetime):
        at = typed
    else:
        is_clock = re.fullmatch(r"\d\d?:\d\d(:\d\d)? ?([ap]m)?", typed.strip(), re.IGNORECASE)
        try:
            at = read_time(f"{new_york_date(now)} {typed}" if is_clock else typed, day_first=False)
        except ValueError as error:
            raise UserError(f"'{one_line(typed, 40)}' is not a time: {error}") from None
        has_time = ":" in typed or at.time() != time.min
    if not has_time and at.date() <= new_york_date(now):
        at = min(new_york_time(at.date(), DATE_ONLY_TIME), now)
    at = at if at.tzinfo else at.replace(tzinfo=NEW_YORK)
    if not _EARLIEST <= at <= now + _CLOCK_SKEW:
        raise UserError("the time of a fill must be in the past, and after 1990")
    return at.astimezone(UTC), has_time

"""Parse and format numbers."""

import math
import re
from datetime import timedelta
from decimal import Decimal

_BLANKS = {"", "-", "--", "—", "–", "?", "n/a", "#n/a", "na", "nan", "null", "none", "nil"}
_PLAIN = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?")
_SPACED = re.compile(r"[1-9][0-9]{0,2}([ '’][0-9]{3})+([.,][0-9]+)?")
_DECIMAL_COMMA = re.compile(r"([0-9]+|[1-9][0-9]{0,2}(\.[0-9]{3})+),[0-9]+")
_AMBIGUOUS = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")


def read_number(text: str, *, decimal: str | None = None) -> float | None:
    """Read `1,234.50`, `$12`, `238,45`, `(40)` or `−3`; None for a blank, `NaN` or `n/a`.

    `decimal` is the decimal mark, where the source is known to use one. Without it `1.234` is a
    fraction and `1,234` is refused as ambiguous. Raises ValueError with the cause.
    """
    body = " ".join(text.split()).replace("−", "-")
    if body.lower() in _BLANKS:
        return None
    if body.startswith("(") and body.endswith(")"):
        body = "-" + body[1:-1]
    body = re.sub(r"^([+-]?) ?(?:US\$|[$€£]) ?|\s?(?:[$€£]|USD)$", r"\1", body, count=1)
    sign = -1 if body.startswith("-") else 1
    digits = body[1:] if body[:1] in "+-" else body

    if ambiguous := _AMBIGUOUS.fullmatch(digits):
        if decimal is None and ambiguous[1] == ",":
            raise ValueError(f"{digits} may be thousands or decimals: write it with a point")
        digits = digits.replace(ambiguous[1], "." if ambiguous[1] == (decimal or ".") else "")
    elif _GROUPED.fullmatch(digits):
        digits = digits.replace(",", "")
    elif _SPACED.fullmatch(digits):
        digits = re.sub("[ '’]", "", digits).replace(",", ".")
    elif _DECIMAL_COMMA.fullmatch(digits):
        digits = digits.replace(".", "").replace(",", ".")
    if not _PLAIN.fullmatch(digits) or not math.isfinite(value := float(digits)):
        raise ValueError("it is not a number")
    return sign * value


def read_retry_after(header: str) -> float | None:
    """The number in a `Retry-After` header. None for a date, or anything else."""
    return float(header) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header) else None


def show_number(value: float) -> str:
    """A number without trailing zeros or an exponent: `45`, `67.4`, `0.00001`."""
    text = f"{value:.12g}"
    return text if text[-1].isdigit() and "e" not in text else format(Decimal(text), "f")


def show_price(value: float) -> str:
    """A price with at least cents, and any finer digits that it has: `612.40`, `1.08425`."""
    text = show_number(value)
    if "." not in text:
        return text + ".00"
    return text + "0" if text[-2] == "." else text


def show_count(value: float) -> str:
    """A quantity, in words from a million up: `35.08 billion`, `812,500`."""
    for name, scale in (("trillion", 1e12), ("billion", 1e9), ("million", 1e6)):
        if abs(value) >= scale:
            return f"{value / scale:,.2f} {name}"
    return f"{value:,.0f}"


def dollars(amount: float | Decimal) -> str:
    """An amount that is not negative, with cents only if it has any: `$1,250`, `$3.50`."""
    return f"${amount:,.2f}".removesuffix(".00")


def show_usd(value: float) -> str:
    """A gain or a loss, always with its sign. A loss that rounds to zero is `+$0.00`."""
    return f"{'-' if round(value, 2) < 0 else '+'}${abs(value):,.2f}"


def show_money(value: float, currency: str | None) -> str:
    """`$35.08 billion`, `-$0.12`, `759.69 billion TWD`. No currency is ever assumed."""
    sign, size = "-" if value < 0 else "", abs(value)
    digits = show_count(size) if size >= 10_000 else show_price(round(size, 2 if size > 0.1 else 4))
    if currency == "USD":
        return f"{sign}${digits}"
    return f"{sign}{digits} {currency or '(currency not given)'}"


def show_atr(value: float) -> str:
    """To the cent, or to two digits if it is small."""
    return show_price(round(value, 2) if value >= 0.1 else float(f"{value:.2g}"))


def show_span(span: timedelta) -> str:
    """A length of time in its largest sensible unit: `45s`, `12m`, `3.5h`, `2d`."""
    seconds = max(span.total_seconds(), 0)
    if seconds < 90:
        return f"{seconds:.0f}s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f}m"
    if seconds < 48 * 3600:
        return f"{show_number(round(seconds / 3600, 1))}h"
    return f"{seconds / 86400:.0f}d"


def show_elapsed(span: timedelta) -> str:
    """Time since a trail began: `+24ms`, `+12m`."""
    seconds = span.total_seconds()
    return f"+{max(seconds, 0) * 1000:.0f}ms" if seconds < 10 else f"+{show_span(span)}"


def exact(number: float) -> Decimal:
    """The decimal that was written. In floats, 1.10 - 1.00 is over 0.10 and loses a share."""
    return Decimal(str(number or 0).removesuffix(".0"))


def as_number(value: Decimal) -> int | float:
    """For JSON, where a whole amount has no decimal point."""
    return int(value) if value == int(value) else float(value)

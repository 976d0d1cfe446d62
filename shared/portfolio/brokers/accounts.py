"""Tells a broker's accounts apart. Only the last three digits of a number are kept.

That is all that Schwab's files show, and thinkorswim's must match them.
"""

import re

from msgspec.structs import replace

from shared.events.journal import Origin

_IN_CELL = re.compile(r"[\d*X]{2}(\d{3})$")
_IN_TITLE = re.compile(
    r"Transactions +for account .*?(\d{3}) as of"  # Schwab
    r"|Account Statement for \S*(\d{3})"  # thinkorswim
    r"|Account Information Data Account \S*(\d{3})$"  # Not one that consolidates several.
)
_IN_FILE_NAME = re.compile(
    r"XXX-?\d*(\d{3})_Transactions"  # Schwab
    r"|History_for_Account_[A-Z\d]\d{5}(\d{3})(?!\d)"  # Fidelity: nine characters, so not a date.
    r"|transactions_history_x[A-Z\d]*(\d{3})_"  # tastytrade
)


def account_in_cell(cell: str) -> str | None:
    return _digits(_IN_CELL.search(cell[:100]))


def account_in_title(line: str) -> str | None:
    return _digits(_IN_TITLE.match(line[:200]))


def account_in_file_name(name: str) -> str | None:
    return _digits(_IN_FILE_NAME.search(name[:255]))


def _digits(found: re.Match[str] | None) -> str | None:
    return "".join(found.groups("")) if found else None


def is_same_account(one: Origin, other: Origin) -> bool | None:
    """None if they do not show. Numbers decide before names, which may be mistyped."""
    for first, second in (one.account, other.account), (one.account_name, other.account_name):
        if first and second:
            return first == second
    return None


def with_account(origin: Origin, other: Origin) -> Origin:
    """`origin`, with the number if it lacks one, and with the later name, which is `other`'s."""
    account, name = origin.account or other.account, other.account_name or origin.account_name
    return replace(origin, account=account, account_name=name)

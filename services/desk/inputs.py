"""Parses form and JSON fields, and identifies the desk to the command API."""

import re
from collections.abc import Mapping

from shared.api.requests import Caller, read_field
from shared.core.errors import UserError
from shared.events.base import Requester
from shared.events.requests import DECISION_WORDS, Decision
from shared.formats.numbers import read_number

MAX_NUMBER_CHARS = 30


def new_caller() -> Caller:
    return Caller(Requester(surface="desk", user_id="trader"), wait_seconds=3)


def read_decision(word: object) -> Decision:
    if isinstance(word, str) and (decision := DECISION_WORDS.get(word.lower())):
        return decision
    raise UserError("the decision must be take, pass or watch")


def read_revision(value: object) -> int | None:
    """JSON sends a number, and a form sends its digits."""
    if value is None:
        return None
    if not (isinstance(value, int | str) and re.fullmatch("[1-9][0-9]{0,2}", str(value))):
        raise UserError("the revision must be a whole number from 1 to 999")
    return int(value)


def read_fill(form: Mapping[str, object]) -> tuple[float, float | None, float, bool]:
    """The entry, the exit, the quantity, and whether that counts shares."""
    entry, exit_price, quantity = (_number(form, name) for name in ("entry", "exit", "quantity"))
    if entry is None or quantity is None:
        raise UserError("a fill needs its entry and its quantity")
    if (unit := form.get("unit", "contracts")) not in ("contracts", "shares"):
        raise UserError("the unit must be contracts or shares")
    return entry, exit_price, quantity, unit == "shares"


def _number(form: Mapping[str, object], name: str) -> float | None:
    try:
        return read_number(
            read_field(form.get(name, ""), f"the {name}", MAX_NUMBER_CHARS), decimal="."
        )
    except ValueError as error:
        raise UserError(f"the {name} cannot be read: {error}") from None

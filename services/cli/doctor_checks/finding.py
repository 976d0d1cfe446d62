"""One line of the doctor's report."""

from typing import Literal

import msgspec


class Finding(msgspec.Struct, frozen=True):
    status: Literal["ok", "warning", "failure"]
    check: str
    text: str
    fix: str | None = msgspec.field(default=None, name="mend")


def ok(check: str, text: str) -> Finding:
    return Finding("ok", check, text)


def warning(check: str, text: str, fix: str) -> Finding:
    return Finding("warning", check, text, fix)


def failure(check: str, text: str, fix: str) -> Finding:
    return Finding("failure", check, text, fix)

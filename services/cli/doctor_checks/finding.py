"""One line of the doctor's report."""

from typing import Literal

import msgspec


class Finding(msgspec.Struct, frozen=True):
    status: Literal["ok", "warning", "failure"]
    check: str
    text: str
    mend: str | None = None


def ok(check: str, text: str) -> Finding:
    return Finding("ok", check, text)


def warning(check: str, text: str, mend: str) -> Finding:
    return Finding("warning", check, text, mend)


def failure(check: str, text: str, mend: str) -> Finding:
    return Finding("failure", check, text, mend)

"""Variables from the environment and `.env`, and the checks that groups of settings share."""

import io
import os
import re
from collections import UserDict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from dotenv.parser import parse_stream

from shared.core.errors import UserError
from shared.core.files import read_text
from shared.formats.text import one_line

MAX_ENV_BYTES = 64 * 1024


class BadLine(NamedTuple):
    """A line of `.env` that cannot be read."""

    error: str  # It does not quote the line, which may hold a secret.
    text: str


class Variables(UserDict[str, str]):
    """The environment, over the lines of `.env`. An empty value is an unset one.

    Reading a variable that is named on a bad line raises that line's error.
    """

    def __init__(
        self,
        environment: Mapping[str, str],
        dotenv: Mapping[str, str] | None = None,
        bad_lines: Sequence[BadLine] = (),
    ) -> None:
        given = {**(dotenv or {}), **environment}
        self._in_environment, self.bad_lines = set(environment), bad_lines
        self.data = {
            name: value.strip()
            for name, value in given.items()
            if value.strip() and not self._error_about(name)
        }

    def __getitem__(self, name: str) -> str:
        if error := self._error_about(name):
            raise UserError(error)
        return self.data[name]

    def __contains__(self, name: object) -> bool:
        return name in self.data or bool(self._error_about(str(name)))

    def _error_about(self, name: str) -> str | None:
        errors = (line.error for line in self.bad_lines if _letters(name) in _letters(line.text))
        return None if name in self._in_environment else next(errors, None)


def with_dotenv(environment: Mapping[str, str]) -> Variables:
    dotenv = Path(".env")
    return read_dotenv(dotenv, environment) if dotenv.is_file() else Variables(environment)


def read_dotenv(path: Path, environment: Mapping[str, str] | None = None) -> Variables:
    """Read `NAME=value` lines. Values are taken as written, with no `$` expansion."""
    values, bad_lines = {}, []
    for line in parse_stream(io.StringIO(read_text(path, MAX_ENV_BYTES))):
        if line.error or line.key is not None:
            text = line.original.string
            where = f"{path} line {line.original.line + text[: -len(text.lstrip())].count(chr(10))}"
            if line.value is None or not re.fullmatch(r"\w+", line.key or "", re.ASCII):
                bad_lines.append(BadLine(f"{where} is not NAME=value", text))
            elif line.value.startswith(("“", "‘", "„")):
                error = f"{where} has curly quotes: use straight ones, or none"
                bad_lines.append(BadLine(error, text))
            else:
                values[str(line.key).upper()] = line.value
    return Variables(environment or {}, values, bad_lines)


def _letters(text: str) -> str:
    """So that `redis url: ...` still counts as a mention of REDIS_URL."""
    return re.sub(r"[^A-Z0-9]", "", text.upper())


def read_url(env: Mapping[str, str], name: str, *schemes: str) -> str | None:
    if name not in env:
        return None
    try:
        parts = urlsplit(env[name])
        is_valid = parts.scheme in schemes and parts.port != 0
        is_valid = is_valid and bool(parts.path if parts.scheme == "unix" else parts.hostname)
    except ValueError:
        is_valid = False
    if not is_valid:  # Not echoed: a URL may hold a password.
        raise UserError(f"{name} must be a URL that starts with {' or '.join(schemes)}://")
    return env[name].rstrip("/")


def read_path(env: Mapping[str, str], name: str, default: Path) -> Path:
    if re.search(r"[\x00-\x1f]", env.get(name, "")):
        raise invalid_setting(
            env, name, "a path (in .env, put one with backslashes in single quotes)"
        )
    return Path(os.path.expanduser(env.get(name, default))).absolute()  # noqa: PTH111 - never raises


def read_seconds(env: Mapping[str, str], name: str, default: float) -> float:
    try:
        if 0.05 <= (seconds := float(env.get(name, default))) <= 86400:
            return seconds
    except ValueError:
        pass
    raise invalid_setting(env, name, "a number of seconds from 0.05 to 86400")


def invalid_setting(env: Mapping[str, str], name: str, expected: str) -> UserError:
    return UserError(f"{name} must be {expected}, not {one_line(env[name], 200)!r}")

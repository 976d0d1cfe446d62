"""Update the parts of the manual that are generated from the code.

    ops/uv run --frozen python -m ops.update_docs

A table under `<!-- generated: NAME -->` gets its rows from `TABLES[NAME]`. Any column that those
rows lack is written by hand in the page, and is kept. A number after `<!--NAME-->` or
`<!--NAME.key-->` is the value of that constant in the committee's rules.
"""

import inspect
import json
import pkgutil
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path

import msgspec

from services.cli.command_list import COMMANDS
from services.cli.main import load_command
from shared.config.rules import Rules
from shared.config.weights import CONCERN_COSTS, POINT_WEIGHTS
from shared.events import EVENTS
from shared.events.base import tag_of
from shared.trading.call import BEST_ACTIONS

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
BLANK = "TODO"  # Marks a cell of a new row that must be written by hand.

Rows = Iterator[dict[str, str]]


def _code(*words: str) -> str:
    return " ".join(f"`{word}`" for word in words)


def _summary(text: str) -> str:
    return " ".join(text.split("\n\n")[0].split())


@cache
def _constants() -> dict:
    return {
        name: value
        for package in map(
            import_module,
            ("services.committee", "shared.config", "shared.trading", "shared.options"),
        )
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for name, value in vars(import_module(module.name)).items()
    }


def _usage(param) -> str:
    value = param.metavar or param.name.upper()
    if param.param_type_name == "option":
        value = f"{param.opts[0]} {param.metavar or 'TEXT'}"
    value = value.replace("|", "/")  # A bar would end the table's cell.
    return value if param.required else f"[{value.strip('[]')}]"


def commands(group=None, prefix: str = "") -> Rows:
    found = group.commands if group else {name: load_command(name) for name in COMMANDS}
    for name, command in found.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
            continue
        needed = [p for p in command.params if p.required or p.param_type_name == "argument"]
        usage = " ".join(map(_usage, needed))
        yield {
            "Command": _code(prefix + name),
            "Arguments": usage and _code(usage),
            "Purpose": _summary(command.help),
        }


def rules() -> Rows:
    for table, keys in msgspec.to_builtins(Rules()).items():
        for key, default in keys.items():
            shown = "Unset" if default is None else _code(json.dumps(default))
            yield {"Key": _code(f"{table}.{key}"), "Default": shown}


def evidence() -> Rows:
    for name, weight in POINT_WEIGHTS.items():
        if weight:
            yield {"Point": _code(name), "Weight": str(weight)}
    yield {"Point": _code(*(n for n, weight in POINT_WEIGHTS.items() if not weight)), "Weight": "0"}


def concerns() -> Rows:
    for name, best_call in BEST_ACTIONS.items():
        cost = CONCERN_COSTS.get(name, 0)
        yield {"Concern": _code(name), "Cost": str(cost), "Best call": best_call}


def streams() -> Rows:
    for stream in dict.fromkeys(event.stream for event in EVENTS):
        tags = [tag_of(event) for event in EVENTS if event.stream == stream]
        yield {"Stream": _code(stream), "Events": _code(*tags)}


def events() -> Rows:
    for event in EVENTS:
        yield {
            "Event": _code(tag_of(event)),
            "Fields": _code(*(field for field in event.__struct_encode_fields__ if field != "at")),
            "Meaning": _summary(inspect.getdoc(event)),
        }


TABLES = {table.__name__: table for table in (commands, rules, evidence, concerns, streams, events)}


def _table(match: re.Match[str]) -> str:
    marker, heading, rule, *lines = match[0].splitlines()
    columns, *old_rows = ([c.strip() for c in line[1:-1].split("|")] for line in (heading, *lines))
    old = {cells[0]: dict(zip(columns, cells, strict=True)) for cells in old_rows}
    rows = (old.get(row[columns[0]], {}) | row for row in TABLES[match[1]]())
    lines = [f"| {' | '.join(row.get(column, BLANK) for column in columns)} |" for row in rows]
    return "\n".join([marker, heading, rule, *lines, ""])


def _number(match: re.Match[str]) -> str:
    name, _, key = match[1].partition(".")
    value = _constants()[name]
    if key:
        value = value[int(key) if key.isdigit() else key]
    return f"<!--{match[1]}-->{value}"


def updated(page: str) -> str:
    """The page's text, with every generated table and number brought up to date."""
    page = re.sub(r"<!-- generated: (\w+) -->\n(?:\|.*\|\n)+", _table, page)
    return re.sub(r"<!--([A-Z][\w.]+)-->-?\d+(?:\.\d+)?", _number, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(updated(path.read_text("utf-8")), "utf-8")

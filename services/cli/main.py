"""The entry point: builds the Typer app and reports expected errors."""

import atexit
import gc
import sys
from importlib import import_module
from keyword import iskeyword
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from services.cli.command_list import COMMANDS, PANELS
from shared.core.errors import Outage, UserError


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class _LazyGroup(_Group):
    """Lists the commands without importing any, so that `--help` is fast."""

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        return name, name and load_command(name), rest


def load_command(name: str) -> Any:
    from services.cli.process import command

    module, summary = COMMANDS[name]
    function = name.replace("-", "_") + ("_" if iskeyword(name) else "")
    found = getattr(import_module(f"services.cli.{module}"), function)
    parent = typer.Typer()
    if isinstance(found, dict):
        group = typer.Typer(name=name, cls=_Group, help=summary, no_args_is_help=True)
        for subcommand, work in found.items():
            group.command(subcommand, cls=_Command)(command(work))
        parent.add_typer(group)
    else:
        parent.command(name, cls=_Command, help=summary)(command(found))
    return typer.main.get_group(parent).commands[name]


def _with_bare_flags(params: list[Any]) -> list[Any]:
    """Typer's help would show `--json <bool>`, as if a value were to follow."""
    for each in params:
        if isinstance(each, TyperOption) and each.is_flag:
            each.metavar = ""
    return params


app = typer.Typer(
    cls=_LazyGroup,
    help="A trade desk: alerts pass rule gates, a committee argues them, and you decide.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for panel, commands in PANELS.items():
    for name, (_, summary) in commands.items():
        app.command(name, help=summary, rich_help_panel=panel)(lambda: None)


def main() -> None:
    gc.set_threshold(20_000, 20, 20)  # By default, GC takes a third of a large import.
    atexit.register(gc.freeze)  # Or the interpreter scans every object several times as it exits.
    try:
        app(prog_name="committee")
    except (UserError, Outage, OSError) as error:
        from shared.formats.text import printable

        sys.exit(f"committee: {printable(str(error))}")

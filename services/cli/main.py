"""The entry point: builds the Typer app and reports expected errors."""

import gc
import sys
from collections.abc import Callable, Sequence
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from services.cli.arguments import assistant, reports, running, signals, storage
from shared.core.errors import Outage, UserError

PANELS: dict[str, Sequence[Callable[..., None]]] = {
    "Run the desk": running.COMMANDS,
    "Alerts and cards": signals.COMMANDS,
    "Reports": reports.COMMANDS,
    "Storage": storage.COMMANDS,
    "Assistant": assistant.COMMANDS,
}


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


def _with_bare_flags(params: list[Any]) -> list[Any]:
    """Typer's help would show `--json <bool>`, as if a value were to follow."""
    for each in params:
        if isinstance(each, TyperOption) and each.is_flag:
            each.metavar = ""
    return params


app = typer.Typer(
    cls=_Group,
    help="A trade desk: alerts pass rule gates, a committee argues them, and you decide.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for panel, commands in PANELS.items():
    for command in commands:
        app.command(cls=_Command, rich_help_panel=panel)(command)
for session_command in assistant.sessions.registered_commands:
    session_command.cls = _Command
app.add_typer(assistant.sessions, name="session", cls=_Group, rich_help_panel="Assistant")


def main() -> None:
    gc.set_threshold(20_000, 20, 20)  # By default, GC takes a third of a large import.
    try:
        app(prog_name="committee")
    except (UserError, Outage, OSError) as error:
        from shared.formats.text import printable

        sys.exit(f"committee: {printable(str(error))}")

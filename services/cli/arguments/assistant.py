"""Arguments of `mcp` and `session`."""

from typing import Annotated

import typer

from services.cli.arguments import Json


def mcp(
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="Continue this session.")
    ] = None,
) -> None:
    """Serve the desk to a desktop assistant, as one MCP tool on stdin and stdout."""
    from services.cli import assistant

    assistant.serve_mcp(session)


COMMANDS = (mcp,)

sessions = typer.Typer(help="Open, list and end an assistant's sessions.", no_args_is_help=True)


@sessions.command("new")
def new_session(json: Json = False) -> None:
    """Open a session, and print its id."""
    from services.cli import assistant

    assistant.new(json)


@sessions.command("checkpoint")
def checkpoint_session(
    session_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Default: the one last used.")
    ] = None,
    hypothesis: Annotated[str | None, typer.Option(help="What you now believe.")] = None,
    intuition: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    question: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    stance: Annotated[str | None, typer.Option(help="Your current line of thought.")] = None,
    discarded: Annotated[list[str] | None, typer.Option(help="May be repeated.")] = None,
    json: Json = False,
) -> None:
    """End a session, and start a new one with its last five snapshots."""
    from services.cli import assistant

    snapshot = {
        "hypothesis": hypothesis or "",
        "intuitions": intuition or [],
        "questions": question or [],
        "cognitive_momentum": {"operator_stance": stance or "", "discarded_paths": discarded or []},
    }
    assistant.checkpoint(session_id, snapshot, json)


@sessions.command("list")
def list_sessions(json: Json = False) -> None:
    """List the sessions, oldest first."""
    from services.cli import assistant

    assistant.show_all(json)


@sessions.command("close")
def close_session(
    session_id: Annotated[str, typer.Argument(metavar="ID")], json: Json = False
) -> None:
    """End a session without starting a new one."""
    from services.cli import assistant

    assistant.close(session_id, json)

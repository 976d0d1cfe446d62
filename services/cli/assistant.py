"""`mcp` and `session`: serve a desktop assistant, and manage its sessions."""

import asyncio
import os
from functools import cache
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from services.assistant.response_files.worker import write_sessions
from services.assistant.sessions import lifecycle
from services.assistant.sessions.session import CheckpointNotes, Session, why_ended
from services.cli.arguments import Json
from services.cli.output import say, say_json, say_result, say_table, warn
from services.cli.process import until_stopped
from services.cli.wiring import Wiring, open_bus
from shared.api.follow_rules import following_rules
from shared.bus import Bus
from shared.bus.health_data import run_heartbeat
from shared.config.settings import Settings, load_settings
from shared.core.errors import Outage, UserError
from shared.events.alerts import Signal
from shared.formats.times import show_time
from shared.market import open_market
from shared.views.worker_health import MCP_GROUP

if TYPE_CHECKING:
    from services.assistant.mcp.tool import Desk, Proposal


@until_stopped
async def mcp(
    session_id: Annotated[
        str | None, typer.Option("--session", metavar="ID", help="Continue this session.")
    ] = None,
) -> None:
    from services.assistant.mcp.server import serve_stdio

    settings, serving = load_settings(), None
    try:
        async with (
            open_bus(settings) as bus,
            following_rules(bus, settings.rules_source, records_edits=False),
        ):
            if session_id:
                last = await lifecycle.latest_successor(bus, session_id)
                if last.status != "ACTIVE":
                    raise UserError(why_ended(last))
            serving = asyncio.create_task(serve_stdio(mcp_desk(bus, settings, session_id)))
            heartbeat = asyncio.create_task(run_heartbeat(bus, MCP_GROUP))
            try:
                await asyncio.shield(serving)
            finally:
                heartbeat.cancel()
                await asyncio.wait([heartbeat])
    finally:
        if serving and not serving.done():
            os._exit(0)  # The thread that reads stdin cannot be stopped, and would block the exit.


def mcp_desk(bus: Bus, settings: Settings, session_id: str | None = None) -> "Desk":
    """The market and the option analysis are loaded on first use, to keep the start quick."""
    from services.assistant.mcp.conversation import Conversation
    from services.assistant.mcp.tool import Desk
    from services.cli.market_arguments import read_any_ticker, read_underlying

    market = cache(lambda: open_market(settings.market_data, bus.clock))

    async def propose(idea: Signal, strategy: str | None) -> "Proposal":
        from services.cli import options

        return await options.propose(settings, market(), idea, strategy)

    conversation, book = Conversation(bus, settings, session_id), Wiring(bus, settings).merged_book
    return Desk(
        bus, settings, conversation, market, book, read_any_ticker, read_underlying, propose
    )


async def new_session(as_json: Json = False) -> None:
    """Open a session, and print its id."""
    async with open_bus(settings := load_settings()) as bus:
        await _save_and_show(bus, settings, await lifecycle.open_session(bus), as_json)


async def checkpoint_session(
    session_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Default: the one last used.")
    ] = None,
    hypothesis: Annotated[str | None, typer.Option(help="What you now believe.")] = None,
    intuition: Annotated[list[str] | None, typer.Option(help="A hunch. May be repeated.")] = None,
    question: Annotated[
        list[str] | None, typer.Option(help="An open question. May be repeated.")
    ] = None,
    stance: Annotated[str | None, typer.Option(help="Your current line of thought.")] = None,
    discarded: Annotated[
        list[str] | None, typer.Option(help="A dropped idea. May be repeated.")
    ] = None,
    as_json: Json = False,
) -> None:
    """End a session, and start a new one with its last five snapshots."""
    snapshot = {
        "hypothesis": hypothesis or "",
        "intuitions": intuition or [],
        "questions": question or [],
        "cognitive_momentum": {"operator_stance": stance or "", "discarded_paths": discarded or []},
    }
    try:
        notes = msgspec.convert(snapshot, CheckpointNotes)
    except msgspec.ValidationError as error:
        raise UserError(f"the snapshot is too long, so nothing was changed: {error}") from None
    async with open_bus(settings := load_settings()) as bus:
        if session_id is None:
            session_id = (await lifecycle.last_used(bus)).id
        successor = await lifecycle.checkpoint(bus, session_id, notes)
        await _save_and_show(bus, settings, successor, as_json)


async def close_session(
    session_id: Annotated[str, typer.Argument(metavar="ID")], as_json: Json = False
) -> None:
    """End a session without starting a new one."""
    async with open_bus(settings := load_settings()) as bus:
        await _save_and_show(bus, settings, await lifecycle.close(bus, session_id), as_json)


async def list_sessions(as_json: Json = False) -> None:
    """List the sessions, oldest first."""
    async with open_bus(settings := load_settings()) as bus:
        found = await lifecycle.all_sessions(bus)
        await _save(bus, settings, *(each.id for each in reversed(found)))
    if as_json:
        say_json([_as_json(each) for each in found])
    elif found:
        rows = [(s.id, s.status, show_time(s.started_at), str(len(s.snapshots))) for s in found]
        say_table([("Session", "Status", "Started", "Snapshots"), *rows], heading=True)
    else:
        say("There are no sessions.")


session = {
    "new": new_session,
    "checkpoint": checkpoint_session,
    "close": close_session,
    "list": list_sessions,
}


async def _save_and_show(bus: Bus, settings: Settings, session: Session, as_json: bool) -> None:
    await _save(bus, settings, *filter(None, (session.id, session.predecessor)))
    text = session.id if session.status == "ACTIVE" else f"Closed {session.id}."
    say_result(as_json, _as_json(session), text)


async def _save(bus: Bus, settings: Settings, *session_ids: str) -> None:
    try:
        await write_sessions(bus, settings.data_dir, session_ids)
    except Outage as outage:
        warn(f"the session is stored, but its file is out of date: {outage}")


def _as_json(session: Session) -> dict[str, object]:
    fields = dict(vars(session))
    return {"session_id": fields.pop("id"), **fields}

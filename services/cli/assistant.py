"""`mcp` and `session`: serve a desktop assistant, and manage its sessions."""

import asyncio
import os
from collections.abc import Mapping

import msgspec

from services.assistant.response_files.worker import write_sessions
from services.assistant.sessions import lifecycle
from services.assistant.sessions.session import CheckpointNotes, Session, why_ended
from services.cli.output import say, say_json, say_table, warn
from services.cli.process import command, until_stopped
from services.cli.wiring import open_bus
from shared.bus import Bus
from shared.bus.health_data import run_heartbeat
from shared.config.settings import Settings, load_settings
from shared.core.errors import Outage, UserError
from shared.formats.times import show_time
from shared.views.worker_health import MCP_GROUP


@until_stopped
async def serve_mcp(session_id: str | None) -> None:
    from services.assistant.mcp.conversation import Lens
    from services.assistant.mcp.server import serve_stdio

    settings, serving = load_settings(), None
    try:
        async with open_bus(settings) as bus:
            if session_id:
                last = await lifecycle.latest_successor(bus, session_id)
                if last.status != "ACTIVE":
                    raise UserError(why_ended(last))
            serving = asyncio.create_task(serve_stdio(Lens(bus, settings, session_id)))
            heartbeat = asyncio.create_task(run_heartbeat(bus, MCP_GROUP))
            try:
                await asyncio.shield(serving)
            finally:
                heartbeat.cancel()
                await asyncio.wait([heartbeat])
    finally:
        if serving and not serving.done():
            os._exit(0)  # The thread that reads stdin cannot be stopped, and would block the exit.


@command
async def new(as_json: bool) -> None:
    async with open_bus(settings := load_settings()) as bus:
        await _save_and_show(bus, settings, await lifecycle.open_session(bus), as_json)


@command
async def checkpoint(session_id: str | None, snapshot: Mapping[str, object], as_json: bool) -> None:
    try:
        notes = msgspec.convert(snapshot, CheckpointNotes)
    except msgspec.ValidationError as error:
        raise UserError(f"the snapshot is too long, so nothing was changed: {error}") from None
    async with open_bus(settings := load_settings()) as bus:
        if session_id is None:
            session_id = (await lifecycle.last_used(bus)).id
        successor = await lifecycle.checkpoint(bus, session_id, notes)
        await _save_and_show(bus, settings, successor, as_json)


@command
async def close(session_id: str, as_json: bool) -> None:
    async with open_bus(settings := load_settings()) as bus:
        await _save_and_show(bus, settings, await lifecycle.close(bus, session_id), as_json)


@command
async def show_all(as_json: bool) -> None:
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


async def _save_and_show(bus: Bus, settings: Settings, session: Session, as_json: bool) -> None:
    await _save(bus, settings, *filter(None, (session.id, session.predecessor)))
    if as_json:
        say_json(_as_json(session))
    else:
        say(session.id if session.status == "ACTIVE" else f"Closed {session.id}.")


async def _save(bus: Bus, settings: Settings, *session_ids: str) -> None:
    try:
        await write_sessions(bus, settings.data_dir, session_ids)
    except Outage as outage:
        warn(f"the session is stored, but its file is out of date: {outage}")


def _as_json(session: Session) -> dict[str, object]:
    fields = dict(vars(session))
    return {"session_id": fields.pop("id"), **fields}

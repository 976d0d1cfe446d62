"""Reads what a run left in Redis and in its data folder, and rebuilds what can be rebuilt."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec

from ops.chaos.evidence import PostedCard, Stored
from ops.simulation.channel import Channel
from ops.simulation.checks import SimulatedEvidence
from ops.simulation.processes import Host, HostBus
from services.discord_publisher.bot.embed import content_for, fingerprint_of
from services.discord_publisher.decide import _OPEN_CARD_TOPICS
from services.projector.worker import project
from shared.api.scorecard import read_scorecard
from shared.core.database import FILE_NAME
from shared.events.notices import NoticeRequested
from shared.portfolio.journal import Journal
from shared.render.notice_card import notice_card
from shared.store.journal import read_journal
from shared.store.read_models import ReadModels
from tests.assistant.answers import front_matter
from tests.support import stored

_POSITIONS = "positions"  # It names the build, so it must differ.


def add_messages(seen: SimulatedEvidence, channel: Channel) -> None:
    for card in (message.card for message in channel.messages.values() if message.card):
        if card.call:
            seen.cards.append(PostedCard(card.signal.id, content_for(card, ()), card.call.revision))
        elif (card.footer or "").startswith("Whale alert: "):
            seen.prompts.append(card.footer)
        else:
            seen.notices.append(fingerprint_of(card))
    seen.alarms = channel.alarms


async def add_stored(seen: SimulatedEvidence, host: Host, folder: Path) -> None:
    """Logs and read models are taken as the workers left them."""
    await HostBus(host).archive_reader.sync_index()  # It is filled only when it is read.
    seen.live_logs, seen.live_tables = _logs(folder), _tables(folder)
    seen.live_tables |= await _saved_results(HostBus(host))
    _delete_derived_files(folder)
    await project(bus := HostBus(host), folder / "rebuilt")
    await ReadModels(bus).update()
    await bus.archive_reader.sync_index()
    seen.rebuilt_logs, seen.rebuilt_tables = _logs(folder / "rebuilt"), _tables(folder)
    seen.rebuilt_tables |= await _saved_results(bus)
    seen.live_tables["the desk's journal"] = _contents(seen.live_journal)
    seen.rebuilt_tables["the desk's journal"] = seen.rebuilt_tables["the saved journal"]
    for event in await stored(bus):
        data = msgspec.json.decode(msgspec.json.encode(event))
        seen.events.append(Stored(data["type"].rpartition(".")[0], event.subject, data))
        if isinstance(event, NoticeRequested) and not (event.trade and event.trade.in_digest):
            seen.due_notices[fingerprint := fingerprint_of(notice_card(event))] += 1
            seen.optional_notices[fingerprint] += event.topic in _OPEN_CARD_TOPICS
    seen.logged = [
        json.loads(line)["signal_id"]
        for name, text in seen.live_logs.items()
        if name.startswith("gatekeeper")
        for line in text.splitlines()
    ]
    seen.response_files = _responses(folder)


async def _saved_results(bus: HostBus) -> dict[str, list]:
    return {
        "the saved journal": _contents(await read_journal(bus)),
        "the saved scorecard": [msgspec.json.encode(await read_scorecard(bus))],
    }


def _contents(journal: Journal) -> list:
    return [journal.length, journal.fills, journal.trades, journal.unconfirmed]


def _delete_derived_files(folder: Path) -> None:
    for path in folder.glob(".*"):
        if path.is_file():
            path.unlink()


def _responses(folder: Path) -> dict[str, str]:
    return {path.stem: front_matter(path)["response_id"] for path in folder.glob("responses/*.md")}


def _logs(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.glob("[a-z]*.jsonl*")}


def _tables(folder: Path) -> dict[str, list]:
    """Every table in the file, so that a new one is compared too."""
    with closing(sqlite3.connect(folder / FILE_NAME)) as db:
        return {
            name: db.execute(f'SELECT * FROM "{name}"').fetchall()
            for _, name, kind, *_ in db.execute("PRAGMA main.table_list").fetchall()
            if kind != "shadow" and name != _POSITIONS and not name.startswith("sqlite_")
        }

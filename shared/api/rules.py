"""Read, check and save the rules. They are recorded as an event, which every worker follows."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from shared.bus import Bus, Transaction
from shared.bus.recovery.watermark_file import WatermarkFile
from shared.config.rules import Rules
from shared.config.rules_file import MAX_RULES_BYTES, parse_rules
from shared.config.rules_source import RulesSource
from shared.config.settings import Settings
from shared.core.errors import Outage, UserError, disk_errors
from shared.core.files import read_text
from shared.events.base import Requester
from shared.events.control import RULES_TRAIL, RulesFile, RulesRecorded, rules_trail
from shared.views.rules import (
    id_of,
    is_change,
    last_record,
    notices_of,
    record_file,
    show_fault,
)

_versions: dict[str, Rules] = {}  # By id, which is a hash of the text.


class RulesInForce(NamedTuple):
    id: str
    text: str
    rules: Rules
    fault: str | None  # What is wrong with the file. The rest is then the last good version.


class RulesChanged(UserError):
    """A save was refused, because the rules changed after the editor read them."""


class FileReading(NamedTuple):
    file: RulesFile
    text: str
    fault: str | None


async def read_rules(bus: Bus, source: RulesSource) -> RulesInForce:
    """The rules in force. It writes nothing, and counts an edit that is yet to be recorded."""
    return _in_force(_with_edit(await read_record(bus), source, bus.clock()))


async def use_recorded_rules(bus: Bus, source: RulesSource) -> None:
    """Give a command the desk's rules. If the desk has recorded none, it keeps its file's."""
    if not source.recorded and (last := await read_record(bus)):
        adopt(source, _with_edit(last, source, bus.clock()))


def use_copied_rules(settings: Settings) -> RulesInForce | None:
    """For a missing or empty file while Redis is unreachable: the data folder's copy, if any."""
    source = settings.rules_source
    tail = WatermarkFile(settings.data_dir, settings.namespace).mark.tails.get(RULES_TRAIL)
    if not (tail and tail.copies and is_blank(source)):
        return None
    stream, row = tail.copies[-1]
    last = msgspec.json.decode(row.entry(stream).data, type=RulesRecorded)
    adopt(source, record := _with_edit(last, source, datetime.now(UTC)))
    return _in_force(record)


def adopt(source: RulesSource, record: RulesRecorded) -> None:
    """Make these the rules of this process."""
    before, source.recorded = source.recorded, remember(record)
    source.fault = show_fault(record) if record.fault else None
    if source.recorded is not before:
        for listener in source.listeners:
            listener()


def check_rules(text: str) -> Rules:
    """The rules that this text would set. Raises UserError, which names the line or the key."""
    text = _as_saved(text)
    if len(text.encode(errors="replace")) > MAX_RULES_BYTES:
        raise UserError(f"the rules are over the limit of {MAX_RULES_BYTES // 1024} KiB")
    return parse_rules(text, "the text")


async def save_rules(
    bus: Bus, source: RulesSource, text: str, *, based_on: str, by: Requester
) -> RulesInForce:
    """Put the text in force and write it to the file. `based_on` is the id that was edited."""
    check_rules(text)
    text, path, now = _as_saved(text), source.path, bus.clock()
    transaction = Transaction(bus)
    last, current = await read_record(transaction), await read_rules(bus, source)
    if current.text == text and not current.fault:
        return current
    changed = RulesChanged("the rules were changed elsewhere meanwhile, so nothing was saved")
    if current.id != based_on:
        raise changed
    try:  # In place, which keeps the file's owner, its mode and any link to it.
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o644)
    except OSError as error:
        raise UserError(f"{path} cannot be written ({error.strerror}): nothing was saved") from None
    with os.fdopen(descriptor, "wb", buffering=0) as output:
        file = _describe(path, id_of(text), datetime.now(UTC))
        new = RulesRecorded(at=now, rules_id=id_of(text), text=text, file=file, by=by)
        if not await bus.commit([new, *notices_of(last, new)], guards=transaction.guards):
            raise changed
        adopt(source, new)
        with disk_errors(f"the rules are in force, but {path} was not written"):
            output.write(text.encode())
            output.truncate()
            os.fsync(descriptor)
    return _in_force(new)


async def read_record(reader: Bus | Transaction) -> RulesRecorded | None:
    return last_record(await reader.trail(RULES_TRAIL, last=1))


async def rules_named(bus: Bus, rules_id: str | None) -> Rules | None:
    """The version that a verdict names, if any. One that this process has seen costs no read."""
    if rules_id is None or rules_id in _versions:
        return _versions.get(rules_id or "")
    record = last_record(await bus.trail(rules_trail(rules_id), last=1))
    return remember(record) if record else None


def remember(record: RulesRecorded) -> Rules:
    """The record's rules, parsed once in each process."""
    if record.rules_id not in _versions:
        try:
            _versions[record.rules_id] = parse_rules(record.text, f"rules {record.rules_id}")
        except UserError as error:  # Work waits, rather than use other rules than the rest do.
            raise Outage(f"a newer version of Committee is needed: {error}") from None
    return _versions[record.rules_id]


def read_file(source: RulesSource) -> FileReading:
    path, text, fault = source.path, "", None
    try:
        saved_at = datetime.fromtimestamp(path.stat().st_ctime, UTC)
    except OSError:
        saved_at = None
    try:
        if saved_at or source.is_required or path.is_symlink():
            text = read_text(path, MAX_RULES_BYTES)
            _check_not_replaced(path)
            parse_rules(text, str(path))
    except (UserError, OSError) as error:
        fault = str(error)
    return FileReading(_describe(path, id_of(text + (fault or "")), saved_at), text, fault)


def is_blank(source: RulesSource) -> bool:
    """Whether the file is missing or empty, so that a save would overwrite nothing."""
    try:
        return not read_text(source.path, MAX_RULES_BYTES).strip()
    except (UserError, OSError):
        return not os.path.lexists(source.path)


def _check_not_replaced(path: Path) -> None:
    """A container keeps the old copy of a file that is mounted alone, once an editor saves it."""
    if not (found := path.stat()).st_nlink and found.st_dev != path.parent.stat().st_dev:
        raise UserError(
            f"{path} was replaced outside this container, which cannot see the new file: "
            "set COMMITTEE_RULES to a folder that holds rules.toml"
        )


def _with_edit(last: RulesRecorded | None, source: RulesSource, now: datetime) -> RulesRecorded:
    reading = read_file(source)
    if last and not (reading.file.place == last.file.place and is_change(last, reading.file)):
        return last
    return record_file(last, *reading, now)


def _describe(path: Path, digest: str, saved_at: datetime | None) -> RulesFile:
    try:  # Containers that share the folder agree on this, and other machines do not.
        folder = path.parent.stat()
        place = id_of(f"{folder.st_dev} {folder.st_ino} {path.name!a}")
    except OSError:
        place = ""
    return RulesFile(path=str(path), place=place, digest=digest, saved_at=saved_at)


def _as_saved(text: str) -> str:
    """With the line endings that reading the file gives. A blank text means the defaults."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return text if text.strip() else "# The default rules.\n"


def _in_force(record: RulesRecorded) -> RulesInForce:
    return RulesInForce(record.rules_id, record.text, remember(record), record.fault)

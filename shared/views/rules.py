"""Which rules are in force, and when a look at the rules file changes that."""

import hashlib
from collections.abc import Sequence
from datetime import datetime

from shared.core.errors import UserError
from shared.events.base import Event
from shared.events.control import RulesFile, RulesRecorded
from shared.events.notices import NoticeRequested
from shared.formats.text import one_line

BROKEN_TITLE = "The rules file cannot be used"


def id_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def last_record(trail: Sequence[Event]) -> RulesRecorded | None:
    return trail[-1] if trail and isinstance(trail[-1], RulesRecorded) else None


def is_change(last: RulesRecorded | None, file: RulesFile, *, takes_over: bool = False) -> bool:
    """Whether to record this file. Of different files the last one saved wins, so none flaps.

    With `takes_over`, it replaces another file whatever their ages.
    """
    if last is None:
        return True
    if file.digest == last.file.digest:
        return False
    if takes_over or file.place == last.file.place:
        return True
    return file.saved_at is not None and file.saved_at > (last.file.saved_at or last.at)


def record_file(
    last: RulesRecorded | None, file: RulesFile, text: str, fault: str | None, now: datetime
) -> RulesRecorded:
    """A broken file keeps the last good rules. With none to keep, it is an error."""
    if last and last.text.strip() and not fault and not text.strip():
        # Far more often an accident than a wish to drop every limit.
        state = "is empty" if file.saved_at else "does not exist"
        fault = f"{file.path} {state}. For the default rules, save it with only a # comment"
    if not fault:
        return RulesRecorded(at=now, rules_id=id_of(text), text=text, file=file)
    if last is None:
        raise UserError(fault)
    fault = one_line(fault, 400)
    return RulesRecorded(at=now, rules_id=last.rules_id, text=last.text, file=file, fault=fault)


def notices_of(last: RulesRecorded | None, new: RulesRecorded) -> list[NoticeRequested]:
    if last is None or (last.rules_id, last.fault) == (new.rules_id, new.fault):
        return []
    if new.fault:
        title, text = BROKEN_TITLE, show_fault(new)
    else:
        who = f"saved by {new.by.label}" if new.by else f"from {new.file.path}"
        title = "The rules file is valid again" if last.fault else "The rules have changed"
        text = f"Version {new.rules_id}, {who}, is in force. Open cards keep their levels and size."
    return [NoticeRequested(at=new.at, topic="rules", title=title, text=text, ping=bool(new.fault))]


def show_fault(record: RulesRecorded) -> str:
    return f"{record.fault}. The last good rules, version {record.rules_id}, stay in force."

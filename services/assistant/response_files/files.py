"""Write response and session files. Each can be rebuilt from events."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import yaml

from services.assistant.sessions.session import Session
from shared.core.files import write_if_changed
from shared.events.base import to_json
from shared.events.intents import IntentAnswered
from shared.formats.text import printable

RESPONSES, SESSIONS = "responses", "sessions"
_LATEST = "response.md"
_TIMESTAMP = re.compile(r"^timestamp: '(.+)'$", re.MULTILINE)


def detail_path(data_dir: Path, answer: IntentAnswered) -> Path:
    if answer.file:
        return data_dir / answer.file
    return data_dir / RESPONSES / "details" / f"{answer.response.response_id}.md"


def save_response(data_dir: Path, answer: IntentAnswered, *, is_replaced: bool) -> None:
    # response.md is reserved for the latest, and a file system may ignore case.
    is_taken = re.fullmatch("response_*", answer.intent_id, re.IGNORECASE)
    name = f"{answer.intent_id}_" if is_taken else answer.intent_id
    if is_replaced:
        name = f".archive/{name}.{answer.response.response_id}"
    if not answer.file:
        text = printable(answer.detail or answer.response.summary)
        write_if_changed(detail_path(data_dir, answer), text.rstrip("\n").encode() + b"\n")
    write_if_changed(data_dir / RESPONSES / f"{name}.md", _page(data_dir, answer))


def save_latest(data_dir: Path, answer: IntentAnswered, now: datetime) -> None:
    """Write response.md, unless it is newer. A future date there means a wrong clock."""
    path = data_dir / RESPONSES / _LATEST
    with suppress(FileNotFoundError, ValueError, TypeError):  # Missing or edited.
        found = _TIMESTAMP.search(path.read_text("utf-8"))
        if found and answer.at < datetime.fromisoformat(found[1]) <= now:
            return
    write_if_changed(path, _page(data_dir, answer))


def save_session(data_dir: Path, session: Session, answers: Sequence[IntentAnswered]) -> None:
    hashes = [each.response.state_hash for each in answers if each.response.state_hash]
    fields = {
        "session_id": session.id,
        "started_at": _iso(session.started_at),
        "last_known_state_hash": hashes[-1] if hashes else None,
        "last_response_ts": _iso(max(each.at for each in answers)) if answers else None,
        "status": session.status,
        "predecessor": session.predecessor,
        "successor": session.successor,
        "snapshots": to_json(session.snapshots),
    }
    write_if_changed(data_dir / SESSIONS / f"{session.id}.yaml", _yaml(fields).encode())


def _page(data_dir: Path, answer: IntentAnswered) -> bytes:
    response = answer.response
    fields = {
        "response_id": response.response_id,
        "intent_id": answer.intent_id,
        "status": response.status,
        "error_type": response.error_type,
        "timestamp": _iso(answer.at),
        "summary": response.summary,
        "bead_id": answer.subject,
        "detail_path": str(detail_path(data_dir, answer)),
        "next_actions": list(response.next_actions),
        "state_hash": response.state_hash,
        "job_id": response.job_id,
        "session_id": answer.session_id,
    }
    front = _yaml({name: value for name, value in fields.items() if value is not None})
    as_plain_text = "".join(f"    {line}\n" for line in response.summary.splitlines())
    return f"---\n{front}---\n\n{as_plain_text}".encode()


class _Dumper(yaml.SafeDumper):
    """Keeps each value on one line, where it can pass for neither a field nor a fence."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        is_plain = value.isprintable() and "---" not in value
        return super().represent_scalar(tag, value, style if is_plain else '"')


def _yaml(fields: Mapping[str, object]) -> str:
    text = yaml.dump(fields, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
    return text.replace("---", r"-\x2D-")  # Some readers split at any `---`.


def _iso(at: datetime) -> str:
    return at.astimezone(UTC).isoformat()

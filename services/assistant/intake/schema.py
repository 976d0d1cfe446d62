"""Parse bytes as an intent (schema version 1.1), or say why they are refused."""

import re
from datetime import datetime
from typing import Any, NamedTuple, cast, get_args

import msgspec

from services.assistant.intake.document import InvalidDocument, load, scrubbed, show_key
from shared.api.approval_tokens import revision_of
from shared.core.errors import UserError
from shared.events.intents import ErrorType, Intent, IntentType
from shared.events.requests import MAX_REASON_CHARS
from shared.formats.dates import as_utc
from shared.formats.text import one_line

MAX_INTENT_BYTES = 1024 * 1024
MAX_PAYLOAD_BYTES = 1_000_000  # As JSON. The rest of an event's 1 MiB is for what goes with it.
KEYS = (
    "intent_id", "type", "subtype", "timestamp", "payload", "session_id", "last_known_state_hash",
)  # fmt: skip

_HEAD_BYTES = 16 * 1024
_MAX_NAME_BYTES = 120
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


class Parsed(NamedTuple):
    intent_id: str
    intent: Intent


class Refused(NamedTuple):
    error_type: ErrorType
    cause: str
    intent_id: str | None = None
    session_id: str | None = None
    may_be_unfinished: bool = False  # It may be valid once the rest is written.


class _UnknownType(UserError):
    """The type is well formed, but is not one of the allowed types."""


def read_intent(data: bytes, secret: str) -> Parsed | Refused:
    """Of anything too large, `data` need only be the first `MAX_INTENT_BYTES` and one more."""
    if len(data) > MAX_INTENT_BYTES:
        return Refused("PAYLOAD_TOO_LARGE", "it is over the limit of 1 MiB", *_ids_in_head(data))
    fields = None
    try:
        fields = load(data)
        read = _parse(fields, secret)
    except UserError as error:
        intent_id, session_id = _ids_in(fields) if isinstance(fields, dict) else _ids_in_head(data)
        unfinished = not isinstance(error, InvalidDocument)
        kind: ErrorType = "DOCTRINE_REJECT" if isinstance(error, _UnknownType) else "SCHEMA_ERROR"
        return Refused(kind, str(error), intent_id, session_id, unfinished)
    if len(msgspec.json.encode(read.intent.payload)) >= MAX_PAYLOAD_BYTES:  # Escapes add to it.
        cause = "its payload is over the limit of 1 MB"
        return Refused("PAYLOAD_TOO_LARGE", cause, read.intent_id, read.intent.session_id)
    return read


def is_halt(parsed: Parsed | Refused) -> bool:
    return isinstance(parsed, Parsed) and parsed.intent.type == "HALT"


def may_be_partial(data: bytes, parsed: Parsed | Refused) -> bool:
    """Whether a file may be only the first half of an intent. Truncated YAML often parses."""
    if isinstance(parsed, Refused):
        return parsed.may_be_unfinished
    text = data.replace(b"\0", b"").decode("ascii", errors="ignore")
    if text.lstrip().startswith(("{", "```", "~~~")):  # It was read, so this has been closed.
        return False
    intent = parsed.intent
    is_costly = intent.type == "APPROVE" or intent.subtype.endswith("FILL")
    return not text.endswith(("\n", "\r")) or not intent.subtype or is_costly


def safe_name(name: str) -> str:
    """A file's name, fit to be an id and the name of another file."""
    plain = re.sub(r"[^\w.-]+", "_", scrubbed(name)).lstrip(".-")
    return plain.encode()[:_MAX_NAME_BYTES].decode(errors="ignore") or "unnamed"


def peek(data: bytes, key: str, pattern: str) -> str | None:
    """A key's value near the start of a file, without parsing it. The outermost one counts."""
    head = data[:_HEAD_BYTES].replace(b"\0", b"").decode("ascii", errors="ignore")
    found = re.finditer(rf"""\b{key}["']?[ \t]*:[ \t]*["']?({pattern})(?![\w-])""", head)
    outermost = min(
        found, key=lambda at: at.start() - head.rfind("\n", 0, at.start()), default=None
    )
    return outermost[1] if outermost else None


def _ids_in_head(data: bytes) -> tuple[str | None, str | None]:
    return _ids_in({key: peek(data, key, _UUID) for key in ("intent_id", "session_id")})


def _ids_in(fields: dict[str, Any]) -> tuple[str | None, str | None]:
    def uuid(value: object) -> str | None:
        return value.lower() if isinstance(value, str) and re.fullmatch(_UUID, value) else None

    return uuid(fields.get("intent_id")), uuid(fields.get("session_id"))


def _parse(fields: object, secret: str) -> Parsed:
    if fields is None:
        raise UserError("the file is empty")
    if not isinstance(fields, dict):
        raise UserError("the file is not a mapping of keys to values")
    _check_keys(fields)
    intent_id, session_id = _ids_in(fields)
    if intent_id is None:
        raise UserError("intent_id must be a UUID")
    kind = _type(fields["type"])
    if session_id is None and kind != "HALT":
        raise UserError("session_id must be a UUID, such as `committee session new` prints")
    payload = _payload(fields.get("payload"), kind)
    token, signal_id = payload.pop("approval_token", None), payload.get("signal_id")
    revision = None
    if isinstance(token, str) and isinstance(signal_id, str):
        revision = revision_of(token, secret, scrubbed(signal_id))
    intent = Intent(
        type=kind,
        subtype=_short_text(fields, "subtype").upper(),
        timestamp=_time(fields["timestamp"]),
        payload=all_scrubbed(payload),
        session_id=session_id,
        last_known_state_hash=_short_text(fields, "last_known_state_hash") or None,
        token="right" if revision else "wrong" if token else "none",
        token_revision=revision,
    )
    return Parsed(intent_id, intent)


def _check_keys(fields: dict[str, Any]) -> None:
    if "mode" in fields:
        raise InvalidDocument("mode is not a key of an intent: the folder is the mode")
    if unknown := [show_key(key) for key in fields if key not in KEYS]:
        raise InvalidDocument(
            f"unknown key {', '.join(unknown[:5])}. The keys are {', '.join(KEYS)}"
        )
    if missing := [key for key in ("intent_id", "type", "timestamp") if fields.get(key) is None]:
        raise UserError(f"it lacks {', '.join(missing)}")


def _type(value: object) -> IntentType:
    kinds = get_args(IntentType)
    if isinstance(value, str) and (kind := value.strip().upper()) in kinds:
        return cast(IntentType, kind)
    error = _UnknownType if isinstance(value, str) and value.isidentifier() else UserError
    raise error(f"type must be one of {', '.join(kinds)}")


def _short_text(fields: dict[str, Any], key: str) -> str:
    value = "" if fields.get(key) is None else fields[key]
    if not isinstance(value, str) or len(value) > 80:
        raise UserError(f"{key} must be text of up to 80 characters")
    return one_line(scrubbed(value))


def _time(value: Any) -> datetime:
    try:
        return as_utc(datetime.fromisoformat(value))
    except (TypeError, ValueError, OverflowError):
        raise UserError("timestamp must be ISO 8601, such as 2026-01-27T14:30:00Z") from None


def _payload(value: object, kind: IntentType) -> dict[str, Any]:
    if kind == "HALT":  # A malformed reason must not prevent a halt.
        reason = value.get("reason") if isinstance(value, dict) else value
        return {"reason": one_line(scrubbed(str(reason)), MAX_REASON_CHARS)} if reason else {}
    if not isinstance(value, dict | None):
        raise UserError("payload must be a mapping of keys to values")
    return value or {}


def all_scrubbed(value: Any) -> Any:
    if isinstance(value, dict):
        return {scrubbed(key): all_scrubbed(each) for key, each in value.items()}
    if isinstance(value, list):
        return [all_scrubbed(each) for each in value]
    return scrubbed(value) if isinstance(value, str) else value

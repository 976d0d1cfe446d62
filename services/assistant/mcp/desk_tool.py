"""The `desk` tool, which sends any intent, and `detail`, which reads the rest of its answer."""

import asyncio
import re
from contextlib import suppress
from typing import Annotated, Any, get_args

import msgspec
from mcp import types
from msgspec import Meta

from services.assistant.allowed_requests import ALLOWED_REQUESTS, in_full
from services.assistant.mcp.pages import Page, Paged, page_of_lines
from services.assistant.mcp.tool import Call, Tool, input_schema_of
from shared.core.errors import UserError, disk_errors
from shared.events.intents import IntentAnswered, IntentType, intent_trail

_ABOUT = (
    "Send one intent to the trade desk: for its status, jobs, the trader's answer to a card, a "
    "halt, and whatever else no other tool does. The reply is a short summary, and `detail` reads "
    "the rest. APPROVE needs the approval_token that only the trader is shown: ask for it, and "
    "read the card with `cards` or `trail` first. No order is ever placed. The intents follow, as "
    "TYPE SUBTYPE{payload keys}, where ? marks an optional key.\n"
)
WHOLE_LISTS = "For a whole list, use `cards`, `trail`, `signals`, `book`, `trades` or `scorecard`."
_TOKEN = {"type": "string", "description": "From the trader, for the card's current revision."}


def desk_definition() -> types.Tool:
    # last_known_state_hash is left out, since the conversation adds it.
    intents = (in_full(name).partition(". It needs last")[0] for name in ALLOWED_REQUESTS)
    keys: dict[str, Any] = {"approval_token": _TOKEN}
    for allowed in ALLOWED_REQUESTS.values():
        for key, schema in input_schema_of(allowed.payload)["properties"].items():
            schema.pop("default", None)  # It differs between the intents that share a key.
            keys.setdefault(key, schema)
    subtypes = [
        *dict.fromkeys(subtype for _, subtype in ALLOWED_REQUESTS if subtype),
        "QUERY_MEMORY",
    ]
    return types.Tool(
        name="desk",
        description=_ABOUT + "\n".join(intents),
        input_schema={
            "type": "object",
            "properties": {
                "type": {"type": "string", "enum": [*get_args(IntentType)]},
                "subtype": {"type": "string", "enum": subtypes, "description": "HALT has none."},
                "payload": {"type": "object", "properties": keys},
            },
            "required": ["type"],
        },
        annotations=types.ToolAnnotations(read_only_hint=False, destructive_hint=True),
    )


def normalize(arguments: dict[str, Any]) -> dict[str, Any]:
    """Next actions are written `READ:CARDS`, and some clients send an object as JSON text."""
    normalized = dict(arguments)
    if both := re.fullmatch(r"(\w+)[: ]+(\w+)", str(normalized.get("type")).upper()):
        kind, subtype = both.groups()
        if str(normalized.get("subtype") or subtype).upper() == subtype:
            normalized |= {"type": kind, "subtype": subtype}
    if isinstance(payload := normalized.get("payload"), str):
        # If it is no JSON, the desk says what is wrong with it.
        with suppress(msgspec.DecodeError, RecursionError):
            normalized["payload"] = msgspec.json.decode(payload, type=dict[str, Any])
    return normalized


class Detail(Paged, frozen=True, kw_only=True):
    id: Annotated[str, Meta(max_length=200, description="As a reply of `desk` gives it.")]


async def detail(call: Call, asked: Detail) -> Page[str]:
    """The full text behind a reply of `desk`, such as a briefing or a research report, by lines."""
    trail = await call.desk.bus.trail(intent_trail(asked.id))
    if not (answers := [each for each in trail if isinstance(each, IntentAnswered)]):
        raise UserError("no answer has that id")
    answer = answers[-1]
    text = answer.detail or answer.response.summary
    if answer.file:
        path = call.desk.settings.data_dir / answer.file
        with disk_errors("the report cannot be read"):
            text = await asyncio.to_thread(path.read_text, "utf-8", "replace")
    return page_of_lines(text.splitlines(), asked)


TOOLS = [Tool(detail, "Send the intent again with `desk`, and use the id in its reply")]

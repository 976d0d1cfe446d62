"""The MCP server. Its one tool has a short definition, since every chat pays for those tokens."""

import re
from contextlib import suppress
from typing import Any

import msgspec
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from services.assistant.mcp.conversation import Conversation

TOOL = types.Tool(
    name="desk",
    description="Trade desk. Start with type READ, subtype HELP.",
    input_schema={
        "type": "object",
        "properties": {
            "type": {"type": "string"},
            "subtype": {"type": "string"},
            "payload": {"type": "object"},
        },
    },
)

_Context = ServerRequestContext[Any]


def server_for(conversation: Conversation) -> Server[Any]:
    async def list_tools(_context: _Context, _page: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[TOOL])

    async def call(context: _Context, request: types.CallToolRequestParams) -> types.CallToolResult:
        async def progress(seconds: float) -> None:
            await context.session.report_progress(seconds, None, f"Still working: {seconds:.0f} s")

        if request.name != TOOL.name:
            return _result(f"The only tool is {TOOL.name}.", failed=True)
        result = await conversation.ask(_normalize(request.arguments or {}), progress)
        return _result("\n\n".join(result.paragraphs), failed=result.failed)

    return Server("committee", on_list_tools=list_tools, on_call_tool=call)


async def serve_stdio(conversation: Conversation) -> None:
    """Until the client closes stdin."""
    server = server_for(conversation)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def _normalize(arguments: dict[str, Any]) -> dict[str, Any]:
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


def _result(text: str, *, failed: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

"""A typed tool: its name, description and schemas all come from its function."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, Protocol, get_type_hints

import msgspec
from mcp import types
from msgspec import Meta

from services.assistant.mcp.conversation import Conversation, Progress
from services.assistant.mcp.delivery import format_failure
from shared.bus import Bus
from shared.config.settings import Settings
from shared.events.alerts import Asset, Signal
from shared.events.book import ReadMergedBook
from shared.events.intents import ErrorType
from shared.market.source import Market

Proposal = tuple[list[str], list[dict[str, object]]]  # In words, and each structure.
Ticker = Annotated[str, Meta(min_length=1, max_length=40, examples=["NVDA", "BRK.B", "SPX"])]
Side = Literal["long", "short"]


class Symbol(Protocol):
    @property
    def ticker(self) -> str: ...
    @property
    def asset(self) -> Asset: ...
    @property
    def foreign_venue(self) -> str | None: ...


@dataclass(frozen=True)
class Desk:
    """What the tools use. The command supplies the parts that belong to other services."""

    bus: Bus
    settings: Settings
    conversation: Conversation
    market: Callable[[], Market]
    merged_book: ReadMergedBook
    read_ticker: Callable[[str], Symbol]
    read_underlying: Callable[[str], Symbol]  # Refuses one that has no options.
    propose_options: Callable[[Signal, str | None], Awaitable[Proposal]]


class Call(NamedTuple):
    desk: Desk
    progress: Progress


class ToolFailed(Exception):
    """Its message is the whole reply."""


def failed(error_type: ErrorType, cause: str, next_action: str) -> ToolFailed:
    return ToolFailed(format_failure(error_type, cause, [next_action]))


@dataclass(frozen=True)
class Tool:
    run: Callable[[Call, Any], Awaitable[object]]
    if_refused: str  # What to do next.
    writes: bool = False
    is_idempotent: bool = True
    is_destructive: bool = False
    reads_market: bool = False

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def arguments(self) -> Any:
        return get_type_hints(self.run)["asked"]

    def definition(self) -> types.Tool:
        return types.Tool(
            name=self.name,
            description=" ".join((self.run.__doc__ or "").split()),
            input_schema=input_schema_of(self.arguments),
            output_schema=schema_of(get_type_hints(self.run)["return"]),
            annotations=types.ToolAnnotations(
                read_only_hint=not self.writes,
                destructive_hint=self.is_destructive,
                idempotent_hint=self.is_idempotent,
                open_world_hint=self.reads_market,
            ),
        )


def input_schema_of(kind: object) -> dict[str, Any]:
    """Shortened, since every chat pays for it: an optional key is left out, rather than null."""

    def shorten(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        found = {key: shorten(each) for key, each in node.items() if each is not None}
        if kinds := [shorten(each) for each in found.pop("anyOf", ()) if each != {"type": "null"}]:
            if {"type": "number"} in kinds:
                kinds = [each for each in kinds if each != {"type": "integer"}]
            found |= kinds[0] if len(kinds) == 1 else {"anyOf": kinds}
        return found

    return dict(shorten(schema_of(kind)))


def schema_of(kind: object) -> dict[str, Any]:
    """With no `$ref`, which some clients cannot follow, and no titles or docstrings."""
    schema = msgspec.json.schema(kind)

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return [inline(each) for each in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            named = schema["$defs"][node["$ref"].rpartition("/")[2]]
            return inline({k: v for k, v in named.items() if k not in ("title", "description")})
        found = {key: inline(each) for key, each in node.items() if key != "$defs"}
        if "pattern" in found:  # JSON Schema's patterns have no \A or \Z.
            found["pattern"] = found["pattern"].replace(r"\A", "^").replace(r"\Z", "$")
        return found

    return dict(inline(schema))

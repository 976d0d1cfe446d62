"""Tools for cards: list them, read a trail, search, ask for a review, and object."""

from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta

from services.assistant.decide import TO_RESUME, TRADER
from services.assistant.mcp.pages import (
    DATA_NOTE,
    Cursor,
    Page,
    Paged,
    cursor_after,
    key_in,
    page_of,
    page_of_lines,
)
from services.assistant.mcp.tool import Call, Side, Ticker, Tool, failed
from services.assistant.queries.base import Payload
from services.assistant.queries.current_state import card_summary, read_trail_text
from services.assistant.queries.memory import Search, query_for, signal_line
from services.assistant.respond import state_hash
from shared.api import decisions, reviews
from shared.api.halt_switch import read_halt
from shared.api.open_cards import open_cards
from shared.api.requests import Caller, read_trail, seconds_to_wait
from shared.bus import Bus
from shared.bus.consumer import hosts_running
from shared.core.errors import UserError
from shared.events.base import SignalId
from shared.events.decisions import RevisionOrdered
from shared.events.recommendations import Action
from shared.events.requests import MAX_REASON_CHARS
from shared.store import queries
from shared.store.read_models import ReadModels
from shared.views.card import CardView, card_view
from shared.views.halt import show_halt
from shared.views.recommendation_text import revision_lines

CardId = Annotated[SignalId, Meta(description="From `cards`, `signals` or `review`.")]


class CardRow(msgspec.Struct):
    signal_id: str
    ticker: str
    call: Action
    revision: int
    expires_at: datetime
    text: str


class Outcome(msgspec.Struct):
    signal_id: str
    card: Annotated[CardRow | None, Meta(description="Null if it is not ready yet.")]
    summary: list[str]
    note: str = DATA_NOTE


class Cards(Paged, frozen=True):
    ticker: Ticker | None = None
    call: Annotated[Action | None, Meta(description="Only those with this committee's call.")] = (
        None
    )


async def cards(call: Call, asked: Cards) -> Page[CardRow]:
    """The open cards, oldest first. A card is a trade idea with the committee's call, which waits
    for the trader's answer. Levels are prices of the underlying. `trail` gives one in full."""
    bus = call.desk.bus
    ticker = asked.ticker and call.desk.read_ticker(asked.ticker).ticker
    state, now = await state_hash(bus), bus.clock()
    keyed = [
        (f"{card.revisions[0].at.timestamp():.6f}/{row.signal_id}", row)
        for card in (await open_cards(bus)).values()
        if (row := _row(card, now))
        and ticker in (None, row.ticker)
        and asked.call in (None, row.call)
    ]
    halt = await read_halt(bus)
    page = page_of(keyed, asked, [f"The desk was halted {show_halt(halt)}."] if halt else [])
    call.desk.conversation.saw_state(state)
    return page


class Trail(Paged, frozen=True, kw_only=True):
    signal_id: CardId


async def trail(call: Call, asked: Trail) -> Page[str]:
    """Everything about one signal, by lines: its whole card (option orders, levels, risks and each
    seat's view), and then every event from the alert to the decision and grade, oldest first."""
    state = await state_hash(call.desk.bus)
    text = await read_trail_text(call.desk.bus, asked.signal_id)
    page = page_of_lines([*text.card, "Events:", *text.history], asked)
    call.desk.conversation.saw_state(state)
    return page


class Signals(Search, frozen=True):
    cursor: Cursor | None = None


async def signals(call: Call, asked: Signals) -> Page[str]:
    """Search past signals, including rejected and closed ones: newest first, 50 to a page. Each
    line starts with the signal_id. R is the move as a multiple of the risk to the stop."""
    bus, last = call.desk.bus, key_in(asked.cursor)
    read, query = ReadModels(bus).read, query_for(asked, bus.clock())
    if last and not await bus.trail(last, last=1):
        raise UserError("that cursor is from another tool")
    rows, left = await read(queries.search, query._replace(before=last))
    total = (await read(queries.search, query))[1] if last else left
    cursor = cursor_after(rows[-1].id) if len(rows) < left else None
    return Page(items=[*map(signal_line, rows)], total=total, next_cursor=cursor)


class Review(Payload, frozen=True):
    ticker: Ticker
    side: Side


async def review(call: Call, asked: Review) -> Outcome:
    """Have the committee evaluate the trader's own idea, skipping the gates. Each call posts a new
    card to the trader and may cost model fees, so do not repeat it. It takes no trade. It waits up
    to 20 s for the card, and is refused during a halt."""
    bus = call.desk.bus
    await _require_running(bus, "ingestor", "committee")
    caller = Caller(TRADER, await seconds_to_wait(bus, "ingestor"))
    signal_id, signal = await reviews.review(bus, caller, asked.ticker, asked.side)
    if not (signal and await reviews.wait_for_card(bus, signal_id)):
        return Outcome(signal_id, None, ["It is stored. Do not ask again: read `trail` shortly."])
    row = _row(card_view(await read_trail(bus, signal_id)), bus.clock())
    return Outcome(signal_id, row, ["`trail` gives the whole card."])


class Objection(Payload, frozen=True):
    signal_id: CardId
    revision: Annotated[int, Meta(ge=1, le=999, description="The one that you read in `cards`.")]
    objection: Annotated[
        str,
        Meta(min_length=1, max_length=MAX_REASON_CHARS, description="What the committee missed."),
    ]


async def object_to_card(call: Call, asked: Objection) -> Outcome:
    """Object to an open card for the trader, and have the committee evaluate it again, which may
    cost model fees. A card allows three objections. The new revision replaces the card and its
    approval token. It waits up to 20 s, and is refused during a halt."""
    bus, signal_id = call.desk.bus, asked.signal_id
    await _require_running(bus, "approvals", "committee")
    caller = Caller(TRADER, await seconds_to_wait(bus, "approvals"))
    answer = await decisions.reevaluate(bus, caller, signal_id, asked.objection, asked.revision)
    if not isinstance(answer, RevisionOrdered | None):
        raise failed("STATE_CONFLICT", answer.reply, "Read `trail` for the card as it is now")
    if not (answer and (card := await decisions.wait_for_revision(bus, answer))):
        return Outcome(
            signal_id, None, ["It is stored. Do not object again: read `trail` shortly."]
        )
    if not (made := card.made) or card.revision != answer.revision:
        raise failed("INFRA_ERROR", f"Revision {answer.revision} was not made.", "`trail` says why")
    return Outcome(signal_id, _row(card, bus.clock()), revision_lines(card.revisions[-2], made))


async def _require_running(bus: Bus, *groups: str) -> None:
    """Nothing is queued, to be acted on when nobody expects it any more."""
    if halt := await read_halt(bus):
        raise failed(
            "HALTED", f"Nothing was done: the desk was halted {show_halt(halt)}.", TO_RESUME
        )
    for group in groups:
        if not await hosts_running(bus, group):
            cause = f"Nothing was done: the {group} worker is not running."
            raise failed("INFRA_ERROR", cause, "Ask the trader to start it: `committee up`")


def _row(card: CardView, now: datetime) -> CardRow | None:
    if not (made := card.made):
        return None
    text = card_summary(card, made, now)
    return CardRow(
        made.subject, made.signal.ticker, made.action, made.revision, made.expires_at, text
    )


_FIND_ID = "`cards` lists the ids of open cards, and `signals` all others"
TOOLS = [
    Tool(cards, "Call it again with no arguments"),
    Tool(trail, _FIND_ID),
    Tool(signals, "Call it again with fewer filters"),
    Tool(
        review,
        "If it has a card, read `trail`. If not, check the ticker with `quote`",
        writes=True,
        is_idempotent=False,
    ),
    Tool(object_to_card, _FIND_ID, writes=True, is_destructive=True),
]

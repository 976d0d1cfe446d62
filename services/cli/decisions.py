"""The `decide`, `reevaluate`, `approved` and `review` commands."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Literal, TypeVar

import msgspec
import typer

from services.approvals import worker as approvals
from services.approvals.snapshot import approved as approved_snapshot
from services.cli.arguments import Json, SignalId
from services.cli.output import say, say_json
from services.cli.process import me
from services.cli.wiring import Wiring, open_bus
from services.ingestor.review import read_idea
from shared.api import decisions, reviews
from shared.api.halt_switch import read_halt
from shared.api.requests import Caller, read_trail, seconds_to_wait
from shared.bus import Bus, transact
from shared.bus.consumer import hosts_running
from shared.config.settings import Settings, load_settings
from shared.core.errors import UserError
from shared.events.alerts import AlertRefused
from shared.events.base import Event
from shared.events.decisions import DecisionMade, RevisionOrdered
from shared.events.requests import DECISION_WORDS
from shared.views.card import card_view
from shared.views.recommendation_text import revision_lines
from shared.views.track_record_text import card_texts, track_record_json

Revision = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=999,
        metavar="N",
        help="The revision that you read. Refused if it is not the latest.",
    ),
]


E = TypeVar("E", bound=Event)

ANSWER_SECONDS = 3


async def decide(
    signal_id: SignalId,
    word: Annotated[
        Literal["take", "pass", "watch"], typer.Argument(metavar="ANSWER", case_sensitive=False)
    ],
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the record.")] = None,
    revision: Revision = None,
    choice: Annotated[
        int | None,
        typer.Option(metavar="N", help="Which of the card's option orders to take. Default: 1."),
    ] = None,
    as_json: Json = False,
) -> None:
    settings, decision = load_settings(), DECISION_WORDS[word]
    async with open_bus(settings) as bus:
        answer = await _send_until_answered(
            bus,
            settings,
            signal_id,
            lambda caller: decisions.decide(
                bus, caller, signal_id, decision, reason, revision, choice
            ),
        )
    made = answer if isinstance(answer, DecisionMade) else None
    if as_json:
        result = {"signal_id": signal_id, "decision": decision, "accepted": made is not None}
        result |= {"choice": made.choice if made else None}
        say_json(result | {"reply": answer.reply, "recheck": made.recheck if made else None})
    if made is None:
        raise UserError(answer.reply)
    if not as_json:
        say(answer.reply)


async def reevaluate(
    signal_id: SignalId,
    objection: Annotated[
        str,
        typer.Argument(metavar="OBJECTION", help="What the committee missed, in 500 characters."),
    ],
    revision: Revision = None,
    as_json: Json = False,
) -> None:
    settings = load_settings()
    async with open_bus(settings) as bus:
        answer = await _send_until_answered(
            bus,
            settings,
            signal_id,
            lambda caller: decisions.reevaluate(bus, caller, signal_id, objection, revision),
        )
        order = answer if isinstance(answer, RevisionOrdered) else None
        card = await decisions.wait_for_revision(bus, order) if order else None
    made = card.made if card and order and card.revision == order.revision else None
    if as_json:
        result = {"signal_id": signal_id, "accepted": order is not None, "reply": answer.reply}
        call = {"action": made and made.action, "rethink": made and made.change}
        say_json(result | {"revision": order and order.revision} | call)
    if order is None:
        raise UserError(answer.reply)
    if card and made is None:
        raise UserError(f"revision {order.revision} was not made: `committee trail` says why")
    if as_json:
        return
    if card and made:
        why, *changes = revision_lines(card.revisions[-2], made)
        say(f"Revision {made.revision}: {why}", *changes)
    else:
        say(answer.reply)


async def _send_until_answered(
    bus: Bus, settings: Settings, signal_id: str, send: Callable[[Caller], Awaitable[E | None]]
) -> E:
    """If no approvals worker answers, settle the card in this process, which needs the rules."""
    has_worker = await hosts_running(bus, approvals.GROUP)
    fault = None if settings.rules_source.recorded else settings.faults.get("rules")
    if fault and not has_worker:
        raise UserError(f"with no approvals worker running, this needs the rules: {fault}")
    caller = Caller(me(), ANSWER_SECONDS if has_worker else 0)
    expect_quote = bool(await hosts_running(bus, "recheck"))
    settle = partial(approvals.settle_card, signal_id=signal_id, expect_quote=expect_quote)
    while (answer := await send(caller)) is None:
        if fault:
            raise UserError(
                "the request is stored, and the approvals worker has yet to answer it. "
                f"This command cannot do so instead: {fault}"
            )
        await transact(
            bus,
            partial(settle, rules=settings.rules, merged_book=Wiring(bus, settings).merged_book),
        )
    return answer


async def approved(signal_id: SignalId, as_json: Json = False) -> None:
    async with open_bus(load_settings()) as bus:
        card = card_view(await read_trail(bus, signal_id))
        snapshot = approved_snapshot(signal_id, card, bus.clock(), await read_halt(bus))
    say_json(snapshot, indent=0 if as_json else 2)


async def review(
    ticker: Annotated[str, typer.Argument(metavar="TICKER", help="Such as SPY or BRK.B.")],
    side: Annotated[str, typer.Argument(metavar="SIDE", help="long or short, bullish or bearish.")],
    as_json: Json = False,
) -> None:
    async with open_bus(load_settings()) as bus:
        caller, now = Caller(me(), await seconds_to_wait(bus, "ingestor")), bus.clock()
        idea = read_idea(reviews.review_request(now, caller, ticker, side), now)
        if isinstance(idea, AlertRefused):  # Refused here too, since no ingestor may be running.
            raise UserError(idea.reason)
        signal_id, signal = await reviews.review(bus, caller, ticker, side)
        made = await reviews.wait_for_card(bus, signal_id) if signal else None
    if as_json:
        call = msgspec.structs.asdict(made.seats.pivot) if made else {"action": None}
        say_json({"signal_id": signal_id, **call, "track_record": made and track_record_json(made)})
    elif made:
        pivot = made.seats.pivot
        say(f"{signal_id}: {pivot.action}, {pivot.conviction} conviction", pivot.synthesis)
        say(*(f"{text}." for text in card_texts(made) if text))
    else:
        say(f"{signal_id} is stored. Its card comes once the workers have processed it.")

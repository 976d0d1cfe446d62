"""Settling a card: every waiting attempt in order, and then whatever its clock calls for.

Any event about a card leads to the same question, asked of its whole trail. So it makes no
difference which replica hears of what first, and a click that came in time beats a late timer.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Literal

from services.approvals import replies
from services.approvals.price_check import recheck, uncounted_takes
from services.approvals.snapshot import freeze
from shared.config.rules import CardRules
from shared.events.base import Event, Output, Timer
from shared.events.decisions import (
    CardDue,
    CardExpired,
    DecisionMade,
    DecisionRefused,
    ReminderSent,
    RevisionOrdered,
    RevisionRefused,
    ShownCard,
)
from shared.events.notices import NoticeRequested
from shared.events.recommendations import RecommendationMade
from shared.events.regime import Regime
from shared.events.requests import CardRequest, DecisionRequested, RevisionRequested
from shared.views.card import CardView, card_price, evolve

Barrier = Literal["not_allowed", "no_card", "decided", "expired", "stale", "watching", "halted"]


def expiry_timer(made: RecommendationMade) -> Timer:
    return Timer(CardDue(at=made.expires_at, signal_id=made.signal.id))


def awaits_price(card: CardView) -> bool:
    """Whether an attempt that may succeed has yet to hear the price at its click."""
    return any(
        request.wants_price and card.is_open(request.at) and request.request_id not in card.quotes
        for request in card.undecided
    )


def settle(
    card: CardView,
    regime: Regime,
    rules: CardRules,
    now: datetime,
    takes: Sequence[Event] = (),
    *,
    is_halted: bool = False,
) -> list[Output]:
    outputs: list[Output] = []

    def add(more: Iterator[Output]) -> None:
        nonlocal card
        for output in list(more):
            outputs.append(output)
            card = card if isinstance(output, Timer) else evolve(card, output)

    for request in card.unanswered:
        add(_expiry(card, request.at, now))
        if isinstance(request, RevisionRequested):
            add(_hear(request, card, now, is_halted))
        else:
            add(_answer(request, card, regime, takes, rules, now, is_halted))
    add(_expiry(card, now, now))
    add(_reminder(card, rules, now))
    return outputs


def _answer(
    request: DecisionRequested,
    card: CardView,
    regime: Regime,
    takes: Sequence[Event],
    rules: CardRules,
    now: datetime,
    is_halted: bool,
) -> Iterator[Output]:
    made, decision = card.made, request.decision
    cause: Barrier | None = _barrier(request, card)
    if not cause and card.watch and decision == "WATCHING":
        cause = "watching"
    if not cause and is_halted and decision == "TAKE":
        cause = "halted"
    if cause:
        yield DecisionRefused(
            at=now,
            request=request,
            card=_showing(made, card) if made else None,
            cause=cause,
            reply=replies.refusal(cause, request, card),
        )
        return

    assert made
    others = uncounted_takes(made, card.built_at or made.at, takes) if decision == "TAKE" else ()
    found = recheck(made, card.quotes.get(request.request_id), regime, others)
    remind_at = request.at + timedelta(minutes=rules.remind_minutes)
    match decision:
        case "TAKE":
            reply = replies.taken(made, found, now)
        case "PASS":
            reply = replies.passed(made)
        case "WATCHING":
            reply = replies.watching(made, found, remind_at)
            yield Timer(CardDue(at=remind_at, signal_id=request.signal_id))
    yield DecisionMade(
        at=now,
        request=request,
        reply=reply,
        card=_showing(made, card),
        overrode=decision != "WATCHING" and (decision == "TAKE") != (made.action == "TAKE"),
        recheck=found if request.wants_price else None,
        snapshot=freeze(made, found, request.at) if decision == "TAKE" else None,
    )


def _hear(
    request: RevisionRequested, card: CardView, now: datetime, is_halted: bool
) -> Iterator[Output]:
    cause = _barrier(request, card) or _barrier_to_sitting(request, card, is_halted)
    if cause:
        reply = replies.refusal(cause, request, card)
        yield RevisionRefused(at=now, request=request, cause=cause, reply=reply)
        return
    assert card.made
    # A sitting that failed keeps its number, so that nothing of it can pass for the next.
    revision = max(card.revision, card.objections + 1) + 1
    yield RevisionOrdered(
        at=now,
        request=request,
        reply=replies.ordered(card.made, revision, card.objections_left - 1),
        card=_showing(card.made, card),
        revision=revision,
    )


def _barrier(request: CardRequest, card: CardView) -> Barrier | None:
    if not request.by.allowed:
        return "not_allowed"
    if card.is_closed:
        return "expired" if isinstance(card.final, CardExpired) else "decided"
    if not card.latest_at[request.request_id]:
        return "no_card"
    return "stale" if card.seen_by(request) != card.revision else None


def _barrier_to_sitting(request: RevisionRequested, card: CardView, is_halted: bool) -> str | None:
    if is_halted:
        return "halted"
    if not request.objection.strip():
        return "empty"
    if card.sitting:
        return "sitting"
    return None if card.objections_left else "used_up"


def _expiry(card: CardView, as_of: datetime, now: datetime) -> Iterator[Output]:
    if card.made and not card.is_closed and as_of >= card.made.expires_at:
        yield CardExpired(at=now, card=_showing(card.made, card))


def _reminder(card: CardView, rules: CardRules, now: datetime) -> Iterator[Output]:
    if not (card.made and card.watch) or card.reminded or not card.is_open(now):
        return
    if now >= card.watch.request.at + timedelta(minutes=rules.remind_minutes):
        yield ReminderSent(at=now, card=_showing(card.made, card))
        yield NoticeRequested(
            at=now,
            topic="reminder",
            title=f"Still watching {card.made.signal.idea}?",
            text=replies.reminder(card.made, now),
            signal_id=card.made.signal.id,
            reply_to=card.posted.post.message_id if card.posted else None,
            ping=True,
        )


def _showing(made: RecommendationMade, card: CardView) -> ShownCard:
    price = card_price(made)
    return ShownCard(
        signal=made.signal,
        sector=made.context.sector.value,
        action=made.action,
        made_at=made.at,
        shown_at=card.posted.at if card.posted else None,
        expires_at=made.expires_at,
        revision=made.revision,
        price=price.value if price else None,
        plan=made.plan,
    )

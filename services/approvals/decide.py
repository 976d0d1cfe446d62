"""Settle a card: answer its pending requests in order, then expire it or send its reminder.

Every event about a card triggers the same check of its whole trail. So the order in which replicas
see events does not matter, and a click that was made in time wins over a late timer.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from services.approvals import replies
from services.approvals.price_check import recheck, uncounted_takes
from services.approvals.snapshot import build_snapshot
from shared.config.rules import CardRules
from shared.events.base import Event, Output, Timer
from shared.events.decisions import (
    CardDue,
    CardExpired,
    Cause,
    DecisionMade,
    DecisionRefused,
    ReminderSent,
    RevisionOrdered,
    RevisionRefused,
    ShownCard,
)
from shared.events.limits import Limit
from shared.events.notices import NoticeRequested
from shared.events.recommendations import RecommendationMade
from shared.events.regime import Regime
from shared.events.requests import CardRequest, DecisionRequested, RevisionRequested
from shared.trading.expiry import add_card_time
from shared.views.card import CardView, card_price, evolve
from shared.views.option_choices import chosen


def awaits_price(card: CardView) -> bool:
    """Whether a request that may succeed is still waiting for the price at its click."""
    return any(
        request.wants_price and card.is_open(request.at) and request.request_id not in card.checks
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
    limits: Sequence[Limit] = (),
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
            add(_answer_objection(request, card, now, is_halted))
        else:
            add(_answer_decision(request, card, regime, takes, limits, rules, now, is_halted))
    add(_expiry(card, now, now))
    add(_reminder(card, rules, now))
    return outputs


def _answer_decision(
    request: DecisionRequested,
    card: CardView,
    regime: Regime,
    takes: Sequence[Event],
    limits: Sequence[Limit],
    rules: CardRules,
    now: datetime,
    is_halted: bool,
) -> Iterator[Output]:
    made, decision = card.made, request.decision
    cause = _refusal(request, card)
    if not cause and card.watch and decision == "WATCHING":
        cause = "watching"
    if not cause and is_halted and decision == "TAKE":
        cause = "halted"
    if not cause and _is_unknown_choice(request, card):
        cause = "no_choice"
    if cause:
        yield DecisionRefused(
            at=now,
            request=request,
            card=_shown_card(made, card) if made else None,
            cause=cause,
            reply=replies.refusal(cause, request, card),
        )
        return

    assert made
    others = uncounted_takes(made, card.built_at or made.at, takes) if decision == "TAKE" else ()
    checked = card.checks.get(request.request_id)
    price_check = recheck(made, request, checked, regime, others, limits)
    is_against = decision != "WATCHING" and (decision == "TAKE") != (made.action == "TAKE")
    remind_at = _reminder_time(made, request.at, rules)
    order = chosen(made, request.choice) if decision == "TAKE" else None
    choice = (request.choice or 1) if order else None
    match decision:
        case "TAKE":
            reply = replies.taken(made, request, price_check, now)
        case "PASS":
            reply = replies.passed(made)
        case "WATCHING":
            reply = replies.watching(made, price_check, remind_at)
            yield Timer(CardDue(at=remind_at, signal_id=request.signal_id))
    yield DecisionMade(
        at=now,
        request=request,
        reply=reply,
        card=_shown_card(made, card),
        overrode=is_against or bool(price_check.past_limits),
        recheck=price_check if request.wants_price else None,
        snapshot=build_snapshot(made, price_check, request.at, choice)
        if decision == "TAKE"
        else None,
        choice=choice,
        structure=order.structure if order else None,
    )


def _is_unknown_choice(request: DecisionRequested, card: CardView) -> bool:
    """A revision numbers its orders afresh, so a choice on a revised card must name it."""
    if request.choice is None or card.made is None:
        return False
    is_ambiguous = card.revision > 1 and request.revision is None
    return is_ambiguous or chosen(card.made, request.choice) is None


def _answer_objection(
    request: RevisionRequested, card: CardView, now: datetime, is_halted: bool
) -> Iterator[Output]:
    cause = _refusal(request, card) or _objection_refusal(request, card, is_halted)
    if cause:
        reply = replies.refusal(cause, request, card)
        yield RevisionRefused(at=now, request=request, cause=cause, reply=reply)
        return
    assert card.made
    # A failed re-evaluation keeps its number, so its events are not mistaken for the next one's.
    revision = max(card.revision, card.objections + 1) + 1
    yield RevisionOrdered(
        at=now,
        request=request,
        reply=replies.revision_ordered(card.made, revision, card.objections_left - 1),
        card=_shown_card(card.made, card),
        revision=revision,
    )


def _refusal(request: CardRequest, card: CardView) -> Cause | None:
    if not request.by.allowed:
        return "not_allowed"
    if card.is_closed:
        return "expired" if isinstance(card.final, CardExpired) else "decided"
    if not card.latest_at[request.request_id]:
        return "no_card"
    return "stale" if card.seen_by(request) != card.revision else None


def _objection_refusal(request: RevisionRequested, card: CardView, is_halted: bool) -> str | None:
    if is_halted:
        return "halted"
    if not request.objection.strip():
        return "empty"
    if card.pending_revision:
        return "sitting"
    return None if card.objections_left else "used_up"


def _expiry(card: CardView, as_of: datetime, now: datetime) -> Iterator[Output]:
    if card.made and not card.is_closed and as_of >= card.made.expires_at:
        yield expire(card.made, card, now)


def expire(made: RecommendationMade, card: CardView, now: datetime) -> CardExpired:
    return CardExpired(at=now, card=_shown_card(made, card))


def _reminder_time(made: RecommendationMade, watched_at: datetime, rules: CardRules) -> datetime:
    return add_card_time(made.signal, watched_at, timedelta(minutes=rules.remind_minutes))


def _reminder(card: CardView, rules: CardRules, now: datetime) -> Iterator[Output]:
    if not (card.made and card.watch) or card.reminded or not card.is_open(now):
        return
    if now >= _reminder_time(card.made, card.watch.request.at, rules):
        yield ReminderSent(at=now, card=_shown_card(card.made, card))
        yield NoticeRequested(
            at=now,
            topic="reminder",
            title=f"Still watching {card.made.signal.named_idea}?",
            text=replies.reminder(card.made, now),
            signal_id=card.made.signal.id,
            reply_to=card.message_id,
            ping=True,
        )


def _shown_card(made: RecommendationMade, card: CardView) -> ShownCard:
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

"""Revised cards: whether the old card can still be replaced, and what has changed since."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from services.committee.phrasing import fit_sentences, percent
from shared.events.contexts import ContextBuilt, Fact, Objection
from shared.events.limits import blocking
from shared.events.recommendations import (
    RecommendationMade,
    RevisionChange,
    RevisionDropped,
    SeatPoint,
)
from shared.events.requests import DecisionRequested
from shared.facts import relevant_facts
from shared.formats.numbers import show_price
from shared.formats.text import join_words, sentence
from shared.views.card import CardView, card_price, regime_change
from shared.views.option_text import structure_name
from shared.views.recommendation_text import call_change, option_trade
from shared.views.seat_points import points_text

_OUTCOME_TEXT = {"TAKE": "was taken", "PASS": "was passed"}
_NO_CHANGE = "What is known of the price, regime, levels, options, calendar and book is the same."


def check_dropped(built: ContextBuilt, card: CardView, now: datetime) -> RevisionDropped | None:
    if card.made is None or card.made.revision >= built.revision:
        reason = "there is no earlier card for it to replace"
    elif not card.is_open(now):
        reason = f"the card {_OUTCOME_TEXT.get(card.outcome or '', 'expired')} first"
    elif any(_would_close(request, card) for request in card.undecided):
        reason = "the card was answered first"
    else:
        return None
    return RevisionDropped(at=now, signal_id=built.subject, revision=built.revision, reason=reason)


def _would_close(request: DecisionRequested, card: CardView) -> bool:
    """A click that approvals has yet to process came first, and must not be made stale."""
    is_current = request.revision in (None, card.revision)
    return request.by.allowed and request.decision != "WATCHING" and is_current


def with_revision_summary(
    old: RecommendationMade,
    new: RecommendationMade,
    objection: Objection,
    answer: tuple[SeatPoint, ...] | None,
) -> RecommendationMade:
    """`answer` is the reply of PIVOT's model to the objection, if there is one."""
    unanswered = "" if answer else "PIVOT gave no answer that cites a fact."
    if answer is None:
        unanswered = "PIVOT's seat is held by the rules, which cannot weigh an objection's words."
    change = RevisionChange(
        objection=objection, was=old.action, was_conviction=old.seats.pivot.conviction, why=""
    )
    outcome = sentence(call_change(replace(new, change=change)))
    changes = list(_changes(old, new)) or [_NO_CHANGE]
    if _is_reweighed(old, new):
        changes.append("The evidence is the same, so your weights made the difference.")
    why = f"{fit_sentences([outcome, unanswered, *changes])} {points_text(answer or ())}".rstrip()
    return replace(new, change=replace(change, why=why, answer=answer or ()))


def _is_reweighed(old: RecommendationMade, new: RecommendationMade) -> bool:
    is_by_rules = old.made_by == new.made_by == "rules"
    calls = {(each.action, each.seats.pivot.conviction) for each in (old, new)}
    return is_by_rules and len(calls) > 1 and bool(old.evidence) and old.evidence == new.evidence


def _changes(old: RecommendationMade, new: RecommendationMade) -> Iterator[str]:
    was, now = card_price(old), card_price(new)
    if was and now and was.value != now.value:
        yield f"Price went from {show_price(was.value)} to {show_price(now.value)}."
    yield from regime_change(old, new.context.regime)
    yield from _option_changes(old, new)
    before, after = _terms(old) | _facts(old), _terms(new) | _facts(new)
    differ = [name for name in after | before if before.get(name) != after.get(name)]
    if differ:
        yield f"What else differs: the {join_words(differ)}."


def _option_changes(old: RecommendationMade, new: RecommendationMade) -> Iterator[str]:
    if (was := option_trade(old)) != (now := option_trade(new)):
        yield f"The option trade was {was}, and is now {now}."
    if (was := _implied(old)) != (now := _implied(new)):
        yield f"Implied volatility was {was}, and is now {now}."


def _implied(made: RecommendationMade) -> str:
    volatility = made.options.volatility if made.options else None
    return percent(volatility.implied if volatility else None)


def _terms(made: RecommendationMade) -> dict[str, object]:
    """A level that has only a new source has not changed."""
    plan, idea = made.plan, made.options
    return {
        "entry": plan and plan.entry,
        "stop": plan and plan.stop,
        "target": plan and plan.targets,
        "size": plan and (plan.shares, plan.contracts),
        "risk budget": plan and plan.risk_usd,
        "hold": made.signal.hold,
        "other option choices": [
            (each.contracts, structure_name(each.structure), each.structure.limit_price)
            for each in (idea.candidates[1:] if idea else ())
        ],
        "market hours": made.context.market_closed,
        "other strategies' signals": made.context.other_signals,
    }


def _facts(made: RecommendationMade) -> dict[str, object]:
    def known(fact: Fact[Any]) -> tuple[str, object]:
        return fact.status, fact.value

    context = made.context
    facts = relevant_facts(context, made.signal)
    return {
        "quote's freshness": context.quote.status,
        **{each.name: known(fact) for each, fact in facts if each.listed_if_changed},
        "circuit breakers": known(context.breakers),
        "calendar": (
            known(context.ticker_events),
            known(context.macro_events),
            context.next_earnings,
        ),
        "past earnings moves": context.earnings and known(context.earnings.moves),
        "loss limits": [each.name for each in blocking(context.limits)],
        "positions": (known(context.book), context.bets),
        "recent Takes": context.takes,
    }

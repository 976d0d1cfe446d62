"""A recommendation's card with what has happened since: decisions, revisions and expiry."""

from dataclasses import replace
from datetime import datetime

from shared.events.decisions import DecisionMade
from shared.events.regime import Regime
from shared.formats.text import one_line
from shared.formats.times import show_time
from shared.render.card import Action, Card, FillOffer, Line, essential
from shared.render.recommendation_card import recommendation_card
from shared.trading.regime import defcon_block
from shared.views.card import CardView
from shared.views.event_text import describe_event

_DECIDED = {"TAKE": "✅ TAKEN", "PASS": "❌ PASSED", "WATCHING": "👀 WATCHING"}


def posted_card(view: CardView, now: datetime) -> Card:
    """The card as a message. Once posted, it depends on the trail alone, so replicas agree."""
    assert view.made
    as_of = max(view.posted.at, view.made.at) if view.posted else now
    past_tense = bool(view.posted or view.outcome)
    return _with_outcome(view, as_of, past_tense=past_tense, is_open=view.final is None)


def live_card(view: CardView, now: datetime, regime: Regime, *, halted: bool) -> Card:
    """The card on a page that is kept current. It adds what a message gets as separate notices."""
    assert view.made
    if not view.is_open(now):
        as_of = max(view.posted.at, view.made.at) if view.posted else view.made.at
        card = _with_outcome(view, as_of, past_tense=True, is_open=False)
        return _change_action(card, "dive", enabled=True, detail="")
    card = _with_outcome(view, now, past_tense=False, is_open=True)
    if halted:
        why = "No re-evaluation while the desk is halted."
        card = _change_action(card, "reevaluate", enabled=False, detail=why)
    changes = []
    if view.crossed:
        changes.append(f"{describe_event(view.crossed)}, {show_time(view.crossed.at)}.")
    if defcon_block(view.made.signal, regime):
        changes.append(f"DEFCON {regime.defcon} now blocks this side.")
    since = Line("Since the call", " ".join(changes), warning=True, essential=True)
    return replace(card, warnings=(since, *card.warnings)) if changes else card


def _with_outcome(view: CardView, as_of: datetime, *, past_tense: bool, is_open: bool) -> Card:
    assert view.made
    outcome = view.outcome if is_open or view.final else "EXPIRED"  # Its timer may be late.
    card = recommendation_card(
        view.made, as_of, past_tense=past_tense, outcome=outcome, choice=view.choice
    )
    card = replace(
        card,
        at=view.revisions[0].at,  # Every revision is the same card, and `at` identifies it.
        headline=_headline(view),
        updates=essential(*_price_check(view), *(_reevaluation_status(view) if is_open else ())),
        figures=tuple(line for line in card.figures if is_open or not line.countdown),
        chart=view.chart,
        payoff=view.payoffs.get(view.choice),
        actions=tuple(
            _availability(action, view) if is_open else action._replace(enabled=False)
            for action in card.actions
        ),
    )
    if view.outcome is None:
        return card
    tone = "neutral" if view.outcome in ("PASS", "EXPIRED") else card.tone
    offer = FillOffer("fill", view.made.subject) if view.outcome == "TAKE" else None
    return replace(card, urgency="silent", tone=tone, fill_offer=offer)


def _headline(view: CardView) -> str | None:
    assert view.made
    idea, latest = view.made.signal.named_idea, view.final or view.watch
    if isinstance(latest, DecisionMade):
        request = latest.request
        who_and_when = f"by {one_line(request.by.label, 120)}, {show_time(request.at)}"
        return f"{_DECIDED[request.decision]} · {idea} · {who_and_when}"
    return f"⌛ EXPIRED · {idea} · {show_time(view.made.expires_at)}" if latest else None


def _price_check(view: CardView) -> list[Line]:
    """The reply to a Take, without its first line or its order, which the card already shows."""
    if not (isinstance(view.final, DecisionMade) and view.outcome == "TAKE"):
        return []
    return [
        Line("", one_line(text, 500), warning=text.startswith("WARNING"))
        for text in view.final.reply.splitlines()[1:]
        if not text.startswith("Choice ")
    ]


def _reevaluation_status(view: CardView) -> list[Line]:
    if view.pending_revision:
        text = "The committee is re-evaluating. This card is valid until it finishes."
        objection = f"“{view.pending_revision.request.objection}”"
        return [Line("Re-evaluation", text, detail=one_line(objection, 600), warning=True)]
    if view.evaluation_failed:
        text = "The committee could not re-evaluate, so this card is still valid."
        return [Line("Re-evaluation", text, warning=True)]
    return []


def _availability(action: Action, view: CardView) -> Action:
    match action.verb:
        case "watch" if view.watch:
            return action._replace(enabled=False)
        case "reevaluate" if view.pending_revision:
            return action._replace(enabled=False)
        case "reevaluate" if not view.objections_left:
            return action._replace(enabled=False, detail="No re-evaluations are left.")
        case "reevaluate":
            return action._replace(detail=f"{view.objections_left} left")
    return action


def _change_action(card: Card, verb: str, *, enabled: bool, detail: str) -> Card:
    actions = (
        action._replace(enabled=enabled, detail=detail) if action.verb == verb else action
        for action in card.actions
    )
    return replace(card, actions=tuple(actions))

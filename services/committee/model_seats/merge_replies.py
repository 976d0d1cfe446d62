"""Use each seat's checked points, or fall back to the rules."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from services.committee.analysis.concerns import Concern
from services.committee.analysis.prepare import Analysis
from services.committee.model_seats.reply_types import CaseReply, PivotReply, RiskReply
from services.committee.model_seats.seat_views import SeatView, seat_points
from services.committee.phrasing import paragraph
from shared.events.alerts import SCREENSHOT_UNREAD
from shared.events.recommendations import (
    Action,
    Case,
    Conviction,
    RecommendationMade,
    RiskAssessment,
    SeatPoint,
    Synthesis,
)
from shared.formats.text import join_words
from shared.llm.citations import Statement
from shared.llm.untrusted_text import MAX_QUOTED_CHARS, sanitize_line
from shared.views.seat_points import points_text

_ACTIONS_BY_RISK: tuple[Action, ...] = ("PASS", "WATCHING", "TAKE")
_LOWERED: dict[Conviction, Conviction] = {"HIGH": "MEDIUM", "MEDIUM": "LOW", "LOW": "LOW"}


class ActionLimit(NamedTuple):
    """The riskiest action that the concerns allow."""

    action: Action
    reason: str = ""


def action_limit(concerns: Sequence[Concern], risk_reply: RiskReply | None) -> ActionLimit:
    for action in _ACTIONS_BY_RISK[:-1]:
        if summaries := [each.summary for each in concerns if each.best_action == action]:
            return ActionLimit(action, join_words(summaries[:2]))
    if risk_reply and risk_reply.danger == "HIGH":
        return ActionLimit("WATCHING", "RISK rates the danger high")
    return ActionLimit("TAKE")


def merge_case(by_rules: Case, reply: CaseReply | None, view: SeatView | None) -> Case:
    if not (reply and view and view.points):
        return by_rules
    conviction = _conviction(reply, view)
    return replace(
        by_rules, analysis=points_text(view.points), points=view.points, conviction=conviction
    )


def merge_risk(
    by_rules: RiskAssessment, view: SeatView | None, analysis: Analysis
) -> RiskAssessment:
    """Levels and size always come from code, and the concerns that the model left out follow it."""
    if not (view and view.points):
        return by_rules
    points = view.points
    stated = {_comparable(fact.text) for point in points for fact in point.facts}
    if others := [each for each in analysis.concerns if _comparable(each.text) not in stated]:
        text = f"From the rules: {paragraph([each.text for each in others])}"
        is_private = any(each not in analysis.public_concerns for each in others)
        points += (SeatPoint((Statement("concerns", text, is_private=is_private),)),)
    return replace(by_rules, analysis=points_text(points), points=points)


def merge_pivot(
    by_rules: Synthesis,
    reply: PivotReply | None,
    view: SeatView | None,
    statements: Sequence[Statement],
) -> Synthesis:
    if not (reply and view and view.points):
        return by_rules
    # The rules' invalidation always leads. It states the stop, so it takes that fact's place.
    invalidation = (
        SeatPoint((Statement("stop", by_rules.invalidation),)),
        # A bare fact would not say what kills the trade.
        *(each for each in seat_points([reply.invalidation], statements) if each.inference),
    )
    return Synthesis(
        synthesis=points_text(view.points),
        points=view.points,
        conviction=_conviction(reply, view),
        action=reply.action,
        invalidation=points_text(invalidation),
        invalidation_points=invalidation,
    )


def within_limit(call: Synthesis, limit: ActionLimit, by_rules: Synthesis) -> Synthesis:
    if _ACTIONS_BY_RISK.index(call.action) <= _ACTIONS_BY_RISK.index(limit.action):
        return call
    held = f"Held to {limit.action}: {limit.reason}. PIVOT would have said {call.action}:"
    if call.points:
        points = (SeatPoint((Statement("held", held, is_private=True),)), *call.points)
        call = replace(call, synthesis=points_text(points), points=points)
    else:
        call = replace(call, synthesis=f"{held} {call.synthesis}")
    conviction = by_rules.conviction if limit.action == "PASS" else _LOWERED[call.conviction]
    return replace(call, action=limit.action, conviction=conviction)


def _conviction(reply: CaseReply | PivotReply, view: SeatView) -> Conviction:
    """A step lower if it rested on a point that did not hold."""
    lost_a_point = view.result.removed or view.result.marked
    return _LOWERED[reply.conviction] if lost_a_point else reply.conviction


def _comparable(text: str) -> str:
    return sanitize_line(text, MAX_QUOTED_CHARS).lower().rstrip(".")


def with_description(
    made: RecommendationMade, reading: str, failure: str | None
) -> RecommendationMade:
    """Add a model's description of a whale screenshot to the card."""
    signal = made.signal
    if not reading or signal.whale is None:
        return replace(made, screenshot=f"None: {failure or 'it gave nothing but figures'}.")
    own_words = signal.whale.description.removeprefix(SCREENSHOT_UNREAD)
    signal = replace(
        signal,
        whale=replace(signal.whale, description=own_words),
        metadata=signal.metadata | {"uw_screenshot_description": reading},
    )
    return replace(made, signal=signal, screenshot=reading)

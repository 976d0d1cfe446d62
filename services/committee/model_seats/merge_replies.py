"""Use each seat's checked reply, or fall back to the rules."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from services.committee.analysis.concerns import Concern
from services.committee.model_seats.reply_types import (
    CaseReply,
    ModelReply,
    PivotReply,
    RiskReply,
    ScreenshotReply,
)
from services.committee.phrasing import fit_sentences, sentence
from shared.events.alerts import SCREENSHOT_UNREAD
from shared.events.recommendations import (
    Action,
    Case,
    Conviction,
    RecommendationMade,
    RiskAssessment,
    Synthesis,
)
from shared.formats.text import counted, join_words
from shared.llm.fact_check import sentences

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


def merge_case(by_rules: Case, checked: ModelReply[CaseReply] | None) -> Case:
    if checked is None or checked.reply is None:
        return by_rules
    conviction = checked.reply.conviction
    return replace(
        by_rules,
        analysis=" ".join(sentences(checked.reply.analysis)[:3]),  # The contract allows three.
        conviction=_LOWERED[conviction] if checked.removed else conviction,
    )


def merge_risk(
    by_rules: RiskAssessment, risk_reply: RiskReply | None, concerns: Sequence[Concern]
) -> RiskAssessment:
    """Levels and size always come from code, and the rules' concerns follow the model's text."""
    if risk_reply is None:
        return by_rules
    found = [sentence(concern.text) for concern in concerns]
    if found:
        found[0] = f"From the rules: {found[0]}"
    return replace(by_rules, analysis=fit_sentences([_with_full_stop(risk_reply.analysis), *found]))


def merge_pivot(
    by_rules: Synthesis,
    reply: PivotReply | None,
    limit: ActionLimit,
    time_limit: str,
    *,
    removed: bool,
) -> Synthesis:
    """`removed` says whether the fact check removed a sentence from any seat."""
    call = by_rules
    if reply:
        invalidation = f"{_with_full_stop(reply.invalidation)} {sentence(time_limit)}"
        call = Synthesis(
            synthesis=fit_sentences(
                [_with_full_stop(reply.synthesis), _with_full_stop(reply.disagreement)]
            ),
            conviction=reply.conviction,
            action=reply.action,
            invalidation=invalidation if reply.invalidation else by_rules.invalidation,
        )
    if _ACTIONS_BY_RISK.index(call.action) > _ACTIONS_BY_RISK.index(limit.action):
        held = f"Held to {limit.action}: {limit.reason}. PIVOT would have said {call.action}:"
        call = replace(
            call,
            synthesis=fit_sentences([held, *sentences(call.synthesis)]),
            action=limit.action,
            conviction=by_rules.conviction if limit.action == "PASS" else _LOWERED[call.conviction],
        )
    return replace(call, conviction=_LOWERED[call.conviction]) if removed else call


def _with_full_stop(text: str) -> str:
    """A model may omit its final full stop, and more text is appended to it."""
    return f"{text}." if text[-1:].isalnum() else text


def with_description(
    made: RecommendationMade, described: ModelReply[ScreenshotReply]
) -> RecommendationMade:
    """Add a model's description of a whale screenshot to the card."""
    signal = made.signal
    if described.reply is None or signal.whale is None:
        return replace(made, screenshot=f"None: {described.failure}.")
    reading = described.reply.description
    if described.removed:
        removed = counted(described.removed, "sentence")
        reading += f" ({removed} removed, for figures that match no fact.)"
    own_words = signal.whale.description.removeprefix(SCREENSHOT_UNREAD)
    signal = replace(
        signal,
        whale=replace(signal.whale, description=own_words),
        metadata=signal.metadata | {"uw_screenshot_description": reading},
    )
    return replace(made, signal=signal, screenshot=reading)

"""Putting checked replies in the seats. Where there is none, the rules keep the seat."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from services.committee.analysis.concerns import Concern
from services.committee.model_seats.reply_types import Argument, Caution, Heard, Ruling
from services.committee.phrasing import fitted, sentence
from shared.events.recommendations import (
    Action,
    Case,
    Conviction,
    RiskAssessment,
    Synthesis,
)
from shared.formats.text import join_words
from shared.llm.fact_check import sentences

_BOLDNESS: tuple[Action, ...] = ("PASS", "WATCHING", "TAKE")
_LOWER: dict[Conviction, Conviction] = {"HIGH": "MEDIUM", "MEDIUM": "LOW", "LOW": "LOW"}


class Ceiling(NamedTuple):
    """The boldest call that the risks allow."""

    action: Action
    reason: str = ""


def ceiling(concerns: Sequence[Concern], caution: Caution | None) -> Ceiling:
    for action in _BOLDNESS[:-1]:
        if gists := [each.gist for each in concerns if each.effect.at_best == action]:
            return Ceiling(action, join_words(gists[:2]))
    if caution and caution.danger == "HIGH":
        return Ceiling("WATCHING", "RISK rates the danger high")
    return Ceiling("TAKE")


def seat_case(by_rules: Case, heard: Heard[Argument] | None) -> Case:
    if heard is None or heard.reply is None:
        return by_rules
    conviction = heard.reply.conviction
    return replace(
        by_rules,
        analysis=" ".join(sentences(heard.reply.analysis)[:3]),  # The contract allows three.
        conviction=_LOWER[conviction] if heard.struck else conviction,
    )


def seat_risk(
    by_rules: RiskAssessment, caution: Caution | None, concerns: Sequence[Concern]
) -> RiskAssessment:
    """Levels and size stay code's, and a model cannot leave out what code has found."""
    if caution is None:
        return by_rules
    found = [sentence(concern.text) for concern in concerns]
    if found:
        found[0] = f"From the rules: {found[0]}"
    return replace(by_rules, analysis=fitted([_closed(caution.analysis), *found]))


def seat_pivot(
    by_rules: Synthesis, ruling: Ruling | None, limit: Ceiling, *, struck: bool
) -> Synthesis:
    """`struck` says whether any seat had a sentence struck."""
    call = by_rules
    if ruling:
        call = Synthesis(
            synthesis=fitted([_closed(ruling.synthesis), _closed(ruling.disagreement)]),
            conviction=ruling.conviction,
            action=ruling.action,
            invalidation=ruling.invalidation or by_rules.invalidation,
        )
    if _BOLDNESS.index(call.action) > _BOLDNESS.index(limit.action):
        held = f"Held to {limit.action}: {limit.reason}. PIVOT would have said {call.action}:"
        call = replace(
            call,
            synthesis=fitted([held, *sentences(call.synthesis)]),
            action=limit.action,
            conviction=by_rules.conviction if limit.action == "PASS" else "LOW",
        )
    return replace(call, conviction=_LOWER[call.conviction]) if struck else call


def _closed(text: str) -> str:
    """A model may stop short of its full stop, and run into the words that follow."""
    return f"{text}." if text[-1:].isalnum() else text

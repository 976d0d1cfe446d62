"""Builders for the research agents' replies, and for the claims and state made from them."""

import msgspec

from services.research.claims import CheckResult, Claim, PanelState
from services.research.reply_types import Opinion, Synthesis
from services.research.select_specialists import Seat
from shared.events.citations import Point, Statement

VERIFIED = CheckResult("verified", "A quotation.")
UNVERIFIABLE = CheckResult("unverifiable", "Nothing settles it.")
CONTRADICTED = CheckResult("contradicted", "A quotation.")
PASSAGE = Statement("filing#1", "Orders were flat.", "filing.pdf, page 1", is_quoted=True)


def an_opinion(*claims, kind="fact", cites="Revenue grew", warning="", **fields):
    """`cites` is some words of the evidence, which the scripted model turns into its id."""
    point = {
        "facts": [cites],
        "warning": warning,
        "kind": kind,
        "confidence": "high",
        "is_decisive": False,
    }
    usual = {
        "findings": [{"inference": claim, **point} for claim in claims],
        "open_questions": [],
        "lean": "positive",
        "risk": "medium",
        "wants_verification": False,
        "data_requests": [],
        "document_requests": [],
    }
    return usual | fields


def a_synthesis(**fields):
    lists = ("key_findings", "conflicts", "deep_dive_plan", "open_questions")
    usual = {"is_question_addressed": True, "preliminary_direction": "positive"}
    return {name: [] for name in lists} | usual | fields


def a_claim(specialist="systems", text="Demand feeds on itself.", name="F1", **fields):
    return Claim(name, Seat(specialist), Point((PASSAGE,), text), text, **fields)


def state_of(synthesis=None, **seats):
    """For each specialist, what it says and the rulings on its claims."""
    state = PanelState(synthesis=synthesis and msgspec.convert(synthesis, Synthesis))
    for specialist, (opinion, *results) in seats.items():
        state.add_opinion(Seat(specialist), msgspec.convert(opinion, Opinion), lambda _: (PASSAGE,))
        for claim, result in zip(state.claims_of(Seat(specialist)), results, strict=True):
            claim.result = result
    return state

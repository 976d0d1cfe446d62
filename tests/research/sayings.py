"""Builders for what the panel's models say, as it comes over the wire and as code holds it."""

import msgspec

from services.research.claims import Claim, Minutes, Ruling
from services.research.reply_types import Opinion, Outline
from services.research.select_specialists import Seat

VERIFIED = Ruling("verified", "A quotation.")
UNVERIFIABLE = Ruling("unverifiable", "Nothing settles it.")
CONTRADICTED = Ruling("contradicted", "A quotation.")
UNFOUNDED = Ruling("unverifiable", "No such figure.", ("94%",))


def says(*claims, kind="fact", **fields):
    point = {"kind": kind, "confidence": "high", "is_decisive": False}
    usual = {
        "findings": [{"claim": claim, **point} for claim in claims],
        "estimates": [],
        "open_questions": [],
        "lean": "positive",
        "risk": "medium",
        "wants_verification": False,
        "data_requests": [],
        "document_requests": [],
    }
    return usual | fields


def outlines(**fields):
    lists = ("key_findings", "conflicts", "deep_dive_plan", "open_questions")
    usual = {"is_question_addressed": True, "preliminary_direction": "positive"}
    return {name: [] for name in lists} | usual | fields


def a_claim(specialist="systems", text="Demand feeds on itself.", name="F1", **fields):
    return Claim(name, Seat(specialist), text, **fields)


def minutes_of(outline=None, **seats):
    """For each specialist, what it says and the rulings on its claims."""
    minutes = Minutes(outline=outline and msgspec.convert(outline, Outline))
    for specialist, (opinion, *rulings) in seats.items():
        minutes.enter(Seat(specialist), msgspec.convert(opinion, Opinion))
        for claim, ruling in zip(minutes.of(Seat(specialist)), rulings, strict=True):
            claim.ruling = ruling
    return minutes

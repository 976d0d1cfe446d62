"""Scripted model replies for each seat, which a test can override."""

import re

USUAL = {
    "TORO": {"analysis": "Price at 100.00 holds its trend.", "conviction": "HIGH"},
    "URSA": {"analysis": "Little argues for a fall.", "conviction": "LOW"},
    "RISK": {"analysis": "The risks are the usual ones.", "danger": "LOW"},
    "PIVOT": {
        "synthesis": "Take it, and stop admiring it.",
        "disagreement": "TORO and URSA differ on the trend, and TORO is right.",
        "invalidation": "A trade through the stop.",
        "action": "TAKE",
        "conviction": "HIGH",
    },
    "SCREENSHOT": {"description": "Call sweeps, clustered on one expiry."},
}
ANSWER = {"answer_to_objection": "You are worried, which is not an argument."}


def seat_of(asked):
    found = re.search(r"^You are (\w+)", asked.system, re.MULTILINE)
    return found[1] if found else "SCREENSHOT"


def says(**by_seat):
    """Each seat's fields that differ, or a failure, or a list of such for its calls in turn."""

    def script(asked):
        seat = seat_of(asked)
        said = by_seat.get(seat, {})
        if isinstance(said, list):
            said = said.pop(0) if len(said) > 1 else said[0]
        answer = ANSWER if "answer_to_objection" in asked.schema["properties"] else {}
        return USUAL[seat] | answer | said if isinstance(said, dict) else said

    return script

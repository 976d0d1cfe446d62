"""Scripted model replies for each seat, which a test can override."""

import re


def point(inference, *facts):
    return {"facts": list(facts or ["alert"]), "inference": inference}


def argues(*points):
    return {"points": list(points)}


USUAL = {
    "TORO": argues(point("Price holds its trend.")) | {"conviction": "HIGH"},
    "URSA": argues(point("Little argues for a fall.")) | {"conviction": "LOW"},
    "RISK": argues(point("The risks are the usual ones.")) | {"danger": "LOW"},
    "PIVOT": {
        "marks": [],
        "synthesis": [point("Take it, and stop admiring it.")],
        "disagreement": point("TORO and URSA differ on the trend, and TORO is right."),
        "invalidation": point("A trade through the stop.", "stop", "alert"),
        "action": "TAKE",
        "conviction": "HIGH",
    },
    "SCREENSHOT": {"description": "Call sweeps, clustered on a near expiry."},
}
ANSWER = {"answer_to_objection": point("You are worried, which is not an argument.", "objection")}


def citable(asked):
    """The ids of the facts in the prompt."""
    return re.findall(r"^\[(\w+)\] ", asked.user, re.MULTILINE)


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

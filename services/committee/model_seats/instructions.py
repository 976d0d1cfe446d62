"""The parts of a prompt that code writes, besides the facts. None reveals a position."""

from collections.abc import Iterator

from services.committee.model_seats.seat_views import SeatView
from shared.events.contexts import Objection
from shared.events.recommendations import RecommendationMade
from shared.llm.citations import Statement, ids_of
from shared.llm.untrusted_text import quoted

# These follow every prompt, so that a trader's own file need not describe the reply.
_FORMAT = "Reply with a JSON object in this format, whatever is said above of fields or figures."
_NO_FIGURES = "no figure, date, weekday or number word"
_POINT = (
    f"{_FORMAT} A point has `facts`, the ids of the one or two facts that it rests on, and "
    f"`inference`, one short sentence on what follows from them, with {_NO_FIGURES}. The trader "
    "reads those facts and then your inference, so do not restate them. A point that cites no "
    "fact is dropped."
)
_POINTS = f"{_POINT}\n- `points`: your analysis, as one to three points, the weightiest first."
_CASE = f"{_POINTS}\n- `conviction`: HIGH, MEDIUM or LOW."
REPLY_FORMATS = {
    "TORO": _CASE,
    "URSA": _CASE,
    "RISK": f"{_POINTS}\n- `danger`: HIGH, MEDIUM or LOW.",
    "PIVOT": (
        f"{_POINT}\n"
        "- `marks`: each of the seats' points whose inference `contradicts` the facts that it "
        "cites, or `goes_beyond` them by stating as fact what they do not say, such as an "
        "upgrade or other event that no cited headline reports. A marked inference "
        "is withheld from the trader, so do not mark one that you merely disagree with. Usually "
        "there is none.\n"
        "- `synthesis`: the reason for your call, as one or two points.\n"
        "- `disagreement`, `invalidation` and, if asked for, `answer_to_objection`: a point each.\n"
        "- `action`: TAKE, WATCHING or PASS. `conviction`: HIGH, MEDIUM or LOW."
    ),
    "SCREENSHOT": f"{_FORMAT}\n- `description`: two or three sentences, with {_NO_FIGURES}.",
}


def extras(
    screenshot: str, objection: Objection | None, previous: RecommendationMade | None
) -> Iterator[tuple[Statement, str]]:
    """The screenshot and the objection: a statement to cite for each, and its words as data."""
    if screenshot:
        text = "A model read your screenshot of the flow, and nothing checks its reading."
        yield Statement("screenshot", text), quoted("The screenshot's reading", screenshot)
    if objection and previous:
        call = f"{previous.action} with {previous.seats.pivot.conviction} conviction"
        statement = Statement("objection", f"You objected to the earlier call, {call}.")
        yield statement, quoted("The trader's objection", objection.text)


def for_pivot(view: SeatView, rating: str, *, saw_private: bool = False) -> str:
    """A seat's points, without any that cites a private fact.

    A seat that was shown private facts could reveal them in any inference, whatever it cites. So
    PIVOT gets none of that seat's words, only the ids of the public facts that it chose.
    """
    lines = [f"{view.result.seat}, {rating}:"]
    for name, point in view.numbered().items():
        facts = ", ".join(ids_of(point.facts))
        if point.is_private:
            continue
        if saw_private or not point.inference:
            lines.append(f"It points to {facts}.")
        else:
            lines.append(quoted(f"{name}, citing {facts}", point.inference))
    return "\n".join(lines)

"""Code states the facts; a model cites them by id and says what follows.

Put `listed(statements)` in the prompt, `ids_of(statements)` in the question, and `CitedPoint` or
`StatementId` in the reply's type. Then read the reply with `checked_points`.
"""

from collections.abc import Iterable, Sequence
from typing import Annotated

import msgspec
from msgspec import Meta

from shared.events.citations import Point, Statement
from shared.llm.inference import without_figures
from shared.llm.untrusted_text import MAX_QUOTED_CHARS, data

__all__ = [
    "Citations",
    "CitedPoint",
    "Inference",
    "Point",
    "Statement",
    "StatementId",
    "checked_point",
    "checked_points",
    "cited",
    "ids_of",
    "listed",
    "plain_words",
]

MAX_CITATIONS = 3

ID_MARKER = "x-statement-id"
# An enum of the question's ids in the schema, but any text in a reply, so that a wrong id costs
# only its own citation, and a recorded reply can be read whatever the ids are by then.
StatementId = Annotated[str, Meta(extra_json_schema={ID_MARKER: True})]
Citations = Annotated[tuple[StatementId, ...], Meta(max_length=MAX_CITATIONS)]
SENTENCE_MARKER = "x-sentence"
Inference = Annotated[str, Meta(max_length=200, extra_json_schema={SENTENCE_MARKER: True})]


class CitedPoint(msgspec.Struct, frozen=True):
    """Ids of the facts relied on, and what follows from them, with no figure or date."""

    facts: Citations
    inference: Inference


def listed(statements: Iterable[Statement]) -> str:
    """Return the statements for a prompt, one a line. Outside text is marked as data."""
    return "\n".join(
        f"[{each.id}] {data(each.text, MAX_QUOTED_CHARS) if each.is_quoted else each.text}"
        for each in statements
    )


def ids_of(statements: Iterable[Statement]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.id for each in statements))


def cited(ids: Iterable[str], statements: Iterable[Statement]) -> tuple[Statement, ...]:
    """Return the statements with these ids, each once. An unknown id is skipped."""
    by_id = {each.id.lower(): each for each in statements}
    wanted = dict.fromkeys(each.strip("[] ").lower() for each in ids)
    return tuple(by_id[each] for each in wanted if each in by_id)


def plain_words(text: str, statements: Iterable[Statement] = ()) -> str:
    """Return a model's text without figures, dates, links or markup. It may be empty.

    `statements` are those that the text is about. They supply names, never figures.
    """
    return without_figures(text, [each.text for each in statements])


def checked_point(point: CitedPoint, statements: Sequence[Statement]) -> Point | None:
    """Return the point as a trader may see it, or None if it cites nothing known."""
    facts = cited(point.facts, statements)
    return Point(facts, plain_words(point.inference, facts)) if facts else None


def checked_points(
    points: Iterable[CitedPoint], statements: Sequence[Statement]
) -> tuple[Point, ...]:
    """Check each point, leaving out repeats and those that cite nothing known.

    An opinion is given once. Where it is repeated about other facts, only the facts are kept.
    """
    kept: list[Point] = []
    for point in dict.fromkeys(checked_point(each, statements) for each in points):
        if point:
            is_repeat = any(each.inference == point.inference for each in kept)
            kept.append(Point(point.facts, "") if is_repeat else point)
    return tuple(dict.fromkeys(kept))

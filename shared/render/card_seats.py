"""The seats as short points. A fact is stated once on a card, by the first seat to use it."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from shared.events.citations import Statement
from shared.events.recommendations import RecommendationMade, SeatName, SeatPoint
from shared.formats.text import sentence
from shared.render.card import Line, clean_text
from shared.render.card_summary import EARNINGS, Summary, rules_call
from shared.views.recommendation_text import seat_warnings
from shared.views.seat_points import fact_text, opinion_text

_FAULTS = {"contradicts": "contradicts", "goes_beyond": "goes beyond"}
_SENTENCE_END = re.compile(r"(?<=[a-z0-9%)]{2}\.) (?=[A-Z])")
_RULES_CONCERNS = "concerns"  # The paragraph that code adds to a model's RISK.


class Seats:
    """Remembers what has been said, so ask for the seats in the order in which they are read."""

    def __init__(self, made: RecommendationMade, summary: Summary) -> None:
        self._made, self._rest = made, summary.rest
        self._said = {_key(each.text) for each in summary.said}
        self._cited = {"order_size", "option_results"}  # Facts that have a place of their own.
        if any("earnings" in each.text.lower() for each in (*summary.reasons, *summary.warnings)):
            self._cited |= {EARNINGS, "earnings_vs_expiry"}
        if made.earnings:
            self._cited |= {"earnings_moves", "earnings_priced_in"}

    def seat(self, name: SeatName, text: str, points: Sequence[SeatPoint]) -> list[Line]:
        """A model's points, else the rules' findings, else the stored text's sentences."""
        made = self._made
        is_overruled = name == "PIVOT" and made.action != rules_call(made)
        has_findings = any(each.seat == name for each in made.findings) and not is_overruled
        rest = [sentence(each.text) for each in self._rest if each.seat == name]
        if points:
            is_added = has_findings and name == "RISK"  # Code's concerns follow a model's.
            own = [each for each in points if not (is_added and _is_from_the_rules(each))]
            lines = [*self.points(own), *self._sentences(rest if is_added else ())]
        else:
            lines = list(self._sentences(rest) if has_findings else self.paragraph(text))
        if name in ("TORO", "URSA"):
            lines = [
                each if each.warning else each._replace(rank=place)
                for place, each in enumerate(lines)
            ]
        flags = (
            Line("", f"⚠ {flag}", warning=True, essential=True)
            for flag in seat_warnings(made, name)
        )
        return [*(lines or [Line("", "Nothing to add.")]), *flags]

    def paragraph(self, text: str) -> Iterator[Line]:
        return self._sentences(_SENTENCE_END.split(clean_text(text)))

    def points(self, points: Sequence[SeatPoint]) -> Iterator[Line]:
        for point in points:
            facts = list(filter(self._is_new_fact, point.facts))
            yield from (Line("", clean_text(fact_text(each)), url=each.url) for each in facts)
            if point.fault:
                why = f"PIVOT says that it {_FAULTS[point.fault]} the facts cited"
                yield Line("", f"⚠ Opinion withheld: {why}", warning=True, essential=True)
            elif point.inference and self.is_new(point.inference):
                # So that it does not seem to rest on the line above it.
                basis = "" if facts else "on facts elsewhere on this card"
                yield Line("", clean_text(opinion_text(point)), basis, opinion=True)

    def invalidation(self) -> list[Line]:
        """The rules' sentences always lead, and a model's point cites them as one fact."""
        pivot = self._made.seats.pivot
        if not pivot.invalidation_points:
            lines = list(self.paragraph(pivot.invalidation))
        else:
            first, *others = pivot.invalidation_points
            self._cited.update(each.id for each in first.facts)
            stated = " ".join(map(fact_text, first.facts))
            lines = [*self.paragraph(stated), *self.points([replace(first, facts=()), *others])]
        is_worst_risk = bool(self._made.findings)  # A veto leads the card.
        return [e for e in lines if not (is_worst_risk and e.text.startswith("Already invalid"))]

    def is_new(self, text: str) -> bool:
        """Whether it has yet to be said. From now on, it has been."""
        is_new = _key(text) not in self._said
        self._said.add(_key(text))
        return is_new

    def _is_new_fact(self, fact: Statement) -> bool:
        is_new = fact.id not in self._cited and self.is_new(fact_text(fact))
        self._cited.add(fact.id)
        return is_new

    def _sentences(self, texts: Sequence[str]) -> Iterator[Line]:
        return (Line("", clean_text(text)) for text in texts if self.is_new(text))


def _is_from_the_rules(point: SeatPoint) -> bool:
    return any(fact.id == _RULES_CONCERNS for fact in point.facts)


def _key(text: str) -> str:
    return " ".join(text.lower().split()).rstrip(".")

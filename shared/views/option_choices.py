"""The option orders that a card offers, which a Take names by number."""

from shared.events.options import Candidate
from shared.events.recommendations import RecommendationMade


def choices_of(made: RecommendationMade) -> tuple[Candidate, ...]:
    """The best first. An older card has at most one, with no valuation."""
    if (idea := made.options) is None or idea.structure is None:
        return ()
    return idea.candidates or (
        Candidate(structure=idea.structure, contracts=idea.contracts, risk_usd=idea.risk_usd),
    )


def chosen(made: RecommendationMade, choice: int | None) -> Candidate | None:
    """Choices count from 1, and None means the first. Returns None if the card has no such one."""
    return dict(enumerate(choices_of(made), 1)).get(1 if choice is None else choice)

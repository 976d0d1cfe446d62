"""Concerns: what can make a trade a bad one even if its direction is right."""

from typing import NamedTuple

from shared.events.recommendations import Action


class Effect(NamedTuple):
    cost: float = 0  # Taken off the weight of evidence for the trade.
    at_best: Action = "TAKE"


# The gravest first, which is the order in which they are told.
EFFECTS = {
    "side_blocked": Effect(at_best="PASS"),
    "through_stop": Effect(at_best="PASS"),
    "past_target": Effect(at_best="PASS"),
    "no_levels": Effect(at_best="WATCHING"),
    "far_from_quote": Effect(at_best="WATCHING"),
    "bad_levels": Effect(at_best="WATCHING"),
    "earnings_imminent": Effect(at_best="WATCHING"),
    "old_price": Effect(at_best="WATCHING"),
    "chasing": Effect(at_best="WATCHING"),
    "poor_reward": Effect(cost=2, at_best="WATCHING"),
    "side_crowded": Effect(cost=3),
    "ticker_taken": Effect(cost=1),
    "sector_taken": Effect(cost=1),
    "side_leaning": Effect(cost=1),
    "thin_reward": Effect(cost=1),
    "event_near": Effect(cost=1),
    "macro_imminent": Effect(cost=1),
    "ticker_overlap": Effect(cost=1),
    "sector_heavy": Effect(cost=1),
    "note": Effect(),
}


class Concern(NamedTuple):
    kind: str
    text: str  # RISK's clause, with its numbers.
    gist: str = ""  # PIVOT's: a clause if it bars a TAKE, a name if it only costs.
    cure: str = ""  # What would lift the bar.

    @property
    def effect(self) -> Effect:
        return EFFECTS[self.kind]


def note(text: str) -> Concern:
    """Something that the trader should know, which does not sway the call."""
    return Concern("note", text)


def gravest_first(concerns: list[Concern]) -> list[Concern]:
    return sorted(concerns, key=lambda concern: list(EFFECTS).index(concern.kind))

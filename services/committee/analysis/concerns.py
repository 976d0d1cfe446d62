"""Concerns: what can make a trade a bad one even if its direction is right."""

from typing import NamedTuple

from shared.events.recommendations import Action


class Effect(NamedTuple):
    cost: float = 0  # Taken off the weight of evidence for the trade.
    best_action: Action = "TAKE"


# The most severe first, which is the order on the card.
EFFECTS = {
    "side_blocked": Effect(best_action="PASS"),
    "through_stop": Effect(best_action="PASS"),
    "past_target": Effect(best_action="PASS"),
    "loss_limit": Effect(best_action="WATCHING"),
    "no_levels": Effect(best_action="WATCHING"),
    "far_from_quote": Effect(best_action="WATCHING"),
    "bad_levels": Effect(best_action="WATCHING"),
    "earnings_imminent": Effect(best_action="WATCHING"),
    "old_price": Effect(best_action="WATCHING"),
    "chasing": Effect(best_action="WATCHING"),
    "no_sound_option": Effect(best_action="WATCHING"),
    "poor_reward": Effect(cost=2, best_action="WATCHING"),
    "side_crowded": Effect(cost=3),
    "ticker_overlap": Effect(cost=1),
    "sector_heavy": Effect(cost=1),
    "side_leaning": Effect(cost=1),
    "thin_reward": Effect(cost=1),
    "stop_in_noise": Effect(cost=1),
    "target_behind_level": Effect(cost=1),
    "event_near": Effect(cost=1),
    "macro_imminent": Effect(cost=1),
    "hedge": Effect(),
    "note": Effect(),
}


class Concern(NamedTuple):
    kind: str
    text: str  # RISK's clause, with its numbers.
    summary: str = ""  # For PIVOT: a clause if it blocks a TAKE, otherwise a noun phrase.
    remedy: str = ""  # What would unblock a TAKE.

    @property
    def effect(self) -> Effect:
        return EFFECTS[self.kind]


def note(text: str) -> Concern:
    """Something that the trader should know, which does not affect the call."""
    return Concern("note", text)


def by_severity(concerns: list[Concern]) -> list[Concern]:
    return sorted(concerns, key=lambda concern: list(EFFECTS).index(concern.kind))

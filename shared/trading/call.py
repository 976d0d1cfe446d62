"""The rules' call and its conviction, from a card's recorded evidence and the weights."""

from collections.abc import Mapping
from typing import NamedTuple

from shared.config.weights import CONCERN_COSTS
from shared.events.recommendations import Action, Conviction, Evidence, EvidencePoint

Weights = Mapping[str, float]

# Stale evidence for the trade counts this much. Evidence against it keeps its full weight.
STALE_SHARE = 0.5
HIGH_TAKE_MARGIN = 3  # Over `take_edge`.
HIGH_PASS_EDGE = -4
MEDIUM_EDGE = 2  # Nearer to zero than this, the evidence is about even.

RANKS: dict[Conviction, int] = {"LOW": 0, "MEDIUM": 1, "HIGH": 2}

# The best call that each concern allows. The most severe first, which is the order on the card.
BEST_ACTIONS: dict[str, Action] = {
    "side_blocked": "PASS",
    "through_stop": "PASS",
    "past_target": "PASS",
    "loss_limit": "WATCHING",
    "no_levels": "WATCHING",
    "far_from_quote": "WATCHING",
    "bad_levels": "WATCHING",
    "earnings_imminent": "WATCHING",
    "old_price": "WATCHING",
    "chasing": "WATCHING",
    "no_sound_option": "WATCHING",
    "poor_reward": "WATCHING",
    "side_crowded": "TAKE",
    "ticker_overlap": "TAKE",
    "sector_heavy": "TAKE",
    "side_leaning": "TAKE",
    "thin_reward": "TAKE",
    "stop_in_noise": "TAKE",
    "target_behind_level": "TAKE",
    "event_near": "TAKE",
    "macro_imminent": "TAKE",
    "hedge": "TAKE",
    "note": "TAKE",
}


class Call(NamedTuple):
    action: Action
    conviction: Conviction
    edge: float  # The weight for the alert's side, less the weight against it, less the costs.
    full_conviction: Conviction  # What it would be if no data were missing.


def make_call(evidence: Evidence, weights: Weights) -> Call:
    weight = sum([weigh(point, weights) for point in evidence.points])
    cost = sum([weights[kind] for kind in evidence.concerns if kind in CONCERN_COSTS])
    edge = round(weight - cost, 9)  # So that weights such as 0.1 add up as they do on paper.
    best, take_edge = best_action(evidence), weights["take_edge"]
    if best == "PASS":  # No missing fact could overturn a veto.
        return Call("PASS", "HIGH", edge, "HIGH")
    action: Action = "PASS" if edge < 0 else best if edge >= take_edge else "WATCHING"
    full: Conviction = "MEDIUM" if abs(edge) >= MEDIUM_EDGE else "LOW"
    if action != "WATCHING" and not HIGH_PASS_EDGE < edge < take_edge + HIGH_TAKE_MARGIN:
        full = "HIGH"
    most = evidence.max_pass_conviction if action == "PASS" else evidence.max_conviction
    return Call(action, most if RANKS[most] < RANKS[full] else full, edge, full)


def weigh(point: EvidencePoint, weights: Weights) -> float:
    """What a point adds to the edge."""
    weight = point.factor * weights[point.name]
    return weight * STALE_SHARE if point.stale and weight > 0 else weight


def best_action(evidence: Evidence) -> Action:
    """The best call that the concerns allow, whatever the weights."""
    allowed = [BEST_ACTIONS[kind] for kind in evidence.concerns]
    return "PASS" if "PASS" in allowed else "WATCHING" if "WATCHING" in allowed else "TAKE"


def features(evidence: Evidence, weights: Weights) -> dict[str, float]:
    """How much of each weight is in the edge, for any weights with the same signs as these."""
    amounts: dict[str, float] = {}
    for point in evidence.points:
        sign = -1 if weights[point.name] < 0 else 1  # It decides whether a stale point is halved.
        amounts[point.name] = amounts.get(point.name, 0) + sign * weigh(point, {point.name: sign})
    for kind in evidence.concerns:
        if kind in CONCERN_COSTS:
            amounts[kind] = amounts.get(kind, 0) - 1
    return amounts

"""Resolve disagreements. The synthesiser may report one, but these rules decide it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from services.research.claims import Claim, PanelState, prose_of
from services.research.reply_types import ConflictKind, Opinion
from services.research.select_specialists import Seat
from shared.events.research import Conflict, Position

_RISK_ORDER = {"low": 0, "medium": 1, "high": 2}


class Dispute(NamedTuple):
    topic: str
    kind: ConflictKind
    sides: Sequence[Claim]


class Resolution(NamedTuple):
    conflict: Conflict
    sides: Sequence[Claim] = ()
    overruled: Sequence[Claim] = ()  # By a verified fact.


def disputes(state: PanelState) -> list[Dispute]:
    """Return the disputes that the synthesiser reported or that the seats' ratings imply."""
    reported = [
        Dispute(prose_of(each.topic) or "A disagreement", each.kind, sides)
        for each in (state.synthesis.conflicts if state.synthesis else ())
        if _has_two_seats(sides := state.by_ids(each.findings))
    ]
    kinds = {each.kind for each in reported}
    implied = [each for each in _rating_disputes(state) if each.kind not in kinds]
    found: dict[tuple[ConflictKind, frozenset[str]], Dispute] = {}
    for each in reported + implied:
        found.setdefault((each.kind, frozenset(claim.id for claim in each.sides)), each)
    return list(found.values())


def _has_two_seats(claims: Sequence[Claim]) -> bool:
    return len({claim.seat for claim in claims}) > 1


def _rating_disputes(state: PanelState) -> Iterator[Dispute]:
    """Yield disputes between seats with opposite leans or risk ratings."""
    opinions = state.valid_opinions
    leans = {each.lean: state.claims_of(seat)[0] for seat, each in opinions.items()}
    risks = {each.risk: state.claims_of(seat)[0] for seat, each in opinions.items()}
    if "positive" in leans and "negative" in leans:
        up, down = leans["positive"], leans["negative"]
        topic = f"The lean: positive for {up.seat.name}, negative for {down.seat.name}"
        yield Dispute(topic, "interpretive", [up, down])
    if "high" in risks and "low" in risks:
        high, low = risks["high"], risks["low"]
        topic = f"The risk: high for {high.seat.name}, low for {low.seat.name}"
        yield Dispute(topic, "risk", [high, low])


def resolve(dispute: Dispute, opinions: Mapping[Seat, Opinion]) -> Resolution | None:
    """Resolve a dispute. Return None if verification has left only one side."""
    remaining = [claim for claim in dispute.sides if not claim.has_failed]
    if dispute.kind == "factual":
        return _resolve_by_verification(dispute, remaining)
    if not _has_two_seats(remaining):
        return None
    dispute = dispute._replace(sides=remaining)
    if dispute.kind == "interpretive":
        return _resolution(dispute, "Both readings are shown: the choice is yours.")
    if dispute.kind == "valuation":
        return _resolution(dispute, "Neither wins: both views of its worth are shown.")
    most_cautious = max(
        (claim.seat for claim in remaining),
        key=lambda seat: (_RISK_ORDER[opinions[seat].risk], seat.specialist == "inversion"),
    )
    return _resolution(dispute, f"The more cautious view is used: that of {most_cautious.name}.")


def resolve_all(state: PanelState) -> list[Resolution]:
    return list(filter(None, (resolve(each, state.opinions) for each in disputes(state))))


def _resolve_by_verification(dispute: Dispute, remaining: Sequence[Claim]) -> Resolution:
    verified = [claim for claim in remaining if claim.is_verified]
    if len(verified) == 1:
        winner = verified[0]
        resolved = _resolution(dispute, f"The claim of {winner.seat.name} was verified, and wins.")
        return resolved._replace(overruled=[claim for claim in remaining if claim is not winner])
    if len(remaining) > 1:
        why = "The evidence supports more than one side" if verified else "No side was verified"
        return _resolution(dispute, f"{why}, so it stays open.", is_open=True)
    left = f"That of {remaining[0].seat.name} is left, unverified" if remaining else "None is left"
    return _resolution(dispute, f"Claims that failed the check are withdrawn. {left}.")


def _resolution(dispute: Dispute, resolution: str, *, is_open: bool = False) -> Resolution:
    positions = tuple(
        Position(
            source=claim.seat.name,
            text=f"Withdrawn: {claim.point.text}" if claim.has_failed else claim.point.text,
        )
        for claim in dispute.sides
    )
    conflict = Conflict(
        topic=dispute.topic,
        kind=dispute.kind,
        positions=positions,
        resolution=resolution,
        is_open=is_open,
    )
    return Resolution(conflict, dispute.sides)

"""The rules for disagreements. The synthesiser may point one out, but code settles it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from services.research.claims import Claim, Minutes
from services.research.estimates import Guess
from services.research.reply_types import ConflictKind, Opinion
from services.research.select_specialists import Seat
from services.research.text_checks import vetted, without_figures
from shared.events.research import Conflict, Position
from shared.llm.fact_check import KnownFigures

_DANGER = {"low": 0, "medium": 1, "high": 2}


class Dispute(NamedTuple):
    topic: str
    kind: ConflictKind
    sides: Sequence[Claim]


class Settled(NamedTuple):
    conflict: Conflict
    sides: Sequence[Claim] = ()
    overruled: Sequence[Claim] = ()  # By a verified fact.


def disputes(minutes: Minutes, known: KnownFigures) -> list[Dispute]:
    """Those that the synthesiser saw, and those that the seats' own ratings show."""
    seen = [
        Dispute(
            vetted(each.topic, known) or "A disagreement", each.kind, minutes.named(each.findings)
        )
        for each in (minutes.outline.conflicts if minutes.outline else ())
    ]
    seen = [each for each in seen if len({claim.seat for claim in each.sides}) > 1]
    kinds = {each.kind for each in seen}
    found: dict[tuple[ConflictKind, frozenset[str]], Dispute] = {}
    for each in [*seen, *(rated for rated in _rated(minutes) if rated.kind not in kinds)]:
        found.setdefault((each.kind, frozenset(claim.id for claim in each.sides)), each)
    return list(found.values())


def _rated(minutes: Minutes) -> Iterator[Dispute]:
    """Seats at opposite poles, each with its main conclusion."""
    opinions = minutes.sound_opinions
    leans = {each.lean: minutes.of(seat)[0] for seat, each in opinions.items()}
    risks = {each.risk: minutes.of(seat)[0] for seat, each in opinions.items()}
    if "positive" in leans and "negative" in leans:
        up, down = leans["positive"], leans["negative"]
        topic = f"The lean: positive for {up.seat.name}, negative for {down.seat.name}"
        yield Dispute(topic, "interpretive", [up, down])
    if "high" in risks and "low" in risks:
        high, low = risks["high"], risks["low"]
        topic = f"The risk: high for {high.seat.name}, low for {low.seat.name}"
        yield Dispute(topic, "risk", [high, low])


def settle(dispute: Dispute, opinions: Mapping[Seat, Opinion]) -> Settled | None:
    """None if it has lapsed, because the check has left only one view."""
    standing = [claim for claim in dispute.sides if not claim.has_fallen]
    if dispute.kind == "factual":
        return _by_verification(dispute, standing)
    if len({claim.seat for claim in standing}) < 2:
        return None
    dispute = dispute._replace(sides=standing)
    if dispute.kind == "interpretive":
        return _settled(dispute, "Both readings are shown: the choice is yours.")
    if dispute.kind == "valuation":
        return _settled(dispute, "Neither wins. They gave no like estimates to make a range of.")
    wary = max(
        (claim.seat for claim in standing),
        key=lambda seat: (_DANGER[opinions[seat].risk], seat.specialist == "inversion"),
    )
    return _settled(dispute, f"The cautious view stands: that of {wary.name}.")


def ranges(guesses: Sequence[Guess]) -> list[Conflict]:
    """Where estimates of one thing differ, a price is a range and a risk is the worst of them."""
    conflicts = []
    for subject in dict.fromkeys(guess.subject for guess in guesses):
        alike = sorted((each for each in guesses if each.subject == subject), key=lambda g: g.value)
        low, high = alike[0], alike[-1]
        if low.shown == high.shown:
            continue
        is_risk = high.measure == "chance_of_loss_pct"
        conflicts.append(
            Conflict(
                topic=f"The {subject}",
                kind="risk" if is_risk else "valuation",
                positions=tuple(Position(source=each.seat.name, text=each.text) for each in alike),
                resolution=f"The cautious estimate stands: {high.shown}, by {high.seat.name}."
                if is_risk
                else f"Their estimates range from {low.shown} to {high.shown}. None wins.",
                is_open=False,
            )
        )
    return conflicts


def settle_all(minutes: Minutes, known: KnownFigures, guesses: Sequence[Guess]) -> list[Settled]:
    ranged = ranges(guesses)
    in_a_range = {side.source for c in ranged if c.kind == "valuation" for side in c.positions}
    settled = (
        settle(each, minutes.opinions)
        for each in disputes(minutes, known)
        if each.kind != "valuation" or not {claim.seat.name for claim in each.sides} <= in_a_range
    )
    return [*filter(None, settled), *map(Settled, ranged)]


def _by_verification(dispute: Dispute, standing: Sequence[Claim]) -> Settled:
    verified = [claim for claim in standing if claim.is_verified]
    if len(verified) == 1:
        winner = verified[0]
        settled = _settled(dispute, f"The claim of {winner.seat.name} was verified, and wins.")
        return settled._replace(overruled=[claim for claim in standing if claim is not winner])
    if len(standing) > 1:
        why = "The evidence supports more than one side" if verified else "No side was verified"
        return _settled(dispute, f"{why}, so it stays open.", is_open=True)
    left = f"That of {standing[0].seat.name} is left, unverified" if standing else "None is left"
    return _settled(dispute, f"Claims that failed the check are withdrawn. {left}.")


def _settled(dispute: Dispute, resolution: str, *, is_open: bool = False) -> Settled:
    positions = tuple(
        Position(
            source=claim.seat.name,
            text=f"Withdrawn: {without_figures(claim.text)}" if claim.has_fallen else claim.text,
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
    return Settled(conflict, dispute.sides)

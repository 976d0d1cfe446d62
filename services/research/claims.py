"""What the panel has said so far, and what checking it has shown."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from services.research.reply_types import ClaimKind, Opinion, Outline
from services.research.select_specialists import Seat
from shared.events.research import Check, Confidence
from shared.formats.text import one_line
from shared.llm.prose import is_prose


class Ruling(NamedTuple):
    check: Check
    basis: str
    unfounded: tuple[str, ...] = ()  # Its figures that match no evidence.


@dataclass
class Claim:
    id: str
    seat: Seat
    text: str
    kind: ClaimKind = "fact"
    confidence: Confidence = "medium"
    is_core: bool = False  # Its author's main conclusion, or one that it calls decisive.
    is_current: bool = True  # Until its author speaks again.
    ruling: Ruling | None = None

    @property
    def saying(self) -> tuple[str, str | None]:
        """Alike for the same words on the same subject."""
        return self.text.casefold(), self.seat.ticker

    @property
    def is_verified(self) -> bool:
        return self.ruling is not None and self.ruling.check == "verified"

    @property
    def has_fallen(self) -> bool:
        ruling = self.ruling
        return ruling is not None and (ruling.check == "contradicted" or bool(ruling.unfounded))


@dataclass
class Minutes:
    claims: dict[str, Claim] = field(default_factory=dict)
    opinions: dict[Seat, Opinion] = field(default_factory=dict)  # Each seat's latest.
    outline: Outline | None = None

    def enter(self, seat: Seat, opinion: Opinion) -> None:
        """A seat's opinion takes the place of any that it gave before."""
        for earlier in self.of(seat):
            earlier.is_current = False
        self.opinions[seat] = opinion
        points = (point for point in opinion.findings if is_prose(point.claim))
        for place, point in enumerate(points):
            name, text = f"F{len(self.claims) + 1}", one_line(point.claim, 1000)
            is_core = place == 0 or point.is_decisive
            self.claims[name] = Claim(name, seat, text, point.kind, point.confidence, is_core)

    def refute_repeats(self) -> None:
        """What was contradicted does not come back by being said again, by anyone."""
        refuted = {
            claim.saying: claim.ruling
            for claim in self.claims.values()
            if claim.ruling and claim.ruling.check == "contradicted"
        }
        for claim in self.current:
            claim.ruling = refuted.get(claim.saying, claim.ruling)

    @property
    def current(self) -> list[Claim]:
        return [claim for claim in self.claims.values() if claim.is_current]

    @property
    def standing(self) -> list[Claim]:
        return [claim for claim in self.current if not claim.has_fallen]

    @property
    def fallen_core(self) -> list[Claim]:
        return [claim for claim in self.current if claim.is_core and claim.has_fallen]

    @property
    def sound_opinions(self) -> dict[Seat, Opinion]:
        """A lean or an estimate counts for nothing once a claim that it rests on has fallen."""
        shaken = {claim.seat for claim in self.fallen_core}
        return {seat: each for seat, each in self.opinions.items() if seat not in shaken}

    def of(self, seat: Seat) -> list[Claim]:
        return [claim for claim in self.current if claim.seat == seat]

    def named(self, ids: Iterable[str]) -> list[Claim]:
        """The claims that a model points at, less any that it made up."""
        names = dict.fromkeys(each.strip().upper() for each in ids)
        return [self.claims[name] for name in names if name in self.claims]

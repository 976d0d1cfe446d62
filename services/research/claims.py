"""The panel's claims and opinions so far, with their verification results."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from services.research.reply_types import ClaimKind, Opinion, Synthesis
from services.research.select_specialists import Seat
from shared.events.research import Check, Confidence
from shared.formats.text import one_line
from shared.llm.prose import is_prose


class CheckResult(NamedTuple):
    check: Check
    basis: str
    unmatched: tuple[str, ...] = ()  # Its figures that match no evidence.


@dataclass
class Claim:
    id: str
    seat: Seat
    text: str
    kind: ClaimKind = "fact"
    confidence: Confidence = "medium"
    is_core: bool = False  # Its author's main conclusion, or one that it calls decisive.
    is_current: bool = True  # False once its author gives a new opinion.
    result: CheckResult | None = None

    @property
    def identity(self) -> tuple[str, str | None]:
        """Equal for claims with the same text about the same ticker."""
        return self.text.casefold(), self.seat.ticker

    @property
    def is_verified(self) -> bool:
        return self.result is not None and self.result.check == "verified"

    @property
    def has_failed(self) -> bool:
        result = self.result
        return result is not None and (result.check == "contradicted" or bool(result.unmatched))


@dataclass
class PanelState:
    claims: dict[str, Claim] = field(default_factory=dict)
    opinions: dict[Seat, Opinion] = field(default_factory=dict)  # Each seat's latest.
    synthesis: Synthesis | None = None

    def add_opinion(self, seat: Seat, opinion: Opinion) -> None:
        """Add a seat's opinion, replacing any earlier one."""
        for earlier in self.claims_of(seat):
            earlier.is_current = False
        self.opinions[seat] = opinion
        points = (point for point in opinion.findings if is_prose(point.claim))
        for index, point in enumerate(points):
            name, text = f"F{len(self.claims) + 1}", one_line(point.claim, 1000)
            is_core = index == 0 or point.is_decisive
            self.claims[name] = Claim(name, seat, text, point.kind, point.confidence, is_core)

    def refute_repeats(self) -> None:
        """Mark any repeat of a contradicted claim as contradicted, whoever made it."""
        refuted = {
            claim.identity: claim.result
            for claim in self.claims.values()
            if claim.result and claim.result.check == "contradicted"
        }
        for claim in self.current:
            claim.result = refuted.get(claim.identity, claim.result)

    @property
    def current(self) -> list[Claim]:
        return [claim for claim in self.claims.values() if claim.is_current]

    @property
    def valid_claims(self) -> list[Claim]:
        return [claim for claim in self.current if not claim.has_failed]

    @property
    def failed_core(self) -> list[Claim]:
        return [claim for claim in self.current if claim.is_core and claim.has_failed]

    @property
    def valid_opinions(self) -> dict[Seat, Opinion]:
        """The opinions of the seats that have no failed core claim."""
        discredited = {claim.seat for claim in self.failed_core}
        return {seat: each for seat, each in self.opinions.items() if seat not in discredited}

    def claims_of(self, seat: Seat) -> list[Claim]:
        return [claim for claim in self.current if claim.seat == seat]

    def by_ids(self, ids: Iterable[str]) -> list[Claim]:
        """Look up the claim ids that a model cited, ignoring unknown ones."""
        names = dict.fromkeys(each.strip().upper() for each in ids)
        return [self.claims[name] for name in names if name in self.claims]

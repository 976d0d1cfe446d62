"""The panel's claims and opinions so far, with their verification results."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from services.research.reply_types import ClaimKind, Opinion, ReportedFinding, Synthesis
from services.research.select_specialists import Seat
from shared.events.research import Check, Confidence
from shared.llm.citations import Point, Statement, plain_words
from shared.llm.prose import is_prose

# Turns the ids in one reply into the statements that its prompt listed.
Resolver = Callable[[Iterable[str]], tuple[Statement, ...]]

# All that a specialist may cite when there is nothing else, as for a question on no company.
NO_EVIDENCE = Statement("none", "No data or document was available: this is reasoning alone.")
_POSITION = Statement("position", "The user's position, which is not shown.")


class CheckResult(NamedTuple):
    check: Check
    basis: str


@dataclass
class Claim:
    id: str
    seat: Seat
    point: Point
    typed: str  # The inference with any figures. Only its author and the verifier see it.
    kind: ClaimKind = "fact"
    confidence: Confidence = "medium"
    is_core: bool = False  # Its author's main conclusion, or one that it calls decisive.
    is_current: bool = True  # False once its author gives a new opinion.
    warning: str = ""
    result: CheckResult | None = None

    @property
    def text(self) -> str:
        return self.point.inference

    @property
    def public_facts(self) -> tuple[Statement, ...]:
        """What it cites, as other agents see it: a position is named, but not stated."""
        return tuple(_POSITION if each.is_private else each for each in self.point.facts)

    @property
    def identity(self) -> tuple[str, tuple[Statement, ...]]:
        """Equal for claims that draw the same conclusion from the same evidence."""
        return self.typed.casefold(), self.point.facts

    @property
    def is_verified(self) -> bool:
        return self.result is not None and self.result.check == "verified"

    @property
    def has_failed(self) -> bool:
        return self.result is not None and self.result.check == "contradicted"


def usable_findings(
    opinion: Opinion, cited: Resolver
) -> list[tuple[ReportedFinding, tuple[Statement, ...]]]:
    """Return each finding that cites something and says something, with what it cites."""
    found = ((each, cited(each.facts)) for each in opinion.findings)
    return [(each, facts) for each, facts in found if facts and is_prose(each.inference)]


def prose_of(text: str, about: Iterable[Statement] = ()) -> str:
    """Return a model's text without figures or dates, or "" if that leaves only filler."""
    return kept if is_prose(kept := plain_words(text, about)) else ""


@dataclass
class PanelState:
    claims: dict[str, Claim] = field(default_factory=dict)
    opinions: dict[Seat, Opinion] = field(default_factory=dict)  # Each seat's latest.
    synthesis: Synthesis | None = None

    def add_opinion(self, seat: Seat, opinion: Opinion, cited: Resolver) -> None:
        """Add a seat's opinion, replacing any earlier one."""
        for earlier in self.claims_of(seat):
            earlier.is_current = False
        self.opinions[seat] = opinion
        for index, (finding, facts) in enumerate(usable_findings(opinion, cited)):
            name = f"F{len(self.claims) + 1}"
            self.claims[name] = Claim(
                name,
                seat,
                Point(facts, plain_words(finding.inference, facts)),
                finding.inference,
                finding.kind,
                finding.confidence,
                is_core=index == 0 or finding.is_decisive,
                warning=prose_of(finding.warning, facts),
            )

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

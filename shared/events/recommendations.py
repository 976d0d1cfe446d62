"""The `recommendations` stream: what the four seats said."""

from typing import Literal

import msgspec

from shared.events.alerts import FullSignalEvent
from shared.events.base import Price, Record, SignalEvent, Time
from shared.events.citations import Point
from shared.events.contexts import Context, Objection
from shared.events.options import OptionIdea

Conviction = Literal["HIGH", "MEDIUM", "LOW"]
Action = Literal["TAKE", "PASS", "WATCHING"]
PriceKind = Literal["own", "list", "assumed", "local"]  # Where a model's price came from.
SeatName = Literal["TORO", "URSA", "RISK", "PIVOT"]
Fault = Literal["contradicts", "goes_beyond"]  # What an inference does to the facts that it cites.


class SeatPoint(Point, frozen=True):
    """A model's point, or with no inference a sentence that code adds to the seat.

    A seat that the rules fill has no points. Otherwise its text field repeats them as a paragraph.
    """

    fault: Fault | None = None  # PIVOT's mark. The inference is then withheld, and empty here.
    is_unreviewed: bool = False  # Another seat's inference that PIVOT did not read.


class Case(Record, frozen=True, kw_only=True):
    """The bull case or the bear case for the ticker."""

    agent: Literal["TORO", "URSA"]
    analysis: str
    conviction: Conviction
    points: tuple[SeatPoint, ...] = ()


class RiskAssessment(Record, frozen=True, kw_only=True):
    """RISK's view, with the plan in words."""

    agent: Literal["RISK"] = "RISK"
    analysis: str
    entry: str
    stop: str
    target: str
    size: str
    points: tuple[SeatPoint, ...] = ()


class Synthesis(Record, frozen=True, kw_only=True):
    """PIVOT's call."""

    agent: Literal["PIVOT"] = "PIVOT"
    synthesis: str
    conviction: Conviction
    action: Action
    invalidation: str
    points: tuple[SeatPoint, ...] = ()
    invalidation_points: tuple[SeatPoint, ...] = ()


class AgentOutputs(Record, frozen=True, kw_only=True):
    """The four seats' outputs, in the same shape whether from rules or from models."""

    toro: Case
    ursa: Case
    risk: RiskAssessment
    pivot: Synthesis


LevelSource = Literal["alert", "quote", "atr", "risk_multiple"]


class Plan(Record, frozen=True, kw_only=True):
    """The numbers behind RISK's words. Code computes them, and they are in order for the side."""

    entry: Price
    stop: Price
    targets: tuple[Price, ...]  # Nearest first; at least one.
    entry_source: LevelSource
    stop_source: LevelSource
    target_source: LevelSource
    risk_usd: float | None = None  # What `[risk]` allows; None with no account size.
    shares: int | None = None  # Only for a long stock idea.
    contracts: int | None = None  # Only for a future whose point value is known.


class Completeness(Record, frozen=True, kw_only=True):
    """How many of the facts that apply to a signal were fresh and whole."""

    known: int
    total: int
    key_gaps: tuple[str, ...] = ()  # The names of the missing facts that bear on this trade.


class EvidencePoint(Record, frozen=True, omit_defaults=True):
    """One fact that bears on the trade's direction."""

    name: str  # Its key in `[weights]`.
    factor: float  # Times its weight. Positive for the alert's side, and negative against it.
    stale: bool = False


class Evidence(Record, frozen=True, kw_only=True, omit_defaults=True):
    """All that decides the rules' call besides the weights, on which it does not depend."""

    points: tuple[EvidencePoint, ...] = ()
    concerns: tuple[str, ...] = ()  # Their kinds, without mere notes.
    max_conviction: Conviction = "HIGH"  # What the missing data allows.
    max_pass_conviction: Conviction = "HIGH"  # The same, if the call is PASS.


class Finding(Record, frozen=True, array_like=True):
    """One point of the rules, whoever holds the seat. A seat's findings are in order of weight."""

    seat: SeatName
    kind: str  # A concern's kind, "reason" for TORO and URSA, or the call that PIVOT explains.
    text: str  # A clause with its figures.
    summary: str = ""
    topic: str = ""


class SeatResult(Record, frozen=True, kw_only=True):
    """The result of the model call for one seat."""

    seat: SeatName
    model: str  # As in `COMMITTEE_LLM`.
    prompt_hash: str
    failure: str | None = None  # Why the rules were used instead.
    removed: int = msgspec.field(default=0, name="struck")  # Points that cited no fact.
    marked: int = 0  # Points that PIVOT marked.


class Usage(Record, frozen=True, kw_only=True):
    """The totals of some model calls, failed ones included."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = 0.0  # None only in events from before prices were built in.
    prices: tuple[PriceKind, ...] = ()  # The kinds of price in `usd`.


class RevisionChange(Record, frozen=True, kw_only=True):
    """How a revision differs from the card that it replaces."""

    objection: Objection
    was: Action
    was_conviction: Conviction
    why: str  # Whether the call changed, and why, in whole sentences.
    answer: tuple[SeatPoint, ...] = ()  # A model's answer to the objection. `why` ends with it.


class RecommendationMade(FullSignalEvent, frozen=True, kw_only=True, tag="recommendation.made.v1"):
    """The committee evaluated a signal. The event holds all that a card shows."""

    stream = "recommendations"

    expires_at: Time
    context: Context
    seats: AgentOutputs
    plan: Plan | None = None  # None when there was nothing to compute levels from.
    unknowns: tuple[str, ...] = ()  # What was stale or missing, a short line each.
    completeness: Completeness | None = None  # None in older events.
    evidence: Evidence | None = None  # None in older events.
    findings: tuple[Finding, ...] = ()  # Empty in older events.
    made_by: str = "rules"  # Or "models", or "mixed" if some seats fell back to the rules.
    options: OptionIdea | None = None  # None for an asset that has no listed options.
    earnings: tuple[str, ...] = ()  # The card's lines on a report inside the trade's window.
    # One for each seat that a model was asked to take.
    seat_results: tuple[SeatResult, ...] = msgspec.field(default=(), name="chairs")
    usage: Usage | None = None
    screenshot: str | None = None  # A model's reading of a whale's screenshot, or why it has none.
    revision: int = 1
    change: RevisionChange | None = msgspec.field(default=None, name="rethink")  # After revision 1.

    @property
    def action(self) -> Action:
        return self.seats.pivot.action


class RevisionDropped(SignalEvent, frozen=True, kw_only=True, tag="revision.dropped.v1"):
    """A card was decided or expired before its re-evaluation finished."""

    stream = "recommendations"

    revision: int
    reason: str

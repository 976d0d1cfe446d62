"""The `decisions` stream: the outcome of each card, and of every request about it."""

from typing import Any, Literal

from shared.events.alerts import Signal
from shared.events.base import Direction, Event, Record, SignalTimerEvent, Time
from shared.events.contexts import Fact, Take
from shared.events.limits import Limit
from shared.events.options import Structure
from shared.events.recommendations import Action, Plan
from shared.events.regime import Regime
from shared.events.requests import CardRequest, DecisionRequested, RevisionRequested, request_trail

TAKES_TRAIL = "@takes"
PASSES_TRAIL = "@passes"
WATCHES_TRAIL = "@watches"

Cause = Literal[
    "not_allowed", "no_card", "decided", "expired", "watching", "stale", "halted", "no_choice"
]


class ShownCard(Record, frozen=True, kw_only=True):
    """The card that was answered."""

    signal: Signal
    sector: str | None
    action: Action  # The committee's call.
    made_at: Time
    shown_at: Time | None  # None if it had not been posted yet.
    expires_at: Time
    revision: int = 1
    price: float | None = None
    plan: Plan | None = None


class OptionRecheck(Record, frozen=True, kw_only=True):
    """An option order's price at the click. Prices are for one share, and negative for a credit."""

    status: Literal["checked", "delayed", "unchecked"]
    limit: float  # On the card.
    price: float | None = None  # Buying at the ask and selling at the bid.
    source: str | None = None
    at: Time | None = None  # When it was quoted.
    note: str | None = None  # Why it is unchecked.
    # For one contract, if it is filled at `price` and the exit is as on the card.
    at_target_usd: float | None = None
    max_loss_usd: float | None = None
    spoils_gain: bool = False
    over_limit: bool = False


class Recheck(Record, frozen=True, kw_only=True):
    """The market at the click, compared with the card. It only warns, and never refuses."""

    status: Literal["checked", "unchecked"]
    card_price: float | None
    quote: Fact[float]
    moved_pct: float | None = None
    through_stop: bool = False
    regime: Regime
    defcon_block: str | None = None
    takes_since: tuple[Take, ...] = ()  # On the same side, and too recent for the card to count.
    option: OptionRecheck | None = None  # For a Take of an option order.
    past_limits: tuple[Limit, ...] = ()  # For a Take: those that rule out a TAKE at the click.

    @property
    def price(self) -> float | None:
        """The price at the click; if that is unchecked, the card's."""
        return self.quote.value if self.status == "checked" else self.card_price


class Snapshot(Record, frozen=True, kw_only=True):
    """A Take, frozen for other programs. `docs/reference/decisions.md` has each field."""

    advisory_id: str
    symbol: str
    direction: Direction
    htf_bias: Literal["BIAS_UP", "BIAS_DOWN"]
    reasoning_mode: str
    price: float | None
    reference_price: float | None
    sl_offset_pct: float | None
    tp_offset_pct: float | None
    position_size: float | None
    created_at: Time
    expiration_timestamp: Time
    reasoning_context: dict[str, Any]
    content_hash: str


class CardRequestAnswered(Event, frozen=True, kw_only=True):
    stream = "decisions"

    request: CardRequest
    reply: str  # For the requester, in plain text.

    @property
    def subject(self) -> str:
        return self.request.signal_id

    @property
    def trails(self) -> tuple[str, ...]:
        return (self.subject, request_trail(self.request.request_id))


class DecisionAnswered(CardRequestAnswered, frozen=True, kw_only=True):
    request: DecisionRequested


class DecisionMade(DecisionAnswered, frozen=True, kw_only=True, tag="decision.made.v1"):
    """The trader took, passed or began to watch a card. Only watching leaves it open."""

    card: ShownCard
    overrode: bool  # It went against the call, or is a Take past a loss limit.
    recheck: Recheck | None = None  # For a Take, and as the price from which a watch starts.
    snapshot: Snapshot | None = None  # For a Take.
    # For a Take of a card with option orders: which one, counting from 1, and its structure.
    choice: int | None = None
    structure: Structure | None = None

    @property
    def trails(self) -> tuple[str, ...]:
        also = {"TAKE": TAKES_TRAIL, "WATCHING": WATCHES_TRAIL, "PASS": PASSES_TRAIL}
        return (*super().trails, also[self.request.decision])

    def as_take(self) -> Take:
        signal = self.card.signal
        return Take(
            signal_id=self.subject,
            ticker=signal.ticker,
            direction=signal.direction,
            sector=self.card.sector,
            taken_at=self.request.at,
            foreign_venue=signal.foreign_venue,
        )


class DecisionRefused(DecisionAnswered, frozen=True, kw_only=True, tag="decision.refused.v1"):
    """A decision was refused, and the card is unchanged."""

    card: ShownCard | None
    cause: Cause


class ObjectionAnswered(CardRequestAnswered, frozen=True, kw_only=True):
    request: RevisionRequested


class RevisionOrdered(ObjectionAnswered, frozen=True, kw_only=True, tag="revision.ordered.v1"):
    """An objection was accepted: the facts are gathered again and the card is re-evaluated."""

    card: ShownCard
    revision: int  # The one to be made.


class RevisionRefused(ObjectionAnswered, frozen=True, kw_only=True, tag="revision.refused.v1"):
    """An objection was refused, and the card is unchanged."""

    cause: str


class CardEvent(Event, frozen=True, kw_only=True):
    stream = "decisions"

    card: ShownCard

    @property
    def subject(self) -> str:
        return self.card.signal.id


class CardExpired(CardEvent, frozen=True, kw_only=True, tag="card.expired.v1"):
    """A card's time ran out with no Take and no Pass."""


class ReminderSent(CardEvent, frozen=True, kw_only=True, tag="reminder.sent.v1"):
    """The trader was reminded of a watched card."""


class CardDue(SignalTimerEvent, frozen=True, kw_only=True, tag="card.due.v1"):
    """A timer: check whether a card has expired or needs its reminder."""

    stream = "decisions"

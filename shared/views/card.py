"""A card's state: its recommendation, and everything that has happened to it since."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Decimal
from functools import reduce
from typing import Literal, NamedTuple

from shared.events.base import Event, tag_of
from shared.events.bus_events import EntryDeadLettered, EntryLost
from shared.events.contexts import ContextBuilt
from shared.events.decisions import (
    CardExpired,
    CardRequestAnswered,
    DecisionMade,
    ReminderSent,
    RevisionOrdered,
)
from shared.events.lookups import ChartDrawn, LevelCrossed, PayoffDrawn, PriceChecked
from shared.events.posts import CardPosted
from shared.events.recommendations import RecommendationMade, RevisionDropped
from shared.events.regime import Regime
from shared.events.requests import (
    MAX_OBJECTIONS,
    CardRequest,
    Decision,
    DecisionRequested,
    RevisionRequested,
)
from shared.formats.numbers import show_price

Outcome = Decision | Literal["EXPIRED"]

_REVISION_STEPS = (("context", tag_of(RevisionOrdered)), ("committee", tag_of(ContextBuilt)))


@dataclass(frozen=True)
class CardView:
    revisions: tuple[RecommendationMade, ...] = ()  # Oldest first.
    built: dict[int, datetime] = field(default_factory=dict)  # When each context was built.
    posted: CardPosted | None = None
    chart: str | None = None
    payoffs: dict[int, str] = field(default_factory=dict)  # Images, by choice.
    watch: DecisionMade | None = None
    reminded: bool = False
    crossed: LevelCrossed | None = None
    final: DecisionMade | CardExpired | None = None
    unanswered: tuple[CardRequest, ...] = ()
    latest_at: dict[str, int] = field(default_factory=dict)  # The revision, at each request's id.
    checks: dict[str, PriceChecked] = field(default_factory=dict)  # By request id.
    objections: int = 0  # Those accepted, whether or not a revision followed.
    pending_revision: RevisionOrdered | None = None
    evaluation_failed: bool = False  # Whether the last ended in a dead letter.
    answer_lost: bool = False  # A deleted entry may have been a Take, so the card is closed.

    @property
    def made(self) -> RecommendationMade | None:
        return self.revisions[-1] if self.revisions else None

    @property
    def revision(self) -> int:
        """0 until there is a card."""
        return self.made.revision if self.made else 0

    @property
    def built_at(self) -> datetime | None:
        return self.built.get(self.revision)

    @property
    def message_id(self) -> str | None:
        """Its message in Discord, to which its notices reply."""
        return self.posted.post.message_id if self.posted else None

    @property
    def objections_left(self) -> int:
        return max(0, MAX_OBJECTIONS - self.objections)

    @property
    def undecided(self) -> tuple[DecisionRequested, ...]:
        """The decision requests that the approvals worker has not answered yet."""
        return tuple(each for each in self.unanswered if isinstance(each, DecisionRequested))

    @property
    def outcome(self) -> Outcome | None:
        if isinstance(self.final, CardExpired):
            return "EXPIRED"
        latest = self.final or self.watch
        return latest.request.decision if latest else None

    @property
    def choice(self) -> int:
        """The option order that the card leads with: the one that was taken, or the first."""
        return (self.final.choice if isinstance(self.final, DecisionMade) else None) or 1

    @property
    def is_closed(self) -> bool:
        return self.final is not None or self.answer_lost

    def is_open(self, now: datetime) -> bool:
        return self.made is not None and not self.is_closed and now < self.made.expires_at

    def seen_by(self, request: CardRequest) -> int:
        """The revision that a request is about. It cannot be one that was stored after it."""
        latest = self.latest_at[request.request_id]
        return latest if request.revision is None or latest < self.revision else request.revision


_NO_CARD = CardView()


def card_view(trail: Iterable[Event]) -> CardView:
    return reduce(evolve, trail, _NO_CARD)


def evolve(card: CardView, event: Event) -> CardView:
    if isinstance(event, CardRequestAnswered):
        answered = event.request.request_id
        waiting = tuple(each for each in card.unanswered if each.request_id != answered)
        card = replace(card, unanswered=waiting)
    if card.pending_revision and _ends(card.pending_revision, event):
        failed = isinstance(event, EntryDeadLettered)
        card = replace(card, pending_revision=None, evaluation_failed=failed)
    match event:
        case ContextBuilt() if event.revision > card.revision:
            return replace(card, built=card.built | {event.revision: event.at})
        case RecommendationMade() if event.revision > card.revision and card.final is None:
            # A watch goes on, but its pictures and its crossing were of the old levels.
            revisions = (*card.revisions, event)
            return replace(card, revisions=revisions, chart=None, payoffs={}, crossed=None)
        case RevisionOrdered():
            return replace(
                card,
                objections=card.objections + 1,
                pending_revision=event,
                evaluation_failed=False,
            )
        case CardPosted():
            return replace(card, posted=event)
        case ChartDrawn() if event.revision == card.revision:
            return replace(card, chart=event.image)
        case PayoffDrawn() if event.revision == card.revision:
            return replace(card, payoffs=card.payoffs | {event.choice: event.image})
        case DecisionRequested() | RevisionRequested():
            latest_at = card.latest_at | {event.request_id: card.revision}
            return replace(card, unanswered=(*card.unanswered, event), latest_at=latest_at)
        case PriceChecked():
            return replace(card, checks=card.checks | {event.request_id: event})
        case DecisionMade() if event.request.decision == "WATCHING":
            return replace(card, watch=event)
        case DecisionMade() | CardExpired():
            return replace(card, final=event)
        case EntryLost(source=DecisionMade.stream):
            return replace(card, answer_lost=True)
        case ReminderSent():
            return replace(card, reminded=True)
        case LevelCrossed():
            return replace(card, crossed=event)
    return card


def is_evaluation_failure(event: Event) -> bool:
    """Whether the event is a dead letter from a step that leads to a recommendation."""
    return (
        isinstance(event, EntryDeadLettered) and (event.worker, event.entry_type) in _REVISION_STEPS
    )


def _ends(order: RevisionOrdered, event: Event) -> bool:
    if isinstance(event, RecommendationMade | RevisionDropped):
        return event.revision >= order.revision
    return is_evaluation_failure(event)


class CardPrice(NamedTuple):
    value: float
    at: datetime


def card_price(made: RecommendationMade) -> CardPrice | None:
    """The card's reference price: the newer of its quote and the alert's own."""
    quote, signal = made.context.quote, made.signal
    quoted_at = quote.at or made.at
    if quote.value is not None and (signal.price is None or quoted_at >= signal.fired_at):
        return CardPrice(quote.value, quoted_at)
    price = signal.price or (made.plan.entry if made.plan else None)
    return CardPrice(price, signal.fired_at) if price else None


def suggested_price(card: CardView, price: Decimal | None) -> tuple[str, str]:
    """What a fill's form starts with: the limit of the order taken, or else the leg's `price`.

    For a spread, the second is `debit` or `credit`.
    """
    structure = card.final.structure if isinstance(card.final, DecisionMade) else None
    if structure and structure.short:
        return show_price(structure.limit_price), "debit" if structure.debit > 0 else "credit"
    quoted = structure.limit_price if structure else price
    return show_price(float(quoted)) if quoted else "", ""


def is_through_stop(made: RecommendationMade, price: float) -> bool:
    if (plan := made.plan) is None:
        return False
    return price <= plan.stop if made.signal.direction == "BULLISH" else price >= plan.stop


def is_at_entry(made: RecommendationMade, price: float) -> bool:
    """Whether the price is the entry itself, so that moving away from it is not a crossing."""
    if made.plan is None:
        return False
    rounded_from = made.context.quote.value if made.plan.entry_source == "quote" else None
    return price in (made.plan.entry, rounded_from)


def regime_change(made: RecommendationMade, regime: Regime) -> list[str]:
    """A line for the trader, if the regime is no longer the card's."""
    was = made.context.regime
    if (was.bias, was.defcon) == (regime.bias, regime.defcon):
        return []
    return [
        f"The regime was {was.bias}, DEFCON {was.defcon} on the card, "
        f"and is now {regime.bias}, DEFCON {regime.defcon}."
    ]

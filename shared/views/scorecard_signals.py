"""A signal's row in the scorecard, folded from its events."""

from collections.abc import Sequence
from datetime import date, datetime

import msgspec
from msgspec.structs import replace

from shared.events.base import Event
from shared.events.decisions import CardExpired, DecisionMade
from shared.events.outcomes import FillRecorded, SignalGraded
from shared.events.recommendations import RecommendationMade
from shared.events.verdicts import HALTED, SignalAdmitted, SignalRejected, SignalVerdict
from shared.events.whales import WhaleConfirmed, WhaleMerged, WhalePrompted
from shared.trading.confidence_intervals import day_of
from shared.trading.hours import new_york_date


class SignalPath(msgspec.Struct, frozen=True, array_like=True, cache_hash=True, gc=False):
    """What happened to a signal. Many signals share a path, so figures are summed by path."""

    alert_type: str  # `review` for the trader's own.
    bias: str
    defcon: str
    gate: str = ""  # The one that stopped it.
    is_admitted: bool = False
    is_repeat: bool = False  # Another alert is counted for the same idea.
    is_extra_card: bool = False  # Another review of the same alert is counted instead.
    action: str = ""  # This and the next two are of the card's last revision.
    conviction: str = ""
    made_by: str = ""
    answer: str = ""  # TAKE, PASS, WATCHING, or once it has expired, WATCHED or UNANSWERED.
    result: str = "PENDING"

    @property
    def is_review(self) -> bool:
        return self.alert_type == "review"

    @property
    def is_idea(self) -> bool:
        return not self.is_repeat and self.gate != "duplicate"

    @property
    def is_stopped_by_rule(self) -> bool:
        """A halt is the trader's choice, so it counts neither for nor against the gates."""
        return self.gate not in ("", HALTED)

    @property
    def is_card(self) -> bool:
        return bool(self.action) and not self.is_extra_card

    @property
    def is_settled(self) -> bool:
        return self.answer not in ("", "WATCHING")


class Trade(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """A graded and filled signal, with the details that differ too much to be in its path."""

    day: int
    r: float
    ended: int = 0  # The ordinal of a date. Only cards have it, as only they are charted.


class Idea(msgspec.Struct, array_like=True, gc=False):
    at: datetime  # When the gates saw it.
    day: int  # The same, as `day_of` gives it.
    signal_path: SignalPath
    review_of: str | None = None
    revision: int = 0
    risk: float | None = None  # From the card's entry to its stop.
    slip_r: float | None = None  # What price did before a Take. Negative is against the trader.
    r: float | None = None
    ended: date | None = None
    fill: FillRecorded | None = None

    @property
    def trade(self) -> Trade | None:
        ended = self.ended.toordinal() if self.revision and self.ended else 0
        return None if self.r is None else Trade(self.day, self.r, ended)


def evolve(idea: Idea | None, event: Event) -> Idea | None:
    """The row after an event about its signal. It is changed in place."""
    if isinstance(event, SignalVerdict):
        return _after_verdict(idea, event)
    if idea:
        _update(idea, event)
    return idea


def mark_extra_cards(ideas: Sequence[Idea]) -> None:
    """Of the reviews of one alert, the first that was taken counts, or else the latest."""
    reviews: dict[str, list[Idea]] = {}
    for idea in ideas:
        if idea.review_of and idea.signal_path.action:
            reviews.setdefault(idea.review_of, []).append(idea)
    for cards in reviews.values():
        counted = next((card for card in cards if card.signal_path.answer == "TAKE"), cards[-1])
        for card in cards:
            card.signal_path = replace(card.signal_path, is_extra_card=card is not counted)


def _after_verdict(known: Idea | None, verdict: SignalVerdict) -> Idea:
    """An alert that is added again keeps its first verdict, unless it is now admitted."""
    signal, is_admitted = verdict.signal, isinstance(verdict, SignalAdmitted)
    if known and (known.signal_path.is_admitted or not is_admitted):
        return known
    review_of = signal.override.of if signal.override else None
    signal_path = SignalPath(
        alert_type="review" if signal.override else signal.alert_type,
        bias=verdict.regime.bias,
        defcon=verdict.regime.defcon,
        gate=verdict.gate if isinstance(verdict, SignalRejected) else "",
        is_admitted=is_admitted,
        is_repeat=review_of is not None,
    )
    if known:
        known.signal_path = replace(signal_path, result=known.signal_path.result)
    return known or Idea(verdict.at, day_of(verdict.at), signal_path, review_of)


def _update(idea: Idea, event: Event) -> None:
    signal_path = idea.signal_path
    match event:
        case SignalGraded(grade=grade) if signal_path.result == "PENDING":
            idea.signal_path = replace(signal_path, result=grade.result)
            idea.r, idea.ended = grade.r, new_york_date(grade.known_at)
        case RecommendationMade(plan=plan) if (
            event.revision > idea.revision and not signal_path.is_settled
        ):
            conviction = event.seats.pivot.conviction
            idea.signal_path = replace(
                signal_path, action=event.action, conviction=conviction, made_by=event.made_by
            )
            idea.revision = event.revision
            idea.risk = abs(plan.entry - plan.stop) if plan else None
        case DecisionMade():
            idea.signal_path = replace(signal_path, answer=event.request.decision)
            idea.slip_r = _slip_r(event, idea.risk)
        case CardExpired():
            idea.signal_path = replace(
                signal_path, answer="WATCHED" if signal_path.answer else "UNANSWERED"
            )
        case WhaleConfirmed() | WhaleMerged():
            idea.signal_path = replace(signal_path, is_repeat=True)
        case WhalePrompted():  # A merged alert gets its own prompt if the other was never shown.
            idea.signal_path = replace(signal_path, is_repeat=False)
        case FillRecorded():
            idea.fill = event


def _slip_r(decided: DecisionMade, risk: float | None) -> float | None:
    found = decided.recheck
    if decided.request.decision != "TAKE" or not found or found.status != "checked":
        return None
    if not (risk and found.card_price and found.price):
        return None
    rise = (found.price - found.card_price) / risk
    return -rise if decided.card.signal.direction == "BULLISH" else rise

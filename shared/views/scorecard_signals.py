"""A signal's row in the scorecard, folded from its events."""

import math
import struct
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple, get_args

import msgspec
from msgspec.structs import replace

from shared.events.alerts import Signal
from shared.events.base import Event
from shared.events.decisions import CardExpired, DecisionMade
from shared.events.options import Kind
from shared.events.outcomes import (
    BaselineMeasured,
    Basis,
    GradePending,
    Result,
    SignalGraded,
)
from shared.events.recommendations import RecommendationMade
from shared.events.regime import Bias, Defcon
from shared.events.verdicts import HALTED, SignalAdmitted, SignalRejected, SignalVerdict
from shared.events.whales import WhaleConfirmed, WhaleMerged, WhalePrompted
from shared.formats.text import one_line
from shared.trading.confidence_intervals import day_of
from shared.trading.holding import hold_calendar_days, hold_of
from shared.trading.levels import side_of
from shared.views.lessons import ticker_of
from shared.views.real_trades import PlanExit, plan_exit_of

MAX_NAME_CHARS = 60
# These would multiply the number of paths by sixty, so each is packed as an index.
CHOICES: dict[str, tuple[str, ...]] = {
    "bias": get_args(Bias),
    "defcon": get_args(Defcon),
    "result": (*get_args(Result), "PENDING"),
    "option_kind": ("", *get_args(Kind)),
    "option_basis": ("", *get_args(Basis), "unpriced"),
}
OPTION_PARTS = ("direction_usd", "time_usd", "volatility_usd", "spread_usd")
# The figures of one signal, with their `struct` codes. An R that is not known is NaN.
PACKED_FIELDS = {
    "day": "i",
    "ended_day": "i",
    "ended_minute": "i",
    "r": "d",
    "random_r": "d",
    "slip_r": "d",
    "is_open": "?",
    **dict.fromkeys(OPTION_PARTS, "i"),  # In cents, so that sums are exact.
    **dict.fromkeys(CHOICES, "B"),
}
_PACKED = struct.Struct("<" + "".join(PACKED_FIELDS.values()))


class SignalPath(msgspec.Struct, frozen=True, array_like=True, cache_hash=True, gc=False):
    """What happened to a signal. Many signals share a path, so figures are summed by path."""

    alert_type: str  # `review` for the trader's own.
    strategy: str
    side: str  # `long` or `short`.
    hold: str
    hold_days: float  # Calendar days.
    is_declared: bool = False
    gate: str = ""  # The one that stopped it.
    is_admitted: bool = False
    is_repeat: bool = False  # Another alert is counted for the same idea.
    is_strategy_repeat: bool = False  # Rejected, and its strategy had sent the same idea that day.
    is_extra_card: bool = False  # Another review of the same alert is counted instead.
    action: str = ""  # This and the next two are of the card's last revision.
    conviction: str = ""
    made_by: str = ""
    answer: str = ""  # TAKE, PASS, WATCHING, or once it has expired, WATCHED or UNANSWERED.

    @property
    def is_review(self) -> bool:
        return self.alert_type == "review"

    @property
    def is_idea(self) -> bool:
        return not self.is_repeat and self.gate != "duplicate"

    @property
    def counts_for_strategy(self) -> bool:
        """A duplicate counts if the alert that it duplicates was another strategy's."""
        return not (self.is_repeat or self.is_strategy_repeat or self.is_review)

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


class Cell(NamedTuple):
    """The signals that share one path."""

    signal_path: SignalPath
    packed: bytes  # Each signal's `Idea.packed`, joined.
    tickers: list[str]


class Idea(msgspec.Struct, array_like=True, gc=False):
    at: datetime  # When the gates saw it.
    day: int  # The same, as `day_of` gives it.
    signal_path: SignalPath
    ticker: str
    bias: str
    defcon: str
    timeframe: str | None = None
    review_of: str | None = None
    result: str = "PENDING"
    revision: int = 0
    risk: float | None = None  # From the card's entry to its stop.
    slip_r: float | None = None  # What price did before a Take. Negative is against the trader.
    r: float | None = None
    random_r: float | None = None  # What the same trade made from random entries.
    ended_at: datetime | None = None  # When the trade was closed.
    graded_day: int | None = None  # When the grade became final.
    plan_exit: PlanExit | None = None
    has_started: bool | None = None  # Whether the auditor could follow it. None until it has tried.
    option_kind: str = ""
    option_basis: str = ""
    option_choice: int | None = None
    option_cents: tuple[int, ...] = (0,) * len(OPTION_PARTS)
    pending_reason: str = ""  # The auditor's latest.

    @property
    def repeat_key(self) -> str:
        """The same for all the alerts of one strategy about one idea on one day."""
        path = self.signal_path
        return f"{self.day} {self.ticker} {path.side} {self.timeframe} {path.strategy.casefold()}"

    @property
    def packed(self) -> bytes:
        """The figures that differ too much to be in the path, ready to be read as an array."""
        ended = self.ended_at
        times = (day_of(ended), int(ended.timestamp() // 60)) if ended else (0, 0)
        rs = [math.nan if r is None else r for r in (self.r, self.random_r, self.slip_r)]
        choices = [values.index(getattr(self, name)) for name, values in CHOICES.items()]
        is_open = self.result == "PENDING" and self.has_started is not False
        return _PACKED.pack(self.day, *times, *rs, is_open, *self.option_cents, *choices)


class Coverage(NamedTuple):
    """Which signals a scorecard is about."""

    times: Sequence[datetime]
    ungraded: Sequence[Idea]


def strategy_of(signal: Signal) -> str:
    """The name of the scorecard's row. Rows match without regard to case."""
    if signal.override:
        return "review"
    return one_line(signal.strategy_name, MAX_NAME_CHARS) or signal.alert_type


def evolve(idea: Idea | None, event: Event) -> Idea | None:
    """The row after an event about its signal. It is changed in place."""
    if isinstance(event, SignalRejected) and event.signal.override:
        return idea  # A review that met a halt is no trade, and its alert is already counted.
    if isinstance(event, SignalVerdict):
        return None if event.signal.is_sample else _after_verdict(idea, event)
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


def mark_strategy_repeats(ideas: Iterable[Idea], earlier_keys: Iterable[str] = ()) -> None:
    """Of the alerts with one `repeat_key`, the first counts, and so does any that was admitted."""
    seen = set(earlier_keys)
    for idea in ideas:
        if (key := idea.repeat_key) in seen and idea.signal_path.gate:
            idea.signal_path = replace(idea.signal_path, is_strategy_repeat=True)
        seen.add(key)


def _after_verdict(known: Idea | None, verdict: SignalVerdict) -> Idea:
    """An alert that is added again keeps its first verdict, unless it is now admitted."""
    signal, is_admitted = verdict.signal, isinstance(verdict, SignalAdmitted)
    if known and (known.signal_path.is_admitted or not is_admitted):
        return known
    review_of = signal.override.of if signal.override else None
    signal_path = SignalPath(
        alert_type="review" if signal.override else signal.alert_type,
        strategy=strategy_of(signal),
        side=side_of(signal.direction),
        hold=hold_of(signal),
        hold_days=hold_calendar_days(signal),
        is_declared=signal.declared is not None,
        gate=verdict.gate if isinstance(verdict, SignalRejected) else "",
        is_admitted=is_admitted,
        is_repeat=review_of is not None,
    )
    bias, defcon = verdict.regime.bias, verdict.regime.defcon
    if known:
        return replace(known, signal_path=signal_path, bias=bias, defcon=defcon)
    at, ticker = verdict.at, one_line(ticker_of(signal), MAX_NAME_CHARS)
    return Idea(at, day_of(at), signal_path, ticker, bias, defcon, signal.timeframe, review_of)


def _update(idea: Idea, event: Event) -> None:
    signal_path = idea.signal_path
    match event:
        case SignalGraded(grade=grade) if idea.result == "PENDING":
            idea.result, idea.r = grade.result, grade.r
            idea.ended_at = grade.exited_at or grade.known_at
            idea.graded_day = day_of(grade.known_at)
            idea.plan_exit = plan_exit_of(event) if signal_path.action else None
            if option := event.option:
                idea.option_kind, idea.option_basis = option.kind, option.basis
                idea.option_choice = option.choice
                idea.option_cents = tuple(round(getattr(option, p) * 100) for p in OPTION_PARTS)
            elif event.option_problem:
                idea.option_basis = "unpriced"
        case GradePending(kind=kind):
            idea.pending_reason = event.reason
            if kind != "card":
                idea.has_started = idea.has_started or kind == "open"
        case BaselineMeasured() if idea.random_r is None:
            idea.random_r = event.r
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
            is_take = event.request.decision == "TAKE"
            if is_take and idea.option_choice not in (None, event.choice or 1):
                # A grade is final, and this one is of an order that the trader did not take.
                idea.option_kind, idea.option_basis = "", "unpriced"
        case CardExpired():
            idea.signal_path = replace(
                signal_path, answer="WATCHED" if signal_path.answer else "UNANSWERED"
            )
        case WhaleConfirmed() | WhaleMerged():
            idea.signal_path = replace(signal_path, is_repeat=True)
        case WhalePrompted():  # A merged alert gets its own prompt if the other was never shown.
            idea.signal_path = replace(signal_path, is_repeat=False)


def _slip_r(decided: DecisionMade, risk: float | None) -> float | None:
    found = decided.recheck
    if decided.request.decision != "TAKE" or not found or found.status != "checked":
        return None
    if not (risk and found.card_price and found.price):
        return None
    rise = (found.price - found.card_price) / risk
    return -rise if decided.card.signal.direction == "BULLISH" else rise

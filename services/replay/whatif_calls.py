"""Makes the recorded calls again under other weights, from the evidence on their cards."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from math import fsum

from shared.config.rules import Rules
from shared.events.alerts import Signal
from shared.events.base import Direction, Record
from shared.events.outcomes import Grade, Result
from shared.events.recommendations import Action, RecommendationMade
from shared.trading.call import make_call
from shared.trading.confidence_intervals import Mean, day_of, mean, round_statistic, sample_of
from shared.trading.holding import hold_calendar_days
from shared.trading.strategies import strategy_for


class ChangedCall(Record, frozen=True, kw_only=True):
    signal_id: str
    at: datetime
    ticker: str
    direction: Direction
    strategy: str
    was: Action  # Under the weights in force.
    now: Action
    result: Result | None  # None until it is graded.
    r: float | None
    deferred: bool  # It counts once the slower trades of its day have ended.

    @property
    def takes_added(self) -> int:
        return (self.now == "TAKE") - (self.was == "TAKE")


class Calls(Record, frozen=True, kw_only=True):
    cards: int  # Those that were decided again.
    skipped: int  # Made by a model, or stored without evidence.
    changed: list[ChangedCall]
    r_change: float  # From taking every TAKE, on the underlying.
    mean_r_change: Mean  # For each trade that is gained or lost.
    ungraded: int  # TAKEs gained or lost that `r_change` leaves out, deferred ones included.


def weights_differ(tried: Rules, current: Rules) -> bool:
    """A strategy's other keys count too, as they decide which signals get its weights."""

    def weighted(rules: Rules) -> object:
        return rules.weights, {name: own for name, own in rules.strategies.items() if own.weights}

    return weighted(tried) != weighted(current)


def changed_calls(
    cards: Sequence[RecommendationMade],
    grades: Mapping[str, Grade],
    deferred: Collection[str],
    tried: Rules,
    current: Rules,
) -> Calls:
    changed, traded, skipped, ungraded = [], [], 0, 0
    for card in cards:
        if card.evidence is None or card.made_by != "rules":
            skipped += 1
            continue
        signal, grade = card.signal, grades.get(card.subject)
        was, now = (
            make_call(card.evidence, strategy_for(signal, rules).weights).action
            for rules in (current, tried)
        )
        if was == now:
            continue
        call = ChangedCall(
            signal_id=signal.id,
            at=card.at,
            ticker=signal.ticker,
            direction=signal.direction,
            strategy=signal.strategy_name,
            was=was,
            now=now,
            result=grade.result if grade else None,
            r=grade.r if grade else None,
            deferred=signal.id in deferred,
        )
        changed.append(call)
        if call.takes_added and (grade is None or call.deferred):
            ungraded += 1
        elif call.takes_added and call.r is not None:
            traded.append((call.at, signal, call.r * call.takes_added))
    r_change, mean_r_change = total_and_mean(traded)
    return Calls(
        cards=len(cards) - skipped,
        skipped=skipped,
        changed=changed,
        r_change=r_change,
        mean_r_change=mean_r_change,
        ungraded=ungraded,
    )


def total_and_mean(changes: Sequence[tuple[datetime, Signal, float]]) -> tuple[float, Mean]:
    """Of changes in R, each with its time and signal. The mean allows for overlapping holds."""
    days, rs = [day_of(at) for at, _, _ in changes], [r for _, _, r in changes]
    holds = (hold_calendar_days(signal) for _, signal, _ in changes)
    return round_statistic(fsum(rs)), mean(sample_of(days, rs, holds))

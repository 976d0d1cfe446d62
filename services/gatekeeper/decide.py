"""Gives each alert one verdict: admitted, rejected or routed elsewhere."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial

from services.gatekeeper.admissions import Admissions
from services.gatekeeper.filters import FILTERS, SCOPE_FILTERS, Day
from shared.config.rules import Rules
from shared.events.alerts import BreakerReceived, Signal, SignalReceived
from shared.events.base import Event
from shared.events.bus_events import EntryLost
from shared.events.notices import NoticeRequested
from shared.events.regime import Regime
from shared.events.verdicts import (
    HALTED,
    BreakerStored,
    SignalAdmitted,
    SignalRejected,
    SignalVerdict,
    Verdict,
    WhaleRouted,
)
from shared.trading.expiry import card_expiry
from shared.trading.strategies import stamp, strategy_for

Alert = SignalReceived | BreakerReceived


def day_so_far(
    now: datetime,
    regime: Regime,
    todays_events: Sequence[Event],
    rules: Rules,
    *,
    is_halted: bool = False,
    downstream: Iterable[Signal] = (),
) -> Day:
    """Build the day's state. A deleted admission still counts; `downstream` helps identify it."""
    signals = {
        each.subject: each.signal for each in todays_events if isinstance(each, SignalAdmitted)
    }
    recovered = {
        each.id: each for each in downstream if not each.override and each.id not in signals
    }
    admitted = Admissions()
    for signal in (signals | recovered).values():
        admitted.add(signal, strategy_for(signal, rules))
    lost = sum(isinstance(each, EntryLost) for each in todays_events)
    admitted.total += max(lost - len(recovered), 0)
    return Day(now, regime, admitted, used_ids=set(), is_halted=is_halted)


def shows_admission(event: Event) -> bool:
    """Whether an event on a signal's trail proves that its id was admitted, or may have been."""
    if isinstance(event, EntryLost):
        return event.source == SignalAdmitted.stream
    return isinstance(event, SignalAdmitted)


def add_admission(admission: SignalAdmitted, day: Day, rules: Rules) -> None:
    """Add to a day in place."""
    day.used_ids.add(admission.subject)
    day.admitted.add(admission.signal, strategy_for(admission.signal, rules))


def judge_all(alerts: Iterable[Alert], day: Day, rules: Rules) -> Iterator[Event]:
    """Judge alerts in order, each against the admissions before it."""
    day = day._replace(admitted=day.admitted.copy(), used_ids=set(day.used_ids))
    for alert in alerts:
        yield (verdict := judge(alert, day, rules))
        if isinstance(verdict, SignalRejected) and verdict.signal.whale:
            yield _rejection_notice(verdict)
        if isinstance(verdict, SignalAdmitted):
            add_admission(verdict, day, rules)
            if not verdict.signal.override and day.admitted.total == rules.gates.daily_cap:
                yield _cap_notice(day.now, rules)


def judge(alert: Alert, day: Day, rules: Rules) -> Verdict:
    if isinstance(alert, BreakerReceived):
        return BreakerStored(
            at=day.now, regime=day.regime, signal_id=alert.signal_id, breaker=alert.breaker
        )
    return judge_signal(alert.signal, day, rules)


def judge_signal(signal: Signal, day: Day, rules: Rules) -> SignalVerdict:
    now, regime, strategy = day.now, day.regime, strategy_for(signal, rules)
    signal = stamp(signal, strategy)
    rejected = partial(SignalRejected, at=now, regime=regime, signal=signal)
    if day.is_halted:  # Whale alerts too: their prompt would ask for a screenshot for nothing.
        return rejected(gate=HALTED, reason="The desk was halted")
    needs_screenshot = strategy.own.needs_screenshot and not signal.whale
    filters = SCOPE_FILTERS if needs_screenshot else FILTERS
    for check in () if signal.override else filters:
        if reason := check(signal, day, strategy):
            return rejected(gate=check.__name__, reason=reason)
    if needs_screenshot:
        return WhaleRouted(at=now, regime=regime, signal=signal)
    if signal.id in day.used_ids:  # A card's buttons carry only the id, so an id gets one card.
        return rejected(gate="duplicate", reason=f"Duplicate id {signal.id} already admitted")
    return SignalAdmitted(
        at=now,
        regime=regime,
        signal=signal,
        day=rules.gates.day_of(now),
        expires_at=card_expiry(signal, strategy, rules.cards, now),
    )


def _rejection_notice(rejected: SignalRejected) -> NoticeRequested:
    """Notify the trader, who has just confirmed this whale and is waiting for its card."""
    signal = rejected.signal
    when = "once you resume" if rejected.gate == HALTED else "anyway"
    return NoticeRequested(
        at=rejected.at,
        topic="whale",
        title=f"{signal.idea} was confirmed, and then rejected",
        text=f"{rejected.reason}. A review would take it to the committee {when}.",
        signal_id=signal.id,
    )


def _cap_notice(now: datetime, rules: Rules) -> NoticeRequested:
    cap = rules.gates.daily_cap
    return NoticeRequested(
        at=now,
        topic="cap",
        title=f"Daily cap reached ({cap}/{cap})",
        text=(
            "Further signals are recorded and rejected until midnight "
            f"{rules.gates.day_timezone}. You can change the cap in your rules."
        ),
    )

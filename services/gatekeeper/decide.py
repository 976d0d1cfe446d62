"""Gives each alert one verdict: admitted, rejected or routed elsewhere."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from services.gatekeeper.filters import FILTERS, Day, dedup_key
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
    Verdict,
    WhaleRouted,
)
from shared.trading.strategies import stamp, strategy_for
from shared.trading.timeframes import candle_length

Alert = SignalReceived | BreakerReceived


def admission_date(now: datetime, rules: Rules) -> date:
    """The day that an admission at this time counts against."""
    return now.astimezone(ZoneInfo(rules.gates.day_timezone)).date()


def day_so_far(
    now: datetime,
    regime: Regime,
    todays_events: Sequence[Event],
    *,
    is_halted: bool = False,
    downstream: Iterable[Signal] = (),
) -> Day:
    """Build the day's state. A deleted admission still counts; `downstream` helps identify it."""
    admitted = {dedup_key(e.signal) for e in todays_events if isinstance(e, SignalAdmitted)}
    lost = [each.entry_id for each in todays_events if isinstance(each, EntryLost)]
    known = {dedup_key(signal) for signal in downstream if not signal.override} - admitted
    admitted |= {*known, *lost[len(known) :]}
    return Day(now, regime, admitted, used_ids=set(), is_halted=is_halted)


def shows_admission(event: Event) -> bool:
    """Whether an event on a signal's trail proves that its id was admitted, or may have been."""
    if isinstance(event, EntryLost):
        return event.source == SignalAdmitted.stream
    return isinstance(event, SignalAdmitted)


def add_admission(admission: SignalAdmitted, day: Day) -> None:
    """Add to a day in place: a copy for each admission would make a long day quadratic."""
    day.used_ids.add(admission.subject)
    if not admission.signal.override:
        day.admitted.add(dedup_key(admission.signal))


def judge_all(alerts: Iterable[Alert], day: Day, rules: Rules) -> Iterator[Event]:
    """Judge alerts in order, each against the admissions before it."""
    day = day._replace(admitted=set(day.admitted), used_ids=set(day.used_ids))
    for alert in alerts:
        yield (verdict := judge(alert, day, rules))
        if isinstance(verdict, SignalRejected) and verdict.signal.whale:
            yield _rejection_notice(verdict)
        if isinstance(verdict, SignalAdmitted):
            add_admission(verdict, day)
            if not verdict.signal.override and len(day.admitted) == rules.gates.daily_cap:
                yield _cap_notice(day.now, rules)


def judge(alert: Alert, day: Day, rules: Rules) -> Verdict:
    now, regime = day.now, day.regime
    if isinstance(alert, BreakerReceived):
        return BreakerStored(
            at=now, regime=regime, signal_id=alert.signal_id, breaker=alert.breaker
        )
    strategy = strategy_for(alert.signal, rules)
    signal = stamp(alert.signal, strategy)
    rejected = partial(SignalRejected, at=now, regime=regime, signal=signal)
    if day.is_halted:  # Whale alerts too: their prompt would ask for a screenshot for nothing.
        return rejected(gate=HALTED, reason="The desk was halted")
    if signal.alert_type == "whale_hunter":
        return WhaleRouted(at=now, regime=regime, signal=signal)
    for check in () if signal.override else FILTERS:
        if reason := check(signal, day, rules.gates):
            return rejected(gate=check.__name__, reason=reason)
    if signal.id in day.used_ids:  # A card's buttons carry only the id, so an id gets one card.
        return rejected(gate="duplicate", reason=f"Duplicate id {signal.id} already admitted")
    return SignalAdmitted(
        at=now,
        regime=regime,
        signal=signal,
        day=admission_date(now, rules),
        expires_at=now + _lifetime(signal, rules),
    )


def _lifetime(signal: Signal, rules: Rules) -> timedelta:
    candle = candle_length(signal.timeframe)
    if signal.alert_type == "ict" and candle and not signal.override:
        return candle / 2
    return timedelta(minutes=rules.cards.expire_minutes)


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
            f"{rules.gates.day_timezone}. The cap is daily_cap under [gates] in rules.toml."
        ),
    )

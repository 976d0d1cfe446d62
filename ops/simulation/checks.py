"""The chaos run's checks, applied to a simulated run, and those that need its extra evidence."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime

from ops.chaos import checks, job_checks
from ops.chaos.evidence import Evidence, Stored
from shared.trading.hours import new_york_date


@dataclass
class SimulatedEvidence(Evidence):
    calls_by_day: Counter[date] = field(default_factory=Counter)
    usd_by_day: Counter[date] = field(default_factory=Counter)
    broker_fills: list[tuple] = field(default_factory=list)
    journal_fills: list[tuple] = field(default_factory=list)
    live_tables: dict[str, list] = field(default_factory=dict)
    rebuilt_tables: dict[str, list] = field(default_factory=dict)


def _day(event: Stored) -> date:
    return new_york_date(datetime.fromisoformat(event.data["at"]))


def each_signal_has_one_verdict(seen: SimulatedEvidence) -> Iterator[str]:
    """A ticker may be admitted again on another day."""
    days = {key: _day(first) for key, (first, *_) in seen.about("signal.admitted").items()}
    sent = [each._replace(ticker=f"{each.ticker} on {days.get(each.ids[0])}") for each in seen.sent]
    return checks.each_signal_has_one_verdict(replace(seen, sent=sent))


def daily_limits_hold(seen: SimulatedEvidence) -> Iterator[str]:
    admitted = [event for event in seen.events if event.type == "signal.admitted"]
    for day in {*map(_day, admitted), *seen.calls_by_day}:
        one_day = replace(
            seen,
            events=[event for event in admitted if _day(event) == day],
            cards=[],
            model_calls=seen.calls_by_day[day],
            model_usd=seen.usd_by_day[day],
        )
        for check in checks.the_cap_holds, checks.the_budget_holds:
            yield from (f"{day}: {each}" for each in check(one_day))


def the_journal_equals_the_brokers_fills(seen: SimulatedEvidence) -> Iterator[str]:
    broker, journal = Counter(seen.broker_fills), Counter(seen.journal_fills)
    yield from (f"the journal lacks {each}" for each in broker - journal)
    yield from (f"the journal has an extra {each}" for each in journal - broker)


def rebuilt_tables_equal_live_ones(seen: SimulatedEvidence) -> Iterator[str]:
    for name, rows in seen.rebuilt_tables.items():
        if rows != seen.live_tables[name]:
            yield f"{name} differs"


CHECKS = (
    checks.alerts_are_stored_once,
    each_signal_has_one_verdict,
    checks.each_admission_has_one_correct_card,
    checks.each_missed_card_expired_and_is_in_a_digest,
    checks.each_card_is_decided_once,
    checks.no_answer_of_the_trader_is_lost,
    checks.each_whale_ends_one_way,
    checks.each_notice_is_posted_once,
    checks.nothing_is_dead_lettered,
    checks.rebuilt_logs_equal_live_ones,
    checks.workers_stay_healthy_and_stop_cleanly,
    job_checks.each_intent_has_one_reply,
    job_checks.each_job_ends_once,
    daily_limits_hold,
    the_journal_equals_the_brokers_fills,
    rebuilt_tables_equal_live_ones,
)


def violations(seen: SimulatedEvidence) -> dict[str, list[str]]:
    return {check.__name__: found for check in CHECKS if (found := sorted(check(seen)))}

"""The chaos run's checks, applied to a simulated run, and those that need its extra evidence."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

from ops.chaos import checks, job_checks
from ops.chaos.evidence import Evidence, Stored
from ops.chaos.intents import company_of_round
from services.discord_publisher.bot.embed import Fingerprint
from shared.portfolio.journal import Journal
from shared.trading.hours import new_york_date

_LATEST_EXPIRY = timedelta(minutes=2)


@dataclass
class SimulatedEvidence(Evidence):
    ended_at: datetime | None = None
    calls_by_day: Counter[date] = field(default_factory=Counter)
    usd_by_day: Counter[date] = field(default_factory=Counter)
    broker_fills: list[tuple] = field(default_factory=list)
    live_journal: Journal | None = None
    # Those that were asked for, and those of them that may have been out of date.
    due_notices: Counter[Fingerprint] = field(default_factory=Counter)
    optional_notices: Counter[Fingerprint] = field(default_factory=Counter)
    alarms: list[str] = field(default_factory=list)  # The nonce of each that was posted.
    live_tables: dict[str, list] = field(default_factory=dict)
    rebuilt_tables: dict[str, list] = field(default_factory=dict)


def _day(event: Stored) -> date:
    return new_york_date(datetime.fromisoformat(event.data["at"]))


def each_signal_has_one_verdict(seen: SimulatedEvidence) -> Iterator[str]:
    """A ticker may be admitted again on another day."""
    days = {key: _day(first) for key, (first, *_) in seen.about("signal.admitted").items()}
    sent = [each._replace(ticker=f"{each.ticker} on {days.get(each.ids[0])}") for each in seen.sent]
    return checks.each_signal_has_one_verdict(replace(seen, sent=sent))


def no_card_stays_open(seen: SimulatedEvidence) -> Iterator[str]:
    """The chaos run ends too soon for this, and so checks only that no card ends twice."""
    ended = {*seen.count("card.expired")} | {
        event.subject
        for event in seen.events
        if event.type == "decision.made" and event.data["request"]["decision"] != "WATCHING"
    }
    for signal_id, (*_, last) in seen.about("recommendation.made").items():
        overdue = seen.ended_at - datetime.fromisoformat(last.data["expires_at"])
        if signal_id not in ended and overdue > _LATEST_EXPIRY:
            yield f"{signal_id} is still open, {overdue} after its deadline"


def each_notice_is_posted_once(seen: SimulatedEvidence) -> Iterator[str]:
    posted = Counter(seen.notices)
    yield from (f"{each} is posted too often" for each in posted - seen.due_notices)
    yield from (f"{each} is missing" for each in seen.due_notices - seen.optional_notices - posted)


def each_job_ends_once(seen: SimulatedEvidence) -> Iterator[str]:
    """A briefing that the machine slept through is skipped, or replaced by the current one."""
    jobs = [event for event in seen.events if event.type.startswith("job.")]
    others = [event for event in jobs if not event.subject.startswith("@job/briefing-")]
    yield from job_checks.each_job_ends_once(replace(seen, events=others))
    yield from (f"{job} ended {n} times" for job, n in seen.count("job.finished").items() if n > 1)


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
    """The assistant's fills are checked apart, since it may be refused."""
    ours = (f for f in seen.live_journal.fills.values() if f.symbol != company_of_round(0))
    broker, journal = (
        Counter(seen.broker_fills),
        Counter((f.symbol, f.quantity, f.price) for f in ours),
    )
    yield from (f"the journal lacks {each}" for each in broker - journal)
    yield from (f"the journal has an extra {each}" for each in journal - broker)


def rebuilt_tables_equal_live_ones(seen: SimulatedEvidence) -> Iterator[str]:
    for name in seen.live_tables | seen.rebuilt_tables:
        if seen.live_tables.get(name) != seen.rebuilt_tables.get(name):
            yield f"{name} differs"


def each_alarm_is_raised_once_and_posted(seen: SimulatedEvidence) -> Iterator[str]:
    alarms = [e.data for e in seen.events if e.type in ("alarm.raised", "alarm.cleared")]
    for name, times in Counter(f"{a['type']} {a['spell']}" for a in alarms).items():
        if times > 1:
            yield f"{name} is stored {times} times"
    for alarm in alarms:
        name = f"{alarm['type']} {alarm['spell']}"
        if alarm["owed_to"] and hashlib.sha256(name.encode()).hexdigest()[:24] not in seen.alarms:
            yield f"{name} was never posted"


CHECKS = (
    checks.alerts_are_stored_once,
    each_signal_has_one_verdict,
    checks.each_admission_has_one_correct_card,
    checks.each_missed_card_expired_and_is_in_a_digest,
    checks.each_card_is_decided_once,
    no_card_stays_open,
    checks.no_answer_of_the_trader_is_lost,
    checks.each_whale_ends_one_way,
    each_notice_is_posted_once,
    checks.nothing_is_dead_lettered,
    checks.rebuilt_logs_equal_live_ones,
    checks.workers_stay_healthy_and_stop_cleanly,
    job_checks.each_intent_has_one_reply,
    each_job_ends_once,
    job_checks.every_job_call_is_counted,
    job_checks.no_quarter_is_paid_for_twice,
    job_checks.the_journal_equals_the_fills,
    each_alarm_is_raised_once_and_posted,
    daily_limits_hold,
    the_journal_equals_the_brokers_fills,
    rebuilt_tables_equal_live_ones,
)


def violations(seen: SimulatedEvidence) -> dict[str, list[str]]:
    return {check.__name__: found for check in CHECKS if (found := sorted(check(seen)))}

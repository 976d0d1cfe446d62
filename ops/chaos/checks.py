"""The guarantees. Each check yields a message for every violation in the evidence."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime

from ops.chaos.evidence import Evidence, Stored
from ops.chaos.job_checks import JOB_CHECKS

_VERDICTS = ("signal.admitted", "signal.rejected", "whale.routed")
_FINAL = ("TAKE", "PASS", "EXPIRED")
_DECISIONS = {"take": "TAKE", "pass": "PASS", "watch": "WATCHING", "object": None}
_REPLY_OUTCOMES = {
    "Taken": "TAKE",
    "Already taken": "TAKE",
    "Passed": "PASS",
    "Already passed": "PASS",
    "Watching": "WATCHING",
    "Too late": "EXPIRED",
}
_HEADLINES = {"TAKE": "✅ TAKEN", "PASS": "❌ PASSED", "WATCHING": "👀 WATCH", "EXPIRED": "⌛ EXP"}


def alerts_are_stored_once(seen: Evidence) -> Iterator[str]:
    stored = seen.about("signal.received", "alert.refused")
    for alert in seen.sent:
        if None in alert.ids or len(set(alert.ids)) > 1:
            yield f"the alert on {alert.ticker} was acknowledged as {alert.ids}"
            continue
        found = [each.data.get("signal", {}).get("ticker") for each in stored[alert.ids[0]]]
        if found != [None if alert.kind == "malformed" else alert.ticker]:
            yield f"{alert.ids[0]}, sent on {alert.ticker}, is stored as {found}"
    known = {each for alert in seen.sent for each in alert.ids} | _confirmed_ids(seen).keys()
    yield from (f"{each} is stored, and no sender knows it" for each in stored.keys() - known)


def each_signal_has_one_verdict(seen: Evidence) -> Iterator[str]:
    signals = {alert.ids[0] for alert in seen.sent if alert.kind != "malformed"}
    verdicts = seen.count(*_VERDICTS)
    for signal_id in signals | _confirmed_ids(seen).keys() | verdicts.keys():
        if verdicts[signal_id] != 1:
            yield f"{signal_id} has {verdicts[signal_id]} verdicts"
    admitted = seen.count("signal.admitted")
    admitted_alerts = [alert for alert in seen.sent if alert.ids[0] in admitted]
    for alert in admitted_alerts:
        if alert.kind in ("weak", "old", "whale"):
            yield f"{alert.ids[0]} was admitted, though {alert.kind}"
    ideas = Counter(alert.ticker for alert in admitted_alerts if alert.kind != "ict")
    yield from _repeats(ideas, "admissions")


def each_card_is_decided_once(seen: Evidence) -> Iterator[str]:
    outcomes = _outcomes(seen)
    for signal_id, all_of_them in outcomes.items():
        if len(finals := [each for each in all_of_them if each in _FINAL]) > 1:
            yield f"{signal_id} ended as {finals}"
    wins = Counter(
        each.signal_id for each in seen.actions if each.text.startswith(("Taken", "Passed"))
    )
    yield from _repeats(wins, "clicks that were told they had won")


def no_answer_of_the_trader_is_lost(seen: Evidence) -> Iterator[str]:
    outcomes, orders = _outcomes(seen), seen.count("revision.ordered")
    requests = seen.about("decision.requested", "revision.requested")
    for signal_id, verb, text in seen.actions:
        is_true = all(
            outcome in outcomes[signal_id]
            for said, outcome in _REPLY_OUTCOMES.items()
            if text.startswith(said)
        )
        if text.startswith(("Stored", "Your click is recorded")):
            is_true = _DECISIONS[verb] in [
                each.data.get("decision") for each in requests[signal_id]
            ]
        if text.startswith("The committee will re-evaluate"):
            is_true = signal_id in orders
        if not is_true:
            yield f"{signal_id}: the trader was told {text[:40]!r}, which is not on record"
    kinds = ("decision.made", "decision.refused", "revision.ordered", "revision.refused")
    answers = Counter(e.data["request"]["request_id"] for e in seen.events if e.type in kinds)
    for signal_id, asked in requests.items():
        for request_id in (each.data["request_id"] for each in asked):
            if answers[request_id] != 1:
                yield f"{signal_id}: request {request_id} has {answers[request_id]} answers"


def each_admission_has_one_correct_card(seen: Evidence) -> Iterator[str]:
    admitted, outcomes = seen.count("signal.admitted"), _outcomes(seen)
    made, too_late = seen.about("recommendation.made"), seen.count("signal.expired")
    cards, posts = Counter(card.signal_id for card in seen.cards), seen.count("card.posted")
    for signal_id in admitted | cards:
        due = int(signal_id in admitted and signal_id not in too_late)
        if (cards[signal_id], posts[signal_id]) != (due, due):
            yield f"{signal_id} has {cards[signal_id]} cards, and {posts[signal_id]} on record"
    for signal_id, headline, revision in seen.cards:
        revisions = [each.data["revision"] for each in made[signal_id]]
        if revisions != sorted(set(revisions)) or [revision] != revisions[-1:]:
            yield f"{signal_id} shows revision {revision} of {revisions}"
        shows = [outcome for outcome, start in _HEADLINES.items() if headline.startswith(start)]
        if shows != outcomes[signal_id][-1:]:
            yield f"{signal_id} shows {shows}, after {outcomes[signal_id]}"


def each_missed_card_expired_and_is_in_a_digest(seen: Evidence) -> Iterator[str]:
    """Otherwise a desk could pass the check above by marking every lost card as expired."""
    short_lived = {alert.ids[0] for alert in seen.sent if alert.kind == "ict"}
    unreported = []
    for kind, subject, data in seen.events:
        if kind == "digest.closed":
            unreported.clear()
        elif kind == "signal.expired":
            unreported.append(subject)
            at, deadline = (datetime.fromisoformat(data[key]) for key in ("at", "expires_at"))
            if subject not in short_lived or at < deadline:
                yield f"{subject} expired before its deadline"
    yield from (f"{each} expired, and is in no digest" for each in unreported)


def each_whale_ends_one_way(seen: Evidence) -> Iterator[str]:
    endings, prompted = seen.about("whale.confirmed", "whale.expired"), seen.about("whale.prompted")
    yield from _repeats(Counter(seen.prompts), "prompts")
    for signal_id in (alert.ids[0] for alert in seen.sent if alert.kind == "whale"):
        if len(endings[signal_id]) != 1:
            yield f"{signal_id} has {len(endings[signal_id])} endings"
            continue
        deadlines = [datetime.fromisoformat(each.data["deadline"]) for each in prompted[signal_id]]
        expected = [
            ("whale.confirmed" if reply.kind == "image" else "whale.expired", reply.reply_id)
            for reply in seen.replied
            if reply.signal_id == signal_id and any(reply.sent_at < each for each in deadlines)
        ]
        (ending,) = endings[signal_id]
        if (ending.type, ending.data.get("reply_id")) not in (
            expected or [("whale.expired", None)]
        ):
            yield f"{signal_id} ended in {ending.type}, but its replies should give {expected}"


def each_notice_is_posted_once(seen: Evidence) -> Iterator[str]:
    if len(seen.notices) != (due := seen.count("notice.requested").total()):
        yield f"the channel has {len(seen.notices)} notices, where {due} were asked for"


def the_cap_holds(seen: Evidence) -> Iterator[str]:
    admitted, cap = seen.count("signal.admitted").total(), seen.plan.daily_cap
    if max(admitted, len(seen.cards)) > cap:
        yield f"{admitted} admissions and {len(seen.cards)} cards, under a cap of {cap}"


def the_budget_holds(seen: Evidence) -> Iterator[str]:
    if seen.model_calls > seen.plan.daily_calls:
        yield f"the model was called {seen.model_calls} times, of {seen.plan.daily_calls} allowed"
    if seen.model_usd > seen.plan.daily_usd:
        yield f"the model billed ${seen.model_usd:.2f}, of ${seen.plan.daily_usd:.2f} allowed"


def every_limit_was_reached_and_announced_once(seen: Evidence) -> Iterator[str]:
    """Otherwise the two checks above prove nothing."""
    made = [event for event in seen.events if event.type == "recommendation.made"]
    failures = {seat.get("failure") or "" for each in made for seat in each.data["chairs"]}
    refusals = ("calls a day is reached", "could pass the cap of $")
    unmet = [each for each in refusals if not any(each in failure for failure in failures)]
    if len(refusals) - len(unmet) < seen.plan.budgets_to_reach:
        yield from (f"no seat was refused with {each!r}" for each in unmet)
    for notice in ("Daily cap reached (", "Model budget reached"):
        if (times := sum(notice in each for each in seen.notices)) != 1:
            yield f"the channel says {notice!r} {times} times"


def nothing_is_dead_lettered(seen: Evidence) -> Iterator[str]:
    for event in seen.events:
        if event.type == "entry.dead_lettered":
            yield f"{event.data['worker']} gave up on {event.subject}: {event.data['error']}"


def rebuilt_logs_equal_live_ones(seen: Evidence) -> Iterator[str]:
    for name in seen.live_logs | seen.rebuilt_logs:
        if seen.live_logs.get(name) != seen.rebuilt_logs.get(name):
            yield f"{name} differs"
    lines = Counter(seen.logged)
    for signal_id in seen.count("signal.admitted", "signal.rejected"):
        if lines[signal_id] != 1:
            yield f"{signal_id} has {lines[signal_id]} lines in the gatekeeper log"


def a_replay_changes_nothing(seen: Evidence) -> Iterator[str]:
    yield from (f"rewinding every group changed the {each}" for each in seen.replay_changed)


def workers_stay_healthy_and_stop_cleanly(seen: Evidence) -> Iterator[str]:
    yield from seen.worker_problems


CHECKS: tuple[Callable[[Evidence], Iterator[str]], ...] = (
    alerts_are_stored_once,
    each_signal_has_one_verdict,
    each_card_is_decided_once,
    no_answer_of_the_trader_is_lost,
    each_admission_has_one_correct_card,
    each_missed_card_expired_and_is_in_a_digest,
    each_whale_ends_one_way,
    each_notice_is_posted_once,
    the_cap_holds,
    the_budget_holds,
    every_limit_was_reached_and_announced_once,
    *JOB_CHECKS,
    nothing_is_dead_lettered,
    rebuilt_logs_equal_live_ones,
    a_replay_changes_nothing,
    workers_stay_healthy_and_stop_cleanly,
)


def violations(seen: Evidence) -> dict[str, list[str]]:
    """The violations of each failing check."""
    return {check.__name__: found for check in CHECKS if (found := sorted(check(seen)))}


def _outcomes(seen: Evidence) -> defaultdict[str, list[str]]:
    found = defaultdict(list)
    for signal_id, events in seen.about("decision.made", "card.expired").items():
        found[signal_id] = [_outcome(event) for event in events]
    return found


def _outcome(event: Stored) -> str:
    return "EXPIRED" if event.type == "card.expired" else event.data["request"]["decision"]


def _confirmed_ids(seen: Evidence) -> Counter[str]:
    return Counter(e.data["confirmed_id"] for e in seen.events if e.type == "whale.confirmed")


def _repeats(counts: Counter[str], things: str) -> Iterator[str]:
    return (f"{name} has {count} {things}" for name, count in counts.items() if count > 1)

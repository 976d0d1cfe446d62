"""The guarantees about intents, long jobs, fills and changes of rules."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from ops.chaos.evidence import Evidence
from shared.bus import ConsumerConfig

_JOB_KINDS = {"WHATIF": "whatif", "RESEARCH": "research", "EARNINGS": "earnings"}
_QUICKEST_TAKEOVER = timedelta(seconds=ConsumerConfig().lease / 2)


def each_intent_has_one_reply(seen: Evidence) -> Iterator[str]:
    """One final answer, which is also the one in its file."""
    received, answers = seen.count("intent.received"), seen.about("intent.answered")
    for intent_id, subtype, _ in seen.intents:
        subject = f"@intent/{intent_id}"
        responses = [each.data["response"] for each in answers[subject]]
        finals = [each["response_id"] for each in responses if each["status"] != "PARTIAL"]
        if (received[subject], len(finals)) != (1, 1):
            yield f"{subtype} {intent_id}: stored {received[subject]} times, {len(finals)} replies"
        elif seen.response_files.get(intent_id) != finals[0]:
            yield f"{subtype} {intent_id}: its file does not hold its reply"


def each_job_ends_once(seen: Evidence) -> Iterator[str]:
    requests, ends = seen.count("job.requested"), seen.count("job.finished")
    for job in requests | ends:
        if (requests[job], ends[job]) != (1, 1):
            yield f"{job} was requested {requests[job]} times, and ended {ends[job]} times"


def each_kind_of_job_succeeded(seen: Evidence) -> Iterator[str]:
    """A job may fail with its model. If all did, the other checks would prove nothing."""
    asked = {_JOB_KINDS[each.subtype] for each in seen.intents if each.subtype in _JOB_KINDS}
    ends = (event.data for event in seen.events if event.type == "job.finished")
    for kind in asked - {end["kind"] for end in ends if not end["failure"]}:
        yield f"no {kind} job succeeded"


def no_quarter_is_paid_for_twice(seen: Evidence) -> Iterator[str]:
    """A job may repeat a call only if it took over from one that died or stalled during it."""
    results = Counter(
        f"{kind} of {data['release']['accession']}"
        for kind, _, data in seen.events
        if kind in ("quarter.predicted", "quarter.attributed")
    )
    yield from (f"{name} is stored {n} times" for name, n in results.items() if n > 1)
    tickers, called_at, kept_at, paid_at = {}, {}, {}, defaultdict(list)
    for kind, job, data in seen.events:
        if kind == "job.requested" and data["kind"] == "earnings":
            tickers[job] = data["arguments"]["ticker"]
        elif kind == "call.reserved" and job in tickers:
            called_at[job] = datetime.fromisoformat(data["at"])
        elif kind == "answer.recorded" and job in called_at:
            question = f"{tickers[job]}'s {data['name']}"
            if not data["step"].startswith("earnings/jobs/"):  # Kept for any job on the quarter.
                kept_at[question] = datetime.fromisoformat(data["at"])
            elif isinstance(data["value"], dict) and data["value"].get("reply"):
                paid_at[question].append(called_at[job])
    for question, times in paid_at.items():
        for first, again in pairwise(sorted(times)):
            if again - first < _QUICKEST_TAKEOVER or again > kept_at.get(question, again):
                yield f"{question} was paid for again after {again - first}"


def every_job_call_is_counted(seen: Evidence) -> Iterator[str]:
    counted = sum(e.type == "call.reserved" and bool(e.data["job_id"]) for e in seen.events)
    if seen.job_calls > counted:
        yield f"jobs called the model {seen.job_calls} times, and their budget counts {counted}"


def the_journal_equals_the_fills(seen: Evidence) -> Iterator[str]:
    """An order that the assistant was told is recorded is there once, and no other is."""
    answers = seen.about("intent.answered")
    confirmed = {
        (leg["symbol"], float(leg["quantity"]))
        for intent_id, subtype, payload in seen.intents
        if subtype == "FILL"
        for answer in answers[f"@intent/{intent_id}"]
        if answer.data["response"]["status"] == "COMPLETE"
        for leg in payload["legs"]
    }
    journal = Counter(
        (fill["symbol"], float(fill["quantity"]))
        for event in seen.events
        if event.type == "journal.changed" and event.data["by"]["surface"] == "assistant"
        for fill in event.data["added"]
    )
    for fill in confirmed | journal.keys():
        if journal[fill] != (due := int(fill in confirmed)):
            yield f"{fill} is in the journal {journal[fill]} times, and not {due}"


def each_change_of_rules_is_recorded_once(seen: Evidence) -> Iterator[str]:
    texts = [event.data["text"] for event in seen.events if event.type == "rules.recorded"]
    if seen.rules_file is not None:
        if texts[-1:] != [seen.rules_file]:
            yield "the last rules on record are not those in the file"
        if len(texts) > (versions := seen.plan.intent_rounds + 1):
            yield f"{len(texts)} versions of the rules are on record, of {versions} written"


JOB_CHECKS = (
    each_intent_has_one_reply,
    each_job_ends_once,
    each_kind_of_job_succeeded,
    no_quarter_is_paid_for_twice,
    every_job_call_is_counted,
    the_journal_equals_the_fills,
    each_change_of_rules_is_recorded_once,
)

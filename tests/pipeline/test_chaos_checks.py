"""Each of the chaos run's checks can fail, and the proxy really loses what it says it does."""

import random
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from ops.chaos import checks, job_checks
from ops.chaos.deployment import copy_source
from ops.chaos.evidence import (
    Evidence,
    PostedCard,
    Sent,
    SentIntent,
    Stored,
    TraderAction,
    WhaleReply,
)
from ops.chaos.plan import Plan
from ops.chaos.proxy import Proxy
from shared.bus import Bus
from shared.core.errors import Outage
from tests.builders import NOW

PLAN = Plan(alerts=100, faults=0, seconds=1, seed=1)
TAKE = {"request_id": "r1", "decision": "TAKE"}
REFUSED = ["the cap of 50 calls a day is reached", "a call could pass the cap of $0.40 a day"]
CARD = PostedCard("spy", "✅ TAKEN · SPY", 1)
REPLY = {"response": {"response_id": "a1", "status": "COMPLETE"}}
FILL = {"symbol": "F", "quantity": 2}
STUDY = {"kind": "earnings", "arguments": {"ticker": "F"}}


def paid_call(job, seconds):
    at = str(NOW + timedelta(seconds=seconds))
    answer = {"at": at, "step": f"earnings/jobs/{job}", "name": "planner", "value": {"reply": "x"}}
    return [
        Stored("job.requested", job, STUDY),
        Stored("call.reserved", job, {"at": at, "job_id": job}),
        Stored("answer.recorded", job, answer),
        Stored("job.finished", job, {"kind": "earnings", "failure": None}),
    ]


VALID = Evidence(
    PLAN,
    sent=[Sent("fit", "SPY", ("spy", "spy")), Sent("whale", "QQQ", ("qqq",))],
    actions=[TraderAction("spy", "take", "Taken: SPY BULLISH.")],
    replied=[WhaleReply("qqq", "m1", "skip", NOW)],
    cards=[CARD],
    prompts=["qqq"],
    notices=["Daily cap reached (20/20)", "Model budget reached"],
    model_calls=PLAN.daily_calls,
    model_usd=PLAN.daily_usd,
    events=[
        Stored("signal.received", "spy", {"signal": {"ticker": "SPY"}}),
        Stored("signal.admitted", "spy", {}),
        Stored(
            "recommendation.made",
            "spy",
            {"revision": 1, "chairs": [{"failure": cause} for cause in REFUSED]},
        ),
        Stored("card.posted", "spy", {}),
        Stored("decision.requested", "spy", TAKE),
        Stored("decision.made", "spy", {"request": TAKE}),
        Stored("signal.received", "qqq", {"signal": {"ticker": "QQQ"}}),
        Stored("whale.routed", "qqq", {}),
        Stored("whale.prompted", "qqq", {"deadline": (NOW + timedelta(minutes=1)).isoformat()}),
        Stored("whale.expired", "qqq", {"reply_id": "m1"}),
        Stored("notice.requested", "@notice/cap", {}),
        Stored("notice.requested", "@notice/budget", {}),
        *(Stored("intent.received", f"@intent/{each}", {}) for each in ("fill", "study")),
        *(Stored("intent.answered", f"@intent/{each}", REPLY) for each in ("fill", "study")),
        Stored("journal.changed", "@journal", {"by": {"surface": "assistant"}, "added": [FILL]}),
        *paid_call("first", 0),
        *paid_call("takeover", 10),
        Stored("quarter.predicted", "@study/F", {"release": {"accession": "1"}}),
        Stored("rules.recorded", "@rules", {"text": "rules"}),
    ],
    intents=[SentIntent("fill", "FILL", {"legs": [FILL]}), SentIntent("study", "EARNINGS", {})],
    response_files={"fill": "a1", "study": "a1"},
    job_calls=2,
    rules_file="rules",
    logged=["spy"],
    live_logs={"gatekeeper_log.jsonl": b"spy\n"},
    rebuilt_logs={"gatekeeper_log.jsonl": b"spy\n"},
)


def without(kind):
    return {"events": [event for event in VALID.events if event.type != kind]}


def twice(kind):
    return also(*(event for event in VALID.events if event.type == kind))


def also(*events):
    return {"events": [*VALID.events, *events]}


def expired(kind="ict", seconds_late=0, then=("digest.closed",)):
    times = {"at": str(NOW + timedelta(seconds=seconds_late)), "expires_at": str(NOW)}
    events = [Stored("signal.expired", "spy", times), *(Stored(each, "@", {}) for each in then)]
    return also(*events) | {"sent": [Sent(kind, "SPY", ("spy",)), VALID.sent[1]], "cards": []}


VIOLATIONS = {
    checks.alerts_are_stored_once: [
        without("signal.received"),
        twice("signal.received"),
        also(Stored("signal.received", "unsent", {})),
        {"sent": [Sent("fit", "SPY", ("spy", "qqq")), VALID.sent[1]]},
    ],
    checks.each_signal_has_one_verdict: [
        without("signal.admitted"),
        also(Stored("signal.rejected", "spy", {})),
        {"sent": [Sent("weak", "SPY", ("spy",))]},
    ],
    checks.each_card_is_decided_once: [
        also(Stored("card.expired", "spy", {})),
        {"actions": [*VALID.actions, TraderAction("spy", "pass", "Passed: SPY BULLISH.")]},
    ],
    checks.no_answer_of_the_trader_is_lost: [
        without("decision.made"),
        twice("decision.made"),
        {"actions": [TraderAction("spy", "pass", "Passed: SPY BULLISH.")]},
        {"actions": [TraderAction("spy", "pass", "Stored. Approvals has not answered yet.")]},
        {"actions": [TraderAction("spy", "object", "The committee will re-evaluate SPY BULLISH.")]},
    ],
    checks.each_admission_has_one_correct_card: [
        {"cards": []},
        {"cards": [CARD, CARD]},
        {"cards": [CARD._replace(headline="TAKE · SPY")]},
        {"cards": [CARD._replace(revision=2)]},
        twice("recommendation.made"),
        without("signal.admitted"),
    ],
    checks.each_missed_card_expired_and_is_in_a_digest: [
        expired("fit"),
        expired(seconds_late=-1),
        expired(then=()),
    ],
    checks.each_whale_ends_one_way: [
        without("whale.expired"),
        twice("whale.expired"),
        {"prompts": ["qqq", "qqq"]},
        {"replied": [WhaleReply("qqq", "m1", "image", NOW)]},
        {"replied": [WhaleReply("qqq", "m1", "skip", NOW + timedelta(hours=1))]},
    ],
    checks.each_notice_is_posted_once: [{"notices": VALID.notices * 2}, {"notices": []}],
    checks.the_cap_holds: [also(*(Stored("signal.admitted", f"s{n}", {}) for n in range(20)))],
    checks.the_budget_holds: [{"model_calls": 51}, {"model_usd": 0.41}],
    checks.every_limit_was_reached_and_announced_once: [
        without("recommendation.made"),
        {"notices": []},
    ],
    job_checks.each_intent_has_one_reply: [
        without("intent.answered"),
        twice("intent.answered"),
        twice("intent.received"),
        {"response_files": {}},
    ],
    job_checks.each_job_ends_once: [without("job.finished"), twice("job.finished")],
    job_checks.each_kind_of_job_succeeded: [{"intents": [SentIntent("study", "RESEARCH", {})]}],
    job_checks.no_quarter_is_paid_for_twice: [
        twice("quarter.predicted"),
        also(*paid_call("racing", 1)),
        also(
            Stored(
                "answer.recorded",
                "first",
                {"at": str(NOW), "step": "earnings/1", "name": "planner"},
            )
        ),
    ],
    job_checks.every_job_call_is_counted: [{"job_calls": 3}],
    job_checks.the_journal_equals_the_fills: [
        without("journal.changed"),
        twice("journal.changed"),
        without("intent.answered"),
    ],
    job_checks.each_change_of_rules_is_recorded_once: [
        {"rules_file": "newer"},
        also(*[Stored("rules.recorded", "@rules", {"text": "rules"})] * 3),
    ],
    checks.nothing_is_dead_lettered: [
        also(Stored("entry.dead_lettered", "spy", {"worker": "context", "error": "failed"}))
    ],
    checks.rebuilt_logs_equal_live_ones: [{"rebuilt_logs": {}}, {"logged": ["spy", "spy"]}],
    checks.a_replay_changes_nothing: [{"replay_changed": ["events"]}],
    checks.workers_stay_healthy_and_stop_cleanly: [{"worker_problems": ["desk exited with 1"]}],
}


@pytest.mark.parametrize("check", checks.CHECKS, ids=lambda check: check.__name__)
def test_a_check_passes_valid_evidence_and_fails_altered_evidence(check):
    assert list(check(VALID)) == []
    for change in VIOLATIONS[check]:
        assert check.__name__ in checks.violations(replace(VALID, **change)), change


def test_a_short_lived_signal_may_expire_unposted_if_a_digest_lists_it():
    seen = replace(VALID, **expired())

    assert list(checks.each_missed_card_expired_and_is_in_a_digest(seen)) == []


async def test_a_command_whose_reply_the_proxy_loses_has_been_carried_out(redis_url, namespace):
    socket = Path(redis_url.removeprefix("unix://"))
    async with Proxy(socket, random.Random(1)) as proxy, Bus(proxy.url, namespace) as bus:
        assert await bus.connection.call("INCR", namespace) == 1

        proxy.loss = 1
        with pytest.raises(Outage):
            await bus.connection.call("INCR", namespace)
        proxy.loss = 0

        assert await bus.connection.call("INCR", namespace) == 3


def test_the_fence_is_taken_out_of_a_copy_of_the_source(tmp_path):
    copy_source(tmp_path, fenced=False)

    assert "then return 0" not in (tmp_path / "shared/bus/lua/commit.lua").read_text()

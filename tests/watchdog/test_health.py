from datetime import UTC, date, datetime, timedelta

import pytest
from msgspec.structs import replace

from services.briefing.text import MAX_LINE_LENGTH
from shared.api.health import read_health
from shared.bus.consumer import Consumer
from shared.bus.health_data import record_poll
from shared.config.rules import WatchdogRules
from shared.config.workers import WORKERS
from shared.core.errors import UserError
from shared.events.bus_events import DeadLetterClosed, EntryDeadLettered
from shared.events.health_records import Backlog, HealthData, Heartbeat
from shared.events.model_calls import CallFinished, ProviderPaused, Spent
from shared.events.regime import Reading
from shared.views.feed_health import model_outage, regime_feed, sources_in
from shared.views.health import Disk, Health, diagnose, health_lines
from shared.views.worker_health import Limits, WorkerHealth, replaced_replicas, worker_health
from tests.builders import NOW, observed, received


def ago(seconds):
    return NOW - timedelta(seconds=seconds)


def a_beat(silent=0, started=1000, moved=0, busy=0):
    return Heartbeat("committee", "here", ago(silent), ago(started), ago(moved), ago(busy))


def committee(*beats, waiting=0, oldest=None, **limits):
    backlogs = [Backlog("committee", "contexts", waiting, oldest)]
    health_data = HealthData(beats=dict(enumerate(beats)), backlogs=backlogs)
    return worker_health("committee", health_data, Limits(**limits), NOW)


def test_one_of_two_replicas_is_reported_lost_until_it_is_replaced():
    survivor, killed, successor = a_beat(), a_beat(silent=40), a_beat(started=5)

    assert committee(survivor, killed).lost_replicas == 1
    assert committee(survivor, killed, successor).lost_replicas == 0
    beats = {"a": survivor, "b": killed, "c": successor}
    assert replaced_replicas(HealthData(beats=beats), Limits(), NOW) == ["b"]


def test_a_lone_worker_restarted_twice_has_lost_no_replica():
    heartbeats = a_beat(silent=90), a_beat(started=80, silent=50), a_beat(started=40)

    assert committee(*heartbeats).lost_replicas == 0


@pytest.mark.parametrize(
    ("beat", "backlog", "state"),
    [
        (a_beat(moved=900), {"waiting": 1, "oldest": 2}, "ok"),
        (a_beat(moved=50), {"waiting": 1, "oldest": 50}, "stuck"),
        (a_beat(busy=50), {"waiting": 1, "oldest": 50}, "stuck"),
        (
            a_beat(moved=50, busy=50),
            {"waiting": 1, "oldest": 50, "extra_stall": {"committee": 60}},
            "ok",
        ),
        (a_beat(), {"waiting": 5, "oldest": 50}, "ok"),
        (a_beat(), {"waiting": 500, "oldest": 50}, "behind"),
        (a_beat(silent=50), {"waiting": 500, "oldest": 50}, "dead"),
    ],
)
def test_a_worker_is_judged_by_whether_it_makes_progress(beat, backlog, state):
    assert committee(beat, **backlog).state == state


@pytest.mark.parametrize(
    ("group", "seconds", "state"),
    [("assistant", 290, "ok"), ("assistant", 340, "stuck"), ("responses", 40, "stuck")],
)
def test_an_assistants_work_within_its_limit_is_not_called_stuck(group, seconds, state):
    since = ago(seconds)
    beats = {each: Heartbeat(each, "vps", NOW, busy_since=since) for each in ("assistant", group)}
    health_data = HealthData(beats=beats, backlogs=[Backlog(group, "intents", 1, seconds)])

    limits = Limits(extra_stall={"assistant": 300})

    assert worker_health("assistant", health_data, limits, NOW).state == state


def test_quiet_is_counted_in_trading_hours_and_a_source_can_be_retired():
    thursday_close = datetime(2026, 4, 2, 20, tzinfo=UTC)  # Good Friday follows.
    last_seen = {"sniper": thursday_close, "scout": thursday_close}
    rules = WatchdogRules(quiet_hours=2, sources={"Scout": 0})

    def states(hour):
        now = datetime(2026, 4, 6, hour, tzinfo=UTC)
        return [s.state for s in sources_in(last_seen, rules, now)]

    assert (states(15), states(16)) == (["retired", "ok"], ["retired", "quiet"])


@pytest.mark.parametrize(("minutes", "state"), [(61, "ok"), (62, "stale")])
def test_the_regime_is_stale_an_hour_and_a_poll_after_it_was_measured(minutes, state):
    measured = replace(observed(), readings=(Reading(source="upstream", status="ok"),))

    assert regime_feed(measured, 60, NOW + timedelta(minutes=minutes)).state == state


def test_a_model_is_out_when_paused_or_after_three_failures_in_a_row():
    def calls(*outcomes):
        usual = dict.fromkeys(
            ["call_id", "about", "agent", "model", "provider", "prompt_hash"], "x"
        )
        usual |= dict.fromkeys(["counted_usd", "failure", "input_tokens", "output_tokens"])
        usual |= {"at": NOW, "day": date(2026, 3, 10), "spent": Spent(), "latency_ms": 1}
        return [CallFinished(outcome=outcome, **usual) for outcome in outcomes]

    pause = ProviderPaused(at=NOW, provider="x", cause="no credit", until=NOW)

    assert model_outage("x", [pause], []) == "no credit"
    assert model_outage("x", [], calls("busy", "timeout", "busy")).endswith("failed: busy")
    assert model_outage("x", [], calls("ok", "busy", "timeout", "busy")) is None


def test_a_desk_is_down_until_the_workers_that_make_cards_have_started():
    workers = (committee(a_beat()), WorkerHealth("gatekeeper", "unused"))

    health = diagnose(Health(at=NOW, workers=workers), WatchdogRules())

    assert health.tier == "DOWN"
    assert health_lines(health)[1].endswith("never started: gatekeeper")


def test_a_full_disk_is_a_problem_unless_it_is_ignored():
    health = Health(at=NOW, workers=(committee(a_beat()),), disk=Disk(10**6, 10**10))

    assert [each.key for each in diagnose(health, WatchdogRules()).problems] == ["disk"]
    assert diagnose(health, WatchdogRules(ignore=("disk",))).tier == "NORMAL"


def test_every_worker_fits_on_one_line_of_a_briefing_with_the_unhealthy_first():
    *others, last = WORKERS
    healthy = [WorkerHealth(name, "ok", 2, heartbeat_age_seconds=3) for name in others]
    dead = WorkerHealth(last, "dead", heartbeat_age_seconds=40)

    line = health_lines(Health(at=NOW, workers=(*healthy, dead)))[1]

    assert line.startswith(
        f"Workers: {last} dead (heartbeat 40s ago), {len(healthy)} ok (heartbeat at most"
    )
    assert line.endswith(f"{others[-1]} x2")
    assert len(line) <= MAX_LINE_LENGTH


async def test_problems_come_and_go_with_their_causes(bus, make_settings):
    settings = make_settings(RAILWAY_API_URL="http://upstream.invalid")
    letter = {"at": NOW, "about": None, "worker": "context", "source": "verdicts", "entry_id": "1"}

    async def keys():
        return [problem.key for problem in (await read_health(bus, settings)).problems]

    assert await keys() == ["workers"]
    await Consumer(bus, "ingestor", (), 10).beat()
    await record_poll(bus, "it answered 503")
    await bus.append(received(), EntryDeadLettered(entry_type="x", error="oops", **letter))
    assert await keys() == ["worker:gatekeeper", "feed:upstream", "dead-letters"]
    assert health_lines(await read_health(bus, settings))[0].startswith("DOWN")

    await Consumer(bus, "gatekeeper", (), 10).beat()
    await record_poll(bus, None)
    await bus.append(DeadLetterClosed(retried=False, **letter))
    assert await keys() == []


def test_a_telegram_token_needs_its_chat_and_is_never_shown(make_settings):
    with pytest.raises(UserError, match="TELEGRAM_CHAT_ID"):
        make_settings(TELEGRAM_BOT_TOKEN="1:hush")

    secrets = {"TELEGRAM_BOT_TOKEN": "1:hush", "COMMITTEE_PING_URL": "https://ping.invalid/hush"}
    assert "hush" not in repr(make_settings(TELEGRAM_CHAT_ID="5", **secrets))

"""When an alarm must not be cleared yet, and when it is raised again."""

from datetime import timedelta

import pytest

from services.watchdog.decide import Change, Sender, Timing, announce, changes, required_duration
from shared.events.alarms import OpenAlarm
from shared.events.bus_events import EntryDeadLettered
from shared.views.health import Health
from shared.views.problems import Problem
from shared.views.worker_health import WorkerHealth
from tests.builders import NOW


def open_alarm(key, host="here"):
    return {key: OpenAlarm(title=key, incident_id=key, since=NOW, host=host)}


def health_of(*workers):
    return Health(at=NOW, workers=workers)


@pytest.mark.parametrize(("state", "replicas", "is_cleared"), [("ok", 2, True), ("dead", 0, False)])
def test_a_lost_replica_is_not_cleared_by_the_death_of_the_others(state, replicas, is_cleared):
    health = health_of(WorkerHealth("context", state, replicas))

    found = changes(health, open_alarm("replica:context"), "here")

    assert (Change("replica:context", False) in found) == is_cleared


@pytest.mark.parametrize(
    ("raised_on", "watchdogs", "is_cleared"),
    [
        ("here", ("here", "there"), True),
        ("there", ("here", "there"), False),
        ("there", ("here",), True),
    ],
)
def test_another_machines_disk_is_left_to_its_own_watchdog(raised_on, watchdogs, is_cleared):
    health = health_of(WorkerHealth("watchdog", "ok", len(watchdogs), hosts=watchdogs))

    found = changes(health, open_alarm("disk", raised_on), "here")

    assert (Change("disk", False) in found) == is_cleared


@pytest.mark.parametrize(("poll_seconds", "seconds"), [(1, 9), (60, 120), (600, 130)])
def test_a_feed_must_stay_healthy_for_two_polls(poll_seconds, seconds):
    recovery = Change("feed:upstream", False)

    assert required_duration(recovery, health_of(), Timing(), poll_seconds) == seconds


@pytest.mark.parametrize(("lettered", "checked", "alarms"), [(-1, 60, 0), (1, 2, 0), (1, 5, 1)])
def test_a_new_dead_letter_is_announced_while_an_old_one_is_open(lettered, checked, alarms):
    """Both times are in minutes after the first alarm."""
    at, now = (NOW + timedelta(minutes=each) for each in (lettered, checked))
    entry = {"source": "contexts", "entry_id": "1", "entry_type": "x", "error": "oops"}
    letter = EntryDeadLettered(at=at, about=None, worker="committee", **entry)
    health = Health(at=now, problems=(Problem("dead-letters", "", "", ""),), dead_letters=(letter,))
    due = changes(health, still_open := open_alarm("dead-letters"), "here")

    raised = announce(due, health, still_open, Sender("here"), now)

    assert len(raised) == alarms
    for each in raised:  # A replica that saw the same adds nothing.
        assert announce(due, health, each.still_open, Sender("there"), now) == []

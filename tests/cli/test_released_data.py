"""What the release at commit fb55eac stored still opens whole.

The sample is a data folder after three alerts, a Take and one archive segment, with a backup of it
and each signal's `trail --json`. Its server's empty base snapshot and `made-by` are left out, so
that Redis and Valkey can both load it.
"""

import json
import tarfile
from datetime import UTC, date, datetime
from pathlib import Path

import msgspec
import pytest

from services.auditor.worker import audit
from shared.bus import Bus, Transaction
from shared.core.clock import ManualClock
from shared.events.outcomes import SignalGraded
from shared.market import open_market
from tests.auditor.bars import daily, rejected, save
from tests.processes import ROOT, committee_json

SIGNALS = ("one", "two", "three")


@pytest.fixture(autouse=True)
def _unpacked(tmp_path):
    with tarfile.open(ROOT / "tests" / "cases" / "released-desk.tar.gz") as sample:
        sample.extractall(tmp_path, filter="data")


def holds(now, then):
    """Whether everything that was there is still the same. Fields may have been added."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def assert_the_same_trails(**env):
    for name in SIGNALS:
        then = json.loads(Path(f"{name}.json").read_text())
        assert holds(committee_json("trail", name, **env), then), name


def test_its_data_folder_opens_and_holds_all_that_its_backup_does():
    assert_the_same_trails()

    made = committee_json("backup", "released.backup")

    assert (made["events"], made["lacks"]) == (16, [])


def test_its_logs_gain_keys_and_are_not_taken_for_edited_ones():
    committee_json("project")

    assert "rules_id" in Path("data/committee_log.jsonl").read_text()
    assert not list(Path("data").glob("*.bak"))


async def test_its_signals_are_graded_over_ten_sessions_and_its_grades_stay(
    redis_url, namespace, tmp_path
):
    """`past-60` was graded a loss by the release. Today's bars for it say otherwise."""
    env = {"COMMITTEE_DATA_DIR": "new", "REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    committee_json("restore", "released.backup", **env)
    samples = (ROOT / "tests" / "events" / "stored.jsonl").read_text().splitlines()
    old = msgspec.json.decode(next(s for s in samples if "signal.graded" in s), type=SignalGraded)
    rows = [*[(580, 581, 579, 580)] * 9, (580, 584, 579, 583), (583, 600, 583, 600)]
    for ticker in ("SPY", "IWM", "QQQ"):
        save(tmp_path / "bars", ticker, daily(*rows, first=date(2027, 1, 4)))
    save(tmp_path / "bars", "CRUX", daily(*[(53, 53, 50, 50)] * 12, first=date(2026, 2, 17)))
    clock = ManualClock(datetime(2027, 2, 1, tzinfo=UTC))

    async with Bus(redis_url, namespace, clock) as bus:
        await bus.append(rejected(old.signal), old)
        market = open_market(tmp_path / "bars", clock)
        audits = await audit(Transaction(bus), market, [*SIGNALS, old.subject])

    grades = {each.inputs.signal.id: (each.found.r, each.found.days_held) for each in audits}
    assert grades == dict.fromkeys(SIGNALS, (0.5, 10))


def test_its_backup_restores(redis_url, namespace):
    env = {"COMMITTEE_DATA_DIR": "new", "REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}

    restored = committee_json("restore", "released.backup", **env)

    assert (restored["events"], restored["lacks"]) == (16, [])
    assert_the_same_trails(**env)
    logs = list(Path("data").glob("*.jsonl"))
    assert logs
    for log in logs:
        then, now = (each.read_text().splitlines() for each in (log, Path("new", log.name)))
        assert holds(list(map(json.loads, now)), list(map(json.loads, then))), log.name

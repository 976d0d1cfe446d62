"""What the release at commit fb55eac stored still opens whole.

The sample is a data folder after three alerts, a Take and one archive segment, with a backup of it
and each signal's `trail --json`. Its server's empty base snapshot and `made-by` are left out, so
that Redis and Valkey can both load it.
"""

import json
import tarfile
from pathlib import Path

import pytest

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

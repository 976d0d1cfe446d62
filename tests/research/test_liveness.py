from datetime import timedelta

import pytest

from shared.events.health_records import Backlog, HealthData, Heartbeat
from shared.views.worker_health import Limits, worker_health
from tests.builders import NOW


@pytest.mark.parametrize(
    ("worker", "limits"),
    [
        ("research", Limits(extra_stall={"research": 1800})),
        ("earnings", Limits(extra_stall={"earnings": 1800})),
    ],
)
@pytest.mark.parametrize(("minutes", "state"), [(29, "ok"), (31, "stuck")])
def test_a_long_job_within_its_limit_is_not_called_stuck(worker, limits, minutes, state):
    beat = Heartbeat(worker, "vps", NOW, busy_since=NOW - timedelta(minutes=minutes))
    health_data = HealthData(
        beats={worker: beat}, backlogs=[Backlog(worker, "jobs", 1, 60 * minutes)]
    )

    assert worker_health(worker, health_data, limits, NOW).state == state

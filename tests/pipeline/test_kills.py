"""Two replicas of every worker, through a short run of `ops.chaos`."""

import pytest

from ops.chaos.checks import violations
from ops.chaos.plan import Plan
from ops.chaos.run import run

PLAN = Plan(alerts=300, faults=22, seconds=13, seed=20260310)


@pytest.mark.long
@pytest.mark.timeout(400)
async def test_nothing_is_lost_and_nothing_happens_twice(tmp_path):
    print(PLAN)

    seen, done = await run(PLAN, tmp_path)

    assert violations(seen) == {}
    assert len(seen.sent) == PLAN.alerts
    assert len(seen.cards) == PLAN.daily_cap
    assert seen.count("decision.made")
    assert seen.count("quarter.attributed")
    assert seen.count("journal.changed")
    assert all(done[fault] for fault in ("worker kills", "Redis kills", "replies lost"))

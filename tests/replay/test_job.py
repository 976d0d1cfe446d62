"""What-if as a job."""

import pytest

from services.replay.worker import worker
from shared.api.halt_switch import halt
from shared.api.requests import Caller
from shared.events.base import Requester
from shared.events.jobs import JobFinished, JobRequested
from tests.builders import NOW
from tests.replay.test_whatif import A_DAY, GRADES
from tests.support import arrival, drained, stored

LOOSER = {"gates": {"min_score": 50}}


def asked(rules=LOOSER, job_id="job", kind="whatif"):
    return JobRequested(at=NOW, job_id=job_id, kind=kind, arguments={"rules": rules})


@pytest.fixture
def settings(make_settings, tmp_path):
    (tmp_path / "rules.toml").write_text("[gates]\ndaily_cap = 7\n")
    return make_settings(COMMITTEE_RULES=tmp_path / "rules.toml")


@pytest.fixture
def finish(real_bus, settings, start):
    async def finish(*requests):
        await real_bus.append(*A_DAY, *GRADES, *requests)
        await start(real_bus, worker(settings))
        await arrival(real_bus, JobFinished)
        await drained(real_bus)
        return await stored(real_bus, JobFinished)

    return finish


async def test_rules_override_the_current_ones_and_each_flip_is_filed(finish, settings):
    [done] = await finish(asked(job_id="../job"))

    tried, flips, change, reading = done.summary.splitlines()
    assert tried == "[gates] min_score: 60 to 50"
    assert flips == "Flips: 3 of 3 verdicts. Admitted: 2. Rejected: 1. Knock-on: 1."
    assert change.startswith("Change in R: -3.00 from 2 graded")
    assert reading == "That is too few to judge by (2 trades)."
    [report] = (settings.data_dir / "whatif").iterdir()
    assert report == settings.data_dir / done.file
    assert "strong | SPY BEARISH | rejected, knock-on | +2.00" in report.read_text()


async def test_a_job_is_done_once_and_other_kinds_are_skipped(finish):
    finished = await finish(asked(job_id="other", kind="briefing"), asked(), asked())

    assert [done.job_id for done in finished] == ["job"]


async def test_a_job_that_was_queued_before_a_halt_is_not_done(finish, real_bus):
    await halt(real_bus, Caller(Requester(surface="cli", user_id="trader")))

    [done] = await finish(asked())

    assert done.failure == "the rules cannot be tried: the desk is halted"


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"gates": {"min_scor": 50}}, "did you mean [gates] min_score?"),
        ({"min_score": 50}, "did you mean [gates] min_score?"),
        ({"gates": {"min_score": 101}}, "min_score must be a number from 0 to 100"),
        ({"gates": {"day_timezone": "Mars"}}, "is not a zone"),
        ({"gates": 5}, "[gates] must be a table"),
        (None, "must be tables"),
    ],
)
async def test_bad_rules_fail_the_job_by_name(finish, rules, cause):
    [done] = await finish(asked(rules))

    assert cause in done.failure


async def test_the_job_succeeds_when_its_report_cannot_be_saved(finish, settings):
    settings.data_dir.mkdir(exist_ok=True)
    (settings.data_dir / "whatif").touch()

    [done] = await finish(asked())

    assert (done.file, done.result["flips"]) == (None, 3)
    assert "could not be saved" in done.summary

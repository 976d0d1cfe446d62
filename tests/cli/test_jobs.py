"""Asking for a job and waiting for it, as `research` does."""

import asyncio
import signal
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from services.cli import jobs
from services.cli.research import inquiry_of, research
from services.research.materials.manifest import Task
from shared.api import halt_switch
from shared.api.jobs import report_progress, request_job
from shared.api.requests import Caller
from shared.bus import Worker, consume
from shared.bus.consumer import Consumer, hosts_running
from shared.bus.health_data import read_health_data
from shared.core.errors import UserError
from shared.events.base import Requester
from shared.events.jobs import JobFinished, JobProgressed, JobRequested
from shared.events.research import ResearchArguments
from tests.fakes.redis_proxy import LOADING
from tests.support import QUICK, arrival, eventually, in_background, stop, stored

ASKED = {"question": "Why?"}


async def finish(step):
    await report_progress(step, "systems", "done", "two\x1b claims")
    return [JobFinished(at=step.now(), job_id=step.event.job_id, kind="toy", summary="Because")]


async def hang(step):
    await report_progress(step, "systems", "started")
    await asyncio.Event().wait()


async def fail(_):
    raise RuntimeError("out of paper")


def toy(bus, handle, obstacle=None, **config):
    worker = Worker("toy", (JobRequested,), handle)
    one_off = replace(QUICK, is_one_off=True, grace=0.05, **config)
    return jobs.Service("toy", partial(consume, bus, worker), obstacle, one_off)


async def test_with_no_worker_the_command_does_the_job_and_is_not_missed(real_bus, capsys):
    finished = await jobs.run_job(real_bus, toy(real_bus, finish), ASKED)

    health_data, printed = await read_health_data(real_bus), capsys.readouterr()
    assert (finished.summary, health_data.roster, health_data.beats) == ("Because", frozenset(), {})
    assert "systems: done (two\ufffd claims)\n" in printed.err
    assert "no toy worker is running, so this command runs one" in printed.err


async def test_ctrl_c_keeps_the_job_and_asking_again_rejoins_it_until_it_ends(real_bus):
    waiting = asyncio.create_task(jobs.run_job(real_bus, toy(real_bus, hang), ASKED))
    [begun] = await arrival(real_bus, JobProgressed)
    signal.raise_signal(signal.SIGINT)
    with pytest.raises(UserError, match=f"{begun.job_id} is kept"):
        await waiting

    second, third = [await jobs.run_job(real_bus, toy(real_bus, finish), ASKED) for _ in "ab"]

    assert begun.job_id == second.job_id != third.job_id


async def test_the_command_leaves_other_jobs_free_for_a_worker_or_their_own_command(
    real_bus, start
):
    begun = []

    async def note(step):
        begun.append(step.event.arguments["question"])
        return await finish(step)

    for question in "ab":
        await request_job(real_bus, "toy", {"question": question})

    for question in "cb":
        await jobs.run_job(real_bus, toy(real_bus, note), {"question": question})

    assert begun == ["c", "b"]
    await start(real_bus, Worker("toy", (JobRequested,), note))
    await arrival(real_bus, JobFinished, 3)
    assert begun == ["c", "b", "a"]


async def test_another_job_is_handed_back_while_the_command_still_works(real_bus):
    await request_job(real_bus, "toy", {"question": "Who?"})

    async with in_background(jobs.run_job(real_bus, toy(real_bus, hang, lease=600), ASKED)):
        await arrival(real_bus, JobProgressed)

        assert len(await Consumer(real_bus, "toy", ["jobs"], 600).overdue("jobs", 10)) == 1


async def test_a_killed_command_resumes_behind_another_job_and_pays_once(
    real_bus, proxy, proxied_bus
):
    paid = []

    async def cut_off(_):
        return LOADING

    async def pay_then(go_on, step):
        async def pay():
            paid.append(step.event.arguments)

        await step.once("answer", pay, None)
        return await go_on(step)

    await request_job(real_bus, "toy", {"question": "Who?"})
    killed = jobs.run_job(proxied_bus, toy(proxied_bus, partial(pay_then, hang), lease=0.2), ASKED)
    async with in_background(killed):
        [begun] = await arrival(real_bus, JobProgressed)
        proxy.intercept = cut_off  # Like a kill, this hands nothing back.

    finished = await jobs.run_job(
        real_bus, toy(real_bus, partial(pay_then, finish), lease=0.2), ASKED
    )

    assert (finished.job_id, paid) == (begun.job_id, [ASKED])


async def test_two_who_ask_the_same_at_once_share_one_job(real_bus):
    await asyncio.gather(*(request_job(real_bus, "toy", ASKED | {"by": who}) for who in "ab"))

    assert len(await stored(real_bus, JobRequested)) == 1


async def test_a_dead_letter_ends_the_wait_for_that_job_alone(real_bus):
    with pytest.raises(UserError, match=r"out of paper.*dead --retry"):
        await jobs.run_job(real_bus, toy(real_bus, fail), ASKED)

    assert (await jobs.run_job(real_bus, toy(real_bus, finish), ASKED)).summary == "Because"


async def test_a_command_with_no_model_can_only_wait_for_a_running_worker(real_bus, start):
    service = toy(real_bus, fail, obstacle="No model")
    with pytest.raises(UserError, match="No model"):
        await jobs.check_ready(real_bus, service)
    worker = await start(real_bus, Worker("toy", (JobRequested,), finish))
    await eventually(lambda: hosts_running(real_bus, "toy"))

    await jobs.check_ready(real_bus, service)
    assert (await jobs.run_job(real_bus, service, ASKED)).summary == "Because"

    await stop(worker)
    with pytest.raises(UserError, match=r"is kept\. No model"):
        await jobs.run_job(real_bus, service, ASKED)


async def test_a_halted_desk_says_so(real_bus):
    await halt_switch.halt(real_bus, Caller(Requester(surface="cli", user_id="trader")))

    with pytest.raises(UserError, match=r"halted.*committee resume"):
        await jobs.check_ready(real_bus, toy(real_bus, finish))


def test_what_is_typed_replaces_the_tasks_question_and_adds_to_its_constraints():
    task = Task("", "Theirs?", "invest", ("No margin", "Small"))
    typed = ResearchArguments(
        question="Mine?", tickers=["$nvda, amd", "NVDA"], constraints=["Small"]
    )

    inquiry = inquiry_of(typed, task, None)

    assert (inquiry.question, inquiry.objective) == ("Mine?", "invest")
    assert (inquiry.tickers, inquiry.constraints) == (("NVDA", "AMD"), ("Small", "No margin"))


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (ResearchArguments(question=" "), "there is no question"),
        (
            ResearchArguments(question="a" * 2001),
            "the question is over the limit of 2,000 characters",
        ),
        (ResearchArguments(question="?", tickers="ABCDEF"), "more tickers than the limit of 5"),
        (ResearchArguments(question="?", tickers=["../A"]), "not a ticker"),
        (
            ResearchArguments(question="?", non_goals=["a" * 501]),
            "one of the non-goals is over the limit of 500",
        ),
    ],
)
def test_a_bad_inquiry_is_refused_by_name(typed, cause):
    with pytest.raises(UserError, match=cause):
        inquiry_of(typed, Task(), None)


async def test_research_with_no_model_says_how_to_set_one_before_it_reads_anything(
    monkeypatch, redis_url, namespace
):
    monkeypatch.setenv("REDIS_URL", redis_url)
    monkeypatch.setenv("COMMITTEE_NAMESPACE", namespace)

    with pytest.raises(UserError, match="Set COMMITTEE_LLM"):
        await research("Why?", folder=Path("nowhere"))

import asyncio
import time
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest

from services.briefing.overnight import Overnight
from shared.api.health import read_health
from shared.events.control import DeskHalted
from shared.events.jobs import job_trail
from shared.events.model_calls import CallEvent, CallReserved, Spent
from shared.events.notices import NoticeRequested
from shared.llm import client
from shared.llm.client import MAX_JOB_CALLS, Models
from shared.views.model_spending import JobBudget, usage_in
from tests.approvals.cards import TRADER
from tests.builders import NOW
from tests.fakes.models import HANG, NO_CREDIT, Reply, in_turn
from tests.llm.questions import GOOD, PRICED, job_client
from tests.support import eventually, stop, stored

AMPLE = JobBudget(calls=100, usd=100)


@pytest.fixture
async def job_worker(real_bus, settings_for):
    """`ask = await job_worker(budget, rules)`, and then `await ask(job_id)`."""
    async with AsyncExitStack() as stack:
        yield lambda budget=AMPLE, rules="": stack.enter_async_context(
            job_client(real_bus, settings_for(rules=rules), budget)
        )


async def test_each_job_keeps_to_its_own_budget_across_replicas(job_worker, server, real_bus):
    replicas = [await job_worker(JobBudget(calls=3, usd=1)) for _ in range(2)]

    answers = await asyncio.gather(*(ask(job) for ask in replicas * 3 for job in ("one", "two")))

    jobs = sorted(call.job_id for call in await stored(real_bus, CallReserved))
    assert (jobs, len(server.requests)) == (["one"] * 3 + ["two"] * 3, 6)
    assert {(answer.refused_by, answer.failure) for answer in answers} == {
        (None, None),
        ("max_calls", "the cap of 3 calls for one run is reached (raise [research] max_calls)"),
    }
    assert await stored(real_bus, NoticeRequested) == []


async def test_a_job_budget_holds_for_the_costliest_replies_and_does_not_reset_at_midnight(
    job_worker, server, real_bus, clock
):
    server.script = in_turn(Reply(GOOD, tokens=(1000, 4500)))  # $0.047 each.
    ask = await job_worker(JobBudget(calls=99, usd=0.1), PRICED)

    await asyncio.gather(*(ask() for _ in range(4)))
    clock.advance(days=1)

    assert (await ask()).refused_by == "max_usd"
    assert len(server.requests) == 2
    assert max(call.job_spent.usd for call in await stored(real_bus, CallEvent)) <= 0.1


async def test_a_burst_waits_for_its_worst_cases_to_settle(job_worker):
    ask = await job_worker(JobBudget(calls=99, usd=0.13), PRICED)  # Room for two worst cases.

    assert [each.failure for each in await asyncio.gather(ask(), ask(), ask())] == [None] * 3


async def test_jobs_and_cards_spend_nothing_of_each_others(job_worker, replica, real_bus):
    rules = "[llm]\ndaily_calls = 1\njobs_daily_calls = 2"
    for_job, for_card = await job_worker(rules=rules), await replica(rules=rules)

    answers = [await each for each in (for_job("a"), for_card(), for_card(), *map(for_job, "bcd"))]

    refusals = [None, None, "daily_calls", None, "jobs_daily_calls", "jobs_daily_calls"]
    assert [answer.refused_by for answer in answers] == refusals
    assert len({call.call_id for call in await stored(real_bus, CallReserved)}) == 3
    of_cards, of_jobs = await stored(real_bus, NoticeRequested)
    assert "falls back to the rules" in of_cards.text
    assert "raise [llm] jobs_daily_calls" in of_jobs.text
    assert "seat" not in of_jobs.text


async def test_the_days_dollars_for_jobs_are_capped_too(job_worker, server):
    ask = await job_worker(rules=f"[llm]\njobs_daily_usd = 0.01\n{PRICED}")

    assert ((await ask()).refused_by, server.requests) == ("jobs_daily_usd", [])


async def test_a_pause_and_a_halt_stop_a_jobs_calls(job_worker, server, real_bus):
    server.script = in_turn(NO_CREDIT)
    ask = await job_worker()

    failed, paused = await ask(), await ask()
    await real_bus.append(DeskHalted(at=NOW, by=TRADER))

    assert [each.refused_by for each in (failed, paused, await ask())] == [None, "pause", "halt"]
    [notice] = await stored(real_bus, NoticeRequested)
    assert "Jobs get no model answers" in notice.text


async def test_a_call_waits_its_turn_with_its_time_unspent(job_worker, server, monkeypatch):
    server.script = in_turn(*[HANG] * MAX_JOB_CALLS, GOOD)
    ask = await job_worker()
    calls = asyncio.gather(*(ask(seconds=60) for _ in range(MAX_JOB_CALLS + 1)))
    await eventually(lambda: len(server.requests) >= MAX_JOB_CALLS)

    an_hour_on = SimpleNamespace(monotonic=lambda: time.monotonic() + 3600)
    monkeypatch.setattr(client, "time", an_hour_on)
    asked_by_then = len(server.requests)
    server.released.set()

    assert sum(answer.reply is not None for answer in await calls) == 1
    assert asked_by_then == MAX_JOB_CALLS


async def test_a_jobs_usage_counts_a_call_that_was_lost(job_worker, server, real_bus):
    server.script = in_turn(HANG, GOOD)
    ask = await job_worker(rules=PRICED)
    doomed = asyncio.create_task(ask())
    await eventually(lambda: server.requests)
    await stop(doomed)
    await ask()

    usage = usage_in(await real_bus.trail(job_trail("one")))

    lost, _ = await stored(real_bus, CallReserved)
    assert (usage.calls, usage.input_tokens) == (2, 1000)
    assert usage.usd == pytest.approx(lost.counted_usd + 0.003)


async def test_status_and_the_briefing_show_jobs_apart(job_worker, replica, settings_for, real_bus):
    for_job, for_card = await job_worker(rules=PRICED), await replica(rules=PRICED)
    await asyncio.gather(for_job(), for_job(), for_card())
    settings, night = settings_for(), Overnight(NOW.tzinfo)

    health = await read_health(real_bus, settings)
    for event in await stored(real_bus):
        night.add(event)

    assert health.spent == Spent(calls=1, usd=0.003, prices=("own",))
    assert health.jobs_spent == Spent(calls=2, usd=0.006, prices=("own",))
    assert "openai:small, for jobs: 2 calls, $0.0060" in night.spending(settings.rules.llm).lines


async def test_a_model_for_jobs_is_none_for_cards_and_doctor_checks_it(
    doctor, make_settings, capsys
):
    for_jobs = make_settings(COMMITTEE_LLM_RESEARCH="openai:large")
    for_cards = make_settings(COMMITTEE_LLM_TORO="openai:small")

    async with Models(for_jobs) as cards, Models(for_cards, AMPLE) as jobs:
        assert for_jobs.card_llm is cards.model_for("RESEARCH") is jobs.model_for("TORO") is None
    assert "has no key" not in str(capsys.readouterr())  # Neither set up the other's provider.
    async with Models(for_cards):
        assert "has no key" in str(capsys.readouterr())
    found = await doctor(
        COMMITTEE_LLM_EARNINGS="anthropic:large", COMMITTEE_LLM_RESEARCH="anthropic:large"
    )
    assert "anthropic:large has no key" in found["model"].text

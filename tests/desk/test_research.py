import asyncio
import re

import pytest

from shared.api import halt_switch
from shared.api.requests import Caller
from shared.bus.health_data import run_heartbeat
from shared.events.base import Requester
from shared.events.jobs import JobRequested
from tests.desk.visits import MARKUP
from tests.research.reports import a_finding, a_report, failed, finished, progressed, requested
from tests.support import stored


async def test_a_double_click_on_deep_dive_leads_to_one_run(real_bus, post, shows):
    await shows("/", 'action="/signals/sig_SPY/research"')

    pages = await asyncio.gather(*(post("/signals/sig_SPY/research") for _ in range(2)))

    [job] = await stored(real_bus, JobRequested)
    assert {page.url.path for page in pages} == {f"/research/{job.job_id}"}
    assert "Is a short position in SPY worth taking now?" in await pages[0].text()


async def test_a_failed_question_is_tried_again_once(real_bus, post, shows):
    await real_bus.append(requested("old", "First?"), failed("The model is down", "old"))
    await shows("/research/old", 'action="/research/old/retry"')

    for _ in range(2):
        await post("/research/old/retry")

    assert [job.arguments["question"] for job in await stored(real_bus, JobRequested)] == [
        "First?"
    ] * 2


async def test_a_form_sent_twice_is_one_run_and_a_fresh_form_is_another(real_bus, post):
    for nonce in "aab":
        await post("/research", question=" Hire\r\nor not? ", objective="decide", nonce=nonce)

    asked = [job.arguments for job in await stored(real_bus, JobRequested)]
    assert [(each["question"], each["objective"]) for each in asked] == [
        ("Hire or not?", "decide")
    ] * 2


async def test_a_refusal_names_its_cause_keeps_the_question_and_starts_nothing(real_bus, post):
    async def refusal(path="/research", **fields):
        answer = await post(path, **fields)
        return answer.status, await answer.text()

    assert (await refusal("/signals/sig_SPY/research", form_key="wrong"))[0] == 403
    assert "type a question" in (await refusal(question=" "))[1]
    assert "up to 2000 characters" in (await refusal(question="x" * 2001))[1]
    assert "must be one of invest" in (await refusal(question="Why?", objective="win"))[1]
    await halt_switch.halt(real_bus, Caller(Requester(surface="cli", user_id="nick")))
    assert "no research can start" in (await refusal("/signals/sig_SPY/research"))[1]
    status, page = await refusal(question="Why now?")
    assert (status, "is halted" in page, ">Why now?</textarea>" in page) == (422, True, True)
    assert await stored(real_bus, JobRequested) == []


async def test_runs_are_listed_newest_first_with_progress_and_failures(real_bus, shows):
    await real_bus.append(
        requested("old", "First?"),
        failed("The model is down", "old"),
        requested(question="Second?"),
        progressed("systems", "started"),
        progressed("inversion", "started"),
        progressed("systems", "done"),
    )

    page = await shows("/research", "✓ systems")

    assert page.index("Second?") < page.index("First?") < page.index("The model is down")
    assert re.search('running">inversion', page)
    await shows("/research/old", "This run failed")
    await real_bus.append(finished())
    assert "✓ systems" not in await shows("/research", "3 of 4 findings verified")


async def test_a_report_is_shown_from_its_event_and_its_text_stays_text(real_bus, shows):
    report = a_report(key_findings=(a_finding(MARKUP, source=MARKUP, basis=MARKUP),))
    await real_bus.append(requested(question=MARKUP), finished(report))

    page = await shows("/research/research_1", "Summary of Key Findings")

    assert MARKUP not in page + await shows("/research", "&lt;script&gt;")
    assert page.index("Withdrawn Claims") < page.index("Gross margin is 91%")
    assert "Open Conflict" in page
    await shows("/research/nothing", "No research run has that id")


async def test_a_missing_model_and_a_missing_worker_are_both_reported(shows):
    page = await shows("/research", "No model is set for research.")

    assert "COMMITTEE_LLM" not in page
    assert "No research worker is running" in page


@pytest.mark.parametrize("variables", [{"COMMITTEE_LLM_RESEARCH": "openai:small"}])
async def test_with_a_model_and_a_worker_there_is_no_warning(real_bus, start, shows):
    await start(run_heartbeat(real_bus, "research"))

    await shows("/research", '<div id="obstacles" role="status"></div>')

import asyncio

import msgspec
import pytest

from shared.api.requests import Caller
from shared.api.research import start_deep_dive
from shared.core.errors import UserError
from shared.events.base import Requester
from shared.events.bus_events import EntryDeadLettered
from shared.events.jobs import JobRequested, job_trail
from shared.events.research import ResearchArguments
from tests.approvals.cards import objection, played, revised
from tests.builders import NOW, received, recommended
from tests.research.reports import failed
from tests.support import stored

NICK = Requester(surface="discord", user_id="1", name="nick")


async def test_a_card_asks_about_its_ticker_and_side_and_each_revision_is_another_job(bus):
    await bus.append(recommended())
    await start_deep_dive(bus, Caller(NICK), "sig_SPY")
    await bus.append(*played(recommended(), objection())[1:], revised())
    await start_deep_dive(bus, Caller(NICK), "sig_SPY")

    job, second = await stored(bus, JobRequested)

    assert msgspec.convert(job.arguments, ResearchArguments) == ResearchArguments(
        question="Is a short position in SPY worth taking now?",
        objective="invest",
        tickers=("SPY",),
        signal_id="sig_SPY",
        by=NICK,
    )
    assert second.job_id != job.job_id


async def test_racing_clicks_start_one_run_and_one_more_after_it_fails(bus):
    async def clicks():
        started = await asyncio.gather(
            *(start_deep_dive(bus, Caller(NICK), "sig_SPY") for _ in range(4))
        )
        [job_id] = {each.job_id for each in started}
        return job_id

    await bus.append(recommended())

    first = await clicks()
    await bus.append(failed("The model is unreachable", first))
    second = await clicks()

    assert [job.job_id for job in await stored(bus, JobRequested)] == [first, second]


async def test_a_run_that_ended_in_a_dead_letter_can_be_started_again(bus):
    await bus.append(recommended())
    first = await start_deep_dive(bus, Caller(NICK), "sig_SPY")
    entry = {"source": "jobs", "entry_id": "1-0", "entry_type": "job.requested.v1"}
    about = job_trail(first.job_id)
    await bus.append(EntryDeadLettered(at=NOW, about=about, worker="research", error="x", **entry))

    assert (await start_deep_dive(bus, Caller(NICK), "sig_SPY")).job_id != first.job_id


async def test_an_alert_with_no_card_has_no_deep_dive(bus):
    await bus.append(received())

    with pytest.raises(UserError, match="sig_SPY has no card"):
        await start_deep_dive(bus, Caller(NICK), "sig_SPY")

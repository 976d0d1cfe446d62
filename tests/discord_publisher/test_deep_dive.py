import asyncio

from services.cli.wiring import Wiring
from shared.api import halt_switch
from shared.api.requests import Caller
from shared.api.research import start_deep_dive
from shared.events.base import Requester
from shared.events.jobs import JobRequested
from tests.fakes.discord import OWNER_ID, STRANGER_ID
from tests.research.reports import finished
from tests.support import eventually, stored

AT_THE_DESK = Requester(surface="desk", user_id="trader")


async def test_two_clicks_two_replicas_and_the_desk_pay_for_one_run(
    real_bus, discord, publish, card_of
):
    card = await card_of()
    await publish(real_bus)
    await discord.connected(2)

    answers = await asyncio.gather(discord.click(card, "dive"), discord.click(card, "dive"))
    await start_deep_dive(real_bus, Caller(AT_THE_DESK), "sig_SPY")

    [job] = await stored(real_bus, JobRequested)
    assert job.arguments["by"]["user_id"] == str(OWNER_ID)
    assert all("will be posted here" in each and "No research worker" in each for each in answers)
    assert all(each.is_private for each in discord.interactions.values())

    await real_bus.append(finished(job_id=job.job_id))
    assert "3 of 4 findings verified" in await discord.click(card, "dive")
    assert await discord.click(card, "pass") == "Passed: SPY BEARISH."
    assert await stored(real_bus, JobRequested) == [job]


async def test_a_stranger_and_a_halt_are_refused(real_bus, discord, card_of):
    card = await card_of()

    assert "not one of the users" in await discord.click(card, "dive", user_id=STRANGER_ID)
    await halt_switch.halt(real_bus, Caller(AT_THE_DESK))
    assert "the desk is halted" in await discord.click(card, "dive")

    assert await stored(real_bus, JobRequested) == []


async def test_how_the_run_ended_arrives_as_a_notice(
    real_bus, discord, card_of, start, make_settings
):
    card = await card_of()
    await start(Wiring(real_bus, make_settings()).run("research"))

    await discord.click(card, "dive")

    await eventually(lambda: "No model is set for research" in str(discord.messages))

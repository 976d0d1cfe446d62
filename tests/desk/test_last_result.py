"""The note about the last click goes when it stops being true."""

import pytest

from tests.desk.visits import text_of


@pytest.fixture(autouse=True)
async def approvals(wiring, start):
    await start(wiring.run("approvals"))


async def test_a_refusal_in_a_halt_goes_with_the_halt(visitor, post):
    await post("/halt")
    refused = await post("/signals/sig_SPY/decision", decision="take", back="/")
    assert "Not taken: the desk is halted" in await refused.text()

    await post("/resume")

    assert "Not taken" not in await text_of(visitor, refused.url.path_qs)


async def test_the_promise_of_a_reminder_goes_with_the_card(visitor, post):
    watching = await post("/signals/sig_SPY/decision", decision="watch", back="/")
    assert "You will be reminded" in await watching.text()

    await post("/signals/sig_SPY/decision", decision="pass")

    assert "You will be reminded" not in await text_of(visitor, watching.url.path_qs)

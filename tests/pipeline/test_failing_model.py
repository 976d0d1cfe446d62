"""A provider that always fails, under a flood of alerts."""

import asyncio

import pytest

from shared.events.notices import NoticeRequested
from shared.events.posts import CardPosted
from shared.events.recommendations import RecommendationMade
from tests.fakes.models import Fault, fake_models
from tests.processes import log_lines, post
from tests.support import arrival, drained, eventually, stored

ALERTS, CALLS = 200, 50


@pytest.mark.long
@pytest.mark.timeout(300)
async def test_calls_stay_within_the_cap_and_every_signal_gets_one_card(
    real_bus, open_desk, discord, tmp_path
):
    (data := tmp_path / "data").mkdir()
    (data / "rules.toml").write_text(f"[gates]\ndaily_cap = 500\n[llm]\ndaily_calls = {CALLS}")
    alerts = [
        {"id": f"sig_{n}", "ticker": f"T{n}", "direction": "LONG", "score": 75, "price": 50}
        for n in range(ALERTS)
    ]

    async with fake_models(lambda _: Fault(500)) as server:
        url = await open_desk(real_bus, COMMITTEE_LLM="openai:small", **server.env)
        await asyncio.gather(*(post(url, alert) for alert in alerts))
        await eventually(lambda: len(discord.posts) >= ALERTS, 240)  # Far cheaper to look at.
        await drained(real_bus, seconds=60)
        await arrival(real_bus, CardPosted, ALERTS)

    made = await stored(real_bus, RecommendationMade)
    assert sorted(each.subject for each in made) == sorted(alert["id"] for alert in alerts)
    assert all(len([c for c in each.seat_results if c.failure]) == 4 for each in made)
    assert len(server.requests) == sum(each.usage.calls for each in made) == CALLS
    assert len((data / "agent_calls.jsonl").read_text().splitlines()) == CALLS
    assert len(log_lines(data, "committee")) == ALERTS
    assert len(discord.cards()) == ALERTS
    assert len(await stored(real_bus, NoticeRequested)) == 1

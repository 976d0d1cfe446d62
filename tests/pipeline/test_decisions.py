"""The trader's side, through real processes, real discord.py and the loopback Discord."""

import asyncio
import json
from collections import Counter
from contextlib import ExitStack
from datetime import timedelta

import pytest

from services.cli.wiring import Wiring
from shared.bus import Bus
from shared.bus.server.embedded import EmbeddedServer
from shared.core.clock import wall_clock
from shared.events.decisions import DecisionAnswered, DecisionMade
from shared.events.posts import PromptPosted
from shared.events.requests import DecisionRequested
from shared.events.whales import WhaleExpired
from tests.desk.pictures import SCREENSHOT
from tests.fakes.signal_feed import signal_feed
from tests.processes import Running, committee, log_lines, post
from tests.support import arrival, drained, eventually, in_background, stored


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
async def server(data):
    async with EmbeddedServer(data) as server, Bus(server.url) as bus:
        yield bus


def scanner(signal_id, ticker="TEST", **fields):
    idea = {"ticker": ticker, "direction": "BULLISH", "score": 75, "alert_type": "cta_scanner"}
    return {"id": signal_id, **idea, **fields}


def whale(signal_id, ticker):
    return {"id": signal_id, "ticker": ticker, "direction": "BEARISH", "alert_type": "whale_hunter"}


def send(*alerts):
    return asyncio.to_thread(committee, "send", "-", stdin="\n".join(map(json.dumps, alerts)))


@pytest.mark.usefixtures("at_midday")
async def test_the_smoke_test_with_a_restart_between_post_and_click(discord, data, server):
    def verdicts():
        lines = log_lines(data, "gatekeeper")
        return [(line["signal_id"], line["reject_reason"]) for line in lines]

    async with signal_feed() as feed:
        polling = {"RAILWAY_API_URL": feed.url, "COMMITTEE_POLL_HOURS": "always"}
        env = discord.env | polling | {"COMMITTEE_POLL_SECONDS": "0.2", "COMMITTEE_LISTEN": "0"}
        with Running("up", **env) as up:
            feed.rows.append(scanner("sig_1"))
            [card] = await eventually(discord.cards, 60)
            await eventually(lambda: log_lines(data, "committee"))
            assert verdicts() == [("sig_1", None)]
            assert [len(row["components"]) for row in card["components"]] == [4, 2]

            feed.rows.append(scanner("sig_2"))
            duplicate = ("sig_2", "Duplicate TEST_BULLISH already processed today")
            await eventually(lambda: duplicate in verdicts())

            feed.rows.append(whale("sig_3", "XLF"))
            [prompt] = await eventually(discord.prompts)
            await drained(server)
            assert discord.cards() == [card]

            await up.says("listening to Discord")
            up.kill_and_restart()
            await eventually(lambda: up.output.count("listening to Discord") == 2, 60)

            assert "Taken: TEST BULLISH" in await discord.click(card, "take")
            await eventually(lambda: "TAKEN" in card["content"])
            await discord.reply(prompt, "skip")
            await eventually(lambda: ("sig_3", "whale_expired") in verdicts())
            await eventually(lambda: log_lines(data, "committee")[0]["nick_decision"] == "TAKE")
            assert committee("approved", "sig_1").returncode == 0
            assert "Traceback" not in up.output


async def test_replies_made_while_the_bot_was_down_count_if_they_were_in_time(
    discord, data, server, clock, make_settings
):
    clock.now, discord.clock = wall_clock() - timedelta(hours=1), clock
    env = discord.env | {"COMMITTEE_LISTEN": "0"}
    async with EmbeddedServer(data) as same, Bus(same.url, clock=clock) as an_hour_ago:
        wiring = Wiring(an_hour_ago, make_settings(**env))
        async with in_background(wiring.run_all()):
            await wiring.webhook_at
            for alert in (whale("early", "XLF"), whale("late", "KRE")):
                await post(wiring.webhook_url(), alert)
            await arrival(server, PromptPosted, 2)

    clock.advance(minutes=29)
    await discord.reply(discord.prompts("early")[0], "Sweeps, 2M", SCREENSHOT)
    clock.advance(minutes=2)
    too_late = await discord.reply(discord.prompts("late")[0], image=SCREENSHOT)

    discord.clock = wall_clock
    with Running("up", **env):
        [card] = await eventually(discord.cards, 60)
        await eventually(lambda: SCREENSHOT in discord.images(card))
        [answer] = await eventually(lambda: discord.replies_to(too_late))
        await arrival(server, WhaleExpired)
        await discord.connected()
        full = await discord.full_card(card)
        await drained(server)

    assert discord.cards("whale_early") == [card]
    assert "Sweeps, 2M" in json.dumps(full["embeds"])
    assert "Too late" in json.dumps(answer)
    lines = log_lines(data, "gatekeeper")
    assert [line["signal_id"] for line in lines if line["reject_reason"] == "whale_expired"] == [
        "late"
    ]


async def test_racing_clicks_received_by_two_replicas_give_one_outcome(discord, data, server):
    ids = [f"sig_{n}" for n in range(6)]
    with ExitStack() as stack:
        for _ in range(2):
            up = stack.enter_context(Running("up", **discord.env, COMMITTEE_LISTEN="0"))
            await up.says("listening to Discord")
        await send(*(scanner(each, each.upper()) for each in ids))
        await eventually(lambda: len(discord.cards()) == len(ids))

        for each in ids:
            [card] = discord.cards(each)
            replies = await asyncio.gather(discord.click(card, "take"), discord.click(card, "pass"))
            assert sum(text.startswith("Already") for text in replies) == 1, replies
        await drained(server)

    made = await stored(server, DecisionMade)
    assert Counter(event.subject for event in made) == Counter(ids)
    assert len(await stored(server, DecisionRequested)) == 2 * len(ids)
    assert len(await stored(server, DecisionAnswered)) == len(log_lines(data, "decision"))
    for event in made:
        word = {"TAKE": "TAKEN", "PASS": "PASSED"}[event.request.decision]
        assert word in discord.cards(event.subject)[0]["content"]

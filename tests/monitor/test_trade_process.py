"""A trade from its Take to its stop, with real workers, commands and a kill."""

import asyncio
from datetime import timedelta

import pytest
from msgspec.structs import replace

from shared.bus import Bus
from shared.core.clock import wall_clock
from shared.events.decisions import DecisionMade
from shared.events.notices import ExitMatched
from shared.events.posts import CardPosted, NoticePosted
from tests.builders import a_signal, recommended
from tests.context.cards import click
from tests.fakes.discord import FakeDiscord
from tests.processes import Running, committee
from tests.support import arrival


@pytest.mark.long
async def test_from_a_take_through_a_partial_exit_to_the_stop(redis_url, namespace, tmp_path):
    taken_at = wall_clock().replace(second=0, microsecond=0) - timedelta(minutes=10)
    signal = a_signal("BTCUSD", "BULLISH", asset="crypto", fired_at=taken_at)  # Always open.
    plan = replace(recommended().plan, stop=97, targets=(106,))
    card = recommended(signal, at=taken_at, plan=plan)
    (folder := tmp_path / "market").mkdir()
    rows = ["Time,Open,High,Low,Close"]

    def trade_at(*prices):
        """A minute bar for each price, from two minutes before the Take."""
        for price in prices:
            at = taken_at + timedelta(minutes=len(rows) - 3)
            rows.append(f"{at.isoformat()},{price},{price},{price},{price}")
        (tmp_path / "new").write_text("\n".join(rows) + "\n")
        (tmp_path / "new").replace(folder / "BTCUSD.csv")

    async def run(*words, stdin=None):
        done = await asyncio.to_thread(committee, *words, stdin=stdin, **env)
        assert done.returncode == 0, done.stderr

    async def fill(side, quantity, price, minute):
        at = (taken_at + timedelta(minutes=minute)).isoformat()
        await run(side, "BTCUSD", quantity, "--price", price, "--at", at)

    trade_at(96, 100, 100)  # It was through the stop before the Take.
    async with FakeDiscord() as discord, Bus(redis_url, namespace) as bus:
        env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
        env |= {"COMMITTEE_MARKET_DATA": str(folder), "COMMITTEE_POLL_SECONDS": "0.1"}
        with (
            Running("run", "approvals", **env),
            Running("run", "discord-publisher", **env | discord.env),
            Running("run", "monitor", **env) as monitor,
        ):
            await bus.append(card)
            [posted] = await arrival(bus, CardPosted)
            await bus.append(click(card, "TAKE", taken_at))
            await arrival(bus, DecisionMade)
            await fill("buy", 2, 100, minute=0)
            trade_at(103, 106)
            await arrival(bus, NoticePosted)
            await run("send", "-", stdin='{"ticker": "BTCUSD", "action": "TP1 hit"}')
            await arrival(bus, ExitMatched)
            await fill("sell", 1, 106, minute=3)

            monitor.process.kill()
            monitor.process.wait()
            trade_at(101, 96.5, 98)  # Through the stop and back, while nothing looks.
            monitor.start()
            with Running("run", "monitor", **env):
                await arrival(bus, NoticePosted, 3)
                await asyncio.sleep(0.5)  # Time for either replica to repeat one.

    embeds = [each for each in discord.messages if each["id"] != posted.post.message_id]
    assert [each["embeds"][0]["title"] for each in embeds] == [
        "BTCUSD BULLISH reached its target",
        "BTCUSD BULLISH has an exit alert",
        "BTCUSD BULLISH reached its stop",
    ]
    assert {each["message_reference"]["message_id"] for each in embeds} == {posted.post.message_id}
    assert "+$4.00" in embeds[-1]["embeds"][0]["description"]

"""`committee up` as a real process on the embedded server."""

import asyncio
import json
import re
import signal
import socket
from pathlib import Path

import pytest

from shared.bus import Bus
from shared.core.clock import wall_clock
from shared.core.errors import Outage
from tests.fakes.discord import FakeDiscord
from tests.processes import NO_FORK, Running, committee, log_lines, post
from tests.support import eventually

ANY_PORT = {"COMMITTEE_LISTEN": "127.0.0.1:0"}


async def server_is_running(data):
    async with Bus(f"unix://{data}/server/redis.sock") as bus:
        try:
            await bus.check_writable()
        except Outage:
            return False
    return True


async def test_what_up_prints_turns_a_tradingview_alert_into_a_card(tmp_path):
    data = tmp_path / "data"
    with Running("up", **ANY_PORT, **NO_FORK) as up:
        await up.says("curl ")
        url = re.search(r"Webhook +(\S+)", up.output)[1]
        template = re.search(r"^ +(\{.*\{\{ticker\}\}.*)$", up.output, re.MULTILINE)[1]
        filled = {"ticker": "AMD", "exchange": "NASDAQ", "close": "164.28", "interval": "60"}
        filled["timenow"] = f"{wall_clock():%Y-%m-%dT%H:%M:%SZ}"
        body = re.sub(r"\{\{(\w+)\}\}", lambda name: filled[name[1]], template)

        status, reply = await post(url, body.encode())
        await up.says(f"Signal ID: {reply['signal_id']}")
        await post(url, {"ticker": "SPY", "direction": "SHORT", "score": 45})
        await up.says("Rejected: Score 45 below threshold 60")
        sample = re.search(r"curl '\S+' -d '(.*)'", up.output)[1]
        await post(url, sample.encode())
        await up.says("SPY — BULLISH")
        await post(url, {"ticker": "SPY", "direction": "LONG"})  # No duplicate of the sample.
        await eventually(lambda: len(log_lines(data, "committee")) == 3)
        trail = await asyncio.to_thread(committee, "trail", reply["signal_id"])

        assert await up.stop(signal.SIGINT) == 0
        assert "Traceback" not in up.output

    assert status == 202
    assert [line["passed"] for line in log_lines(data, "gatekeeper")] == [True, False, True, True]
    assert "carded" in trail.stdout
    assert not await server_is_running(data)


async def test_a_rejected_idea_is_reviewed_taken_and_handed_on(tmp_path):
    def run(*words):
        return asyncio.to_thread(committee, *words)

    with Running("up", **ANY_PORT) as up:
        await up.says("curl ")
        alert = {"ticker": "SPY", "direction": "LONG", "score": 45, "price": 100, "stop": 98}
        await post(re.search(r"Webhook +(\S+)", up.output)[1], alert)
        await up.says("Rejected")

        signal_id = json.loads((await run("review", "spy", "long", "--json")).stdout)["signal_id"]
        await up.says(f"Signal ID: {signal_id}")
        too_soon, twice = await run("approved", signal_id), await run("review", "SPY", "long")
        taken = await run("decide", signal_id, "take", "--reason", "My own read")
        again, handed_on = await run("decide", signal_id, "pass"), await run("approved", signal_id)
        await eventually(lambda: len(log_lines(tmp_path / "data", "decision")) == 2)
        await up.says("Taken: SPY BULLISH")

    assert [done.returncode for done in (too_soon, taken, again, handed_on)] == [1, 0, 1, 0]
    assert "The price is unchecked: market data is off" in taken.stdout
    assert "Already taken by" in again.stderr
    assert (twice.returncode, f"already under review as {signal_id}" in twice.stderr) == (1, True)
    assert json.loads(handed_on.stdout)["sl_offset_pct"] == -0.02
    [card] = log_lines(tmp_path / "data", "committee")
    assert (card["override"], card["nick_decision"]) == (True, "TAKE")
    assert log_lines(tmp_path / "data", "decision")[0]["reason"] == "My own read"


async def test_alerts_sent_while_nothing_was_up_are_processed_when_it_is():
    sent = committee("send", "-", stdin='{"id": "early", "ticker": "SPY", "direction": "LONG"}')

    with Running("up", **ANY_PORT) as up:
        await up.says("Signal ID: early")

    assert sent.stdout == "early is stored\n"


async def test_a_secret_that_the_user_chose_reaches_no_output_and_no_file(tmp_path):
    with Running("up", **ANY_PORT, WEBHOOK_SECRET="hunter2hunter2") as up:
        await up.says("curl ")
        url = re.search(r"Webhook +(\S+)\?secret=<WEBHOOK_SECRET>", up.output)[1]
        await post(url, {"ticker": "SPY", "direction": "LONG", "secret": "hunter2hunter2"})
        await post(url + "?secret=hunter2hunter2", b"hunter2hunter2 is no alert")
        await up.says("Refused")
        await up.says("Signal ID")
        await up.stop()

        files = [path.read_bytes() for path in (tmp_path / "data").rglob("*") if path.is_file()]
        assert b"is no alert" in b"".join(files)
        assert b"hunter2" not in b"".join(files) + up.output.encode()


async def test_a_port_in_use_is_named_and_leaves_no_server_behind(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        done = committee("up", COMMITTEE_LISTEN=address, COMMITTEE_DESK_LISTEN=address)

    assert done.returncode == 1
    assert "unless Committee is up already, set COMMITTEE_LISTEN" in done.stderr
    assert "free port" not in done.stderr
    assert not await server_is_running(tmp_path / "data")


async def test_a_desk_port_in_use_does_not_stop_the_alerts():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with Running("up", **ANY_PORT, COMMITTEE_DESK_LISTEN=address) as up:
            await up.says("curl ")

            assert "the desk takes a free port" in up.output
            assert address not in re.search(r"Desk +(\S+/login\?token=\w+)", up.output)[1]


async def test_with_redis_down_up_waits_and_the_webhook_says_so(tmp_path):
    with Running("up", **ANY_PORT, REDIS_URL=f"unix://{tmp_path}/none.sock") as up:
        await up.says("curl ")
        url = re.search(r"Webhook +(\S+)", up.output)[1]

        status, _ = await post(url, {"ticker": "SPY", "direction": "LONG"})

        assert (status, await up.stop()) == (503, 0)
        assert "Redis is unreachable" in up.output


@pytest.mark.long
@pytest.mark.timeout(300)
async def test_the_demo_shows_a_made_up_day_and_touches_nothing_real(tmp_path, redis_url):
    async with FakeDiscord() as discord, Bus(redis_url, "demo-bystander") as real:
        mine = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": "demo-bystander"}
        with Running("up", "--demo", **discord.env | mine) as demo:
            await demo.says("That was the made-up day", seconds=240)
            folder = Path(re.search(r"Logs +(\S+)", demo.output)[1])

            def today(log):
                lines = log_lines(folder, log)
                return [line for line in lines if not line["signal_id"].startswith("past-")]

            await eventually(lambda: len(today("gatekeeper")) == 12)
            actions = {line["action"] for line in today("committee")}
            decisions = [line["decision"] for line in today("decision")]
            gates = {line["filter_reached"] for line in today("gatekeeper")}
            results = [line["result"] for line in log_lines(folder, "outcome")]
            scores = await asyncio.to_thread(committee, "scorecard", COMMITTEE_DATA_DIR=str(folder))
            assert await demo.stop() == 0
            output = demo.output

        assert (discord.requests, await real.connection.call("KEYS", "demo-bystander:*")) == (
            [],
            [],
        )

    assert actions == {"TAKE", "PASS", "WATCHING"}
    assert decisions == ["TAKE", "WATCHING", "PASS"]
    assert gates >= {"all_passed", "score", "duplicate", "defcon", "bias_alignment"}
    ages = output.count("old (made-up data)")  # Of each card's price, and of its option quotes.
    assert ages == 2 * output.count("| Recommendation:") > 6
    assert "Rejected: DEFCON RED: BULLISH signals blocked" in output
    assert len(results) > 80
    assert {"WIN", "LOSS", "EXPIRED"} <= set(results)
    assert "ACME" in output.partition("reached its stop")[0].splitlines()[-1]
    assert "closed trades" in scores.stdout
    assert "For the record" in " ".join(output.replace("│", " ").split())
    assert "past-" not in output
    assert "committee decide" not in output, "it could not reach the demo"
    assert not (tmp_path / "data").exists()
    assert not folder.exists()


async def test_tail_follows_events_as_json(redis_url, namespace):
    env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    with Running("tail", "--json", **env) as tail:

        async def pin_is_printed():
            await asyncio.to_thread(committee, "regime", "--defcon", "RED", **env)
            return "regime.pinned.v1" in tail.output

        await eventually(pin_is_printed)

        assert await tail.stop(signal.SIGINT) == 0
        assert all(json.loads(line)["subject"][0] == "@" for line in tail.output.splitlines())

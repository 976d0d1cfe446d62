"""How the commands report lost history."""

import asyncio
import json
import re

import aiohttp

from services.cli.wiring import open_bus
from shared.api import halt_switch
from shared.api.requests import Caller
from shared.bus import Bus
from shared.bus.recovery.loss_records import open_losses
from tests.approvals.cards import TRADER
from tests.processes import Running, committee, log_lines, post
from tests.support import eventually, temporary_server

TOKEN = "a-desk-token-of-some-length"


async def test_cards_go_on_and_the_alarm_stays_until_it_is_acknowledged(tmp_path, monkeypatch):
    def run(*words):
        return asyncio.to_thread(committee, *words)

    async def history_checks():
        checks = json.loads((await run("doctor", "--json")).stdout)["checks"]
        return [each["status"] for each in checks if each["check"] == "history"]

    async def card_for(ticker):
        alert = {"id": ticker, "ticker": ticker, "direction": "LONG", "price": 100, "stop": 98}
        await post(re.search(r"Webhook +(\S+)", up.output)[1], alert)
        await up.says(f"Signal ID: {ticker}")
        await eventually(lambda: desk_shows(f"/signals/{ticker}"))

    async def desk_shows(text, path=""):
        url = re.search(r"Desk +(\S+/)login", up.output)[1]
        headers = {"Authorization": f"Bearer {TOKEN}"}
        async with aiohttp.request("GET", url + path, headers=headers) as page:
            return text in await page.text()

    async with temporary_server() as url, Bus(url) as bus:
        monkeypatch.setenv("REDIS_URL", url)
        with Running("up", COMMITTEE_LISTEN="127.0.0.1:0", COMMITTEE_DESK_TOKEN=TOKEN) as up:
            await up.says("curl ")
            await card_for("SPY")
            await card_for("QQQ")
            await run("decide", "SPY", "take")
            await bus.connection.call("XTRIM", "committee:verdicts", "MAXLEN", 1)
            await card_for("IWM")
            await eventually(lambda: len(log_lines(tmp_path / "data", "committee")) == 3)
            await bus.connection.call("FLUSHALL")
            await card_for("DIA")
            await eventually(lambda: desk_shows("/signals/SPY", "history?status=taken&q=bullish"))
            assert await up.stop() == 0
            assert "Traceback" not in up.output

        status = " ".join((await run("status")).stdout.split())
        assert "Entries are missing from Redis" in status
        assert re.search(r"Redis came back empty.*1 Take \(SPY BULLISH SPY\)", status)
        assert await history_checks() == ["failure", "failure"]
        assert (await run("acknowledge")).stdout.count("Acknowledged") == 2
        assert await history_checks() == ["ok"]

    logged = [line["signal_id"] for line in log_lines(tmp_path / "data", "committee")]
    assert logged == ["SPY", "QQQ", "IWM", "DIA"]


async def test_a_command_on_another_server_is_no_loss_and_lifts_no_halt(make_settings):
    async with temporary_server() as url:
        desk = make_settings(REDIS_URL=url)
        elsewhere = make_settings(REDIS_URL=f"{url}?db=1")
        async with open_bus(desk, for_workers=True) as bus:
            await halt_switch.halt(bus, Caller(TRADER), "lunch")
            await open_losses(bus)

            async with open_bus(elsewhere) as other:
                await halt_switch.resume(other, Caller(TRADER))
                assert await open_losses(other) == []

            status = await asyncio.to_thread(committee, "status")  # On the embedded server.
            assert "the desk last ran on another server" in status.stderr
            assert await open_losses(bus) == []
            assert (await halt_switch.read_halt(bus)).reason == "lunch"

        async with open_bus(elsewhere, for_workers=True) as moved:
            assert [loss.kind for loss in await open_losses(moved)] == ["emptied"]
            assert (await halt_switch.read_halt(moved)).reason == "lunch"

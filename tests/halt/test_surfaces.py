"""The switch and the desk's health, from the desk and the command line."""

import json
from contextlib import asynccontextmanager

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from services.cli.wiring import Wiring
from services.desk.metrics import MAX_SOURCES, Scrape
from shared.api import halt_switch
from shared.api.requests import Caller
from shared.bus import Bus
from shared.core.clock import wall_clock
from shared.events.verdicts import SignalRejected
from shared.views.feed_health import Source
from shared.views.health import Health
from tests.approvals.cards import TRADER, click, played
from tests.builders import NOW, a_signal, admitted, received, recommended
from tests.desk.visits import BEARER, MARKUP, text_of
from tests.processes import committee, committee_json
from tests.support import arrival, eventually, in_background

PAGES = ("/", "/history", "/signals/sig_SPY", "/scorecard", "/status", "/setup", "/nowhere")


@pytest.fixture
def settings(make_settings):
    return make_settings(COMMITTEE_DESK_TOKEN="open-sesame")


@asynccontextmanager
async def a_desk(bus, settings):
    wiring, jar = Wiring(bus, settings), aiohttp.CookieJar(unsafe=True)
    async with (
        in_background(wiring.run("desk")),
        aiohttp.ClientSession(f"http://{await wiring.desk_at}", cookie_jar=jar) as visitor,
    ):
        yield visitor


@pytest.fixture
async def visitor(real_bus, settings):
    await real_bus.append(received(), admitted(), recommended())
    async with a_desk(real_bus, settings) as visitor:
        yield visitor


async def scraped(visitor):
    reply = await visitor.get("/metrics", headers=BEARER)
    assert reply.status == 200
    return {
        (sample.name.removeprefix("committee_"), *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(await reply.text())
        for sample in family.samples
    }


async def test_the_halt_form_puts_a_banner_on_every_page_until_resume(visitor, real_bus):
    await visitor.get("/login?token=open-sesame")
    key = (await text_of(visitor, "/status")).partition('"form_key" value="')[2][:64]

    assert (await visitor.post("/halt", data={"form_key": "wrong"})).status == 403
    await visitor.post("/halt", data={"form_key": key, "reason": MARKUP})
    assert (await visitor.post("/resume", data={})).status == 403

    for path in PAGES:
        page = await text_of(visitor, path)
        assert 'id="halted"' in page
        assert "&lt;script&gt;" in page
        assert MARKUP not in page
    assert 'id="halted"' not in await (await visitor.post("/resume", data={"form_key": key})).text()


async def test_without_the_token_there_is_no_switch_and_no_health(visitor, real_bus):
    await halt_switch.halt(real_bus, Caller(TRADER), "private")

    replies = [await visitor.get(path) for path in ("/status", "/api/status", "/metrics")]
    replies += [await visitor.post(path) for path in ("/resume", "/api/resume", "/api/halt")]

    assert {reply.status for reply in replies} == {401}
    assert "private" not in "".join([await reply.text() for reply in replies])
    assert await halt_switch.read_halt(real_bus)


async def test_a_program_halts_and_the_metrics_show_what_followed(
    visitor, real_bus, settings, start
):
    wiring = Wiring(real_bus, settings)
    await start(wiring.run("approvals"))
    first = await visitor.post("/api/halt", headers=BEARER)
    again = await visitor.post("/api/halt", headers=BEARER, json={"reason": "CPI"})
    await start(wiring.run("gatekeeper"))
    take = await visitor.post(
        "/api/signals/sig_SPY/decision", headers=BEARER, json={"decision": "take"}
    )
    await arrival(real_bus, SignalRejected)

    assert [(await each.json())["changed"] for each in (first, again)] == [True, False]
    assert (take.status, "the desk is halted" in (await take.json())["error"]) == (409, True)
    expected = {
        ("halted",): 1,
        ("alerts_total", "halted", "rejected"): 1,
        ("alerts_total", "rejected", "score"): 0,
        ("decisions_total", "refused"): 1,
        ("open_cards",): 1,
        ("worker_replicas", "gatekeeper"): 1,
        ("worker_replicas", "committee"): 0,
        ("backlog_entries", "alerts", "gatekeeper"): 0,
    }

    async def shown():
        return (await scraped(visitor)).items() >= expected.items()

    await eventually(shown)
    assert (await (await visitor.post("/api/resume", headers=BEARER)).json())["halted"] is False


async def test_with_redis_unreachable_the_desk_says_so_and_claims_nothing_else(settings, tmp_path):
    async with Bus(f"unix://{tmp_path}/none") as bus, a_desk(bus, settings) as visitor:
        samples = await scraped(visitor)
        status = await visitor.get("/status", headers=BEARER)
        other = await visitor.get("/setup", headers=BEARER)

        assert samples.pop(("disk_free_bytes",)) > 0
        assert samples == {("redis_up",): 0, ("troubles", "redis"): 1}
        assert status.status == 200
        assert "⚠ Redis is unreachable" in await other.text()


def test_senders_cannot_make_labels_without_end_nor_crowd_out_a_quiet_source():
    sources = [*(Source(f"a{n}", NOW, "ok", 1) for n in range(500)), Source("z", NOW, "quiet", 1)]

    metrics = Scrape(Health(at=NOW, sources=tuple(sources)), None).collect()

    [silence] = [each for each in metrics if each.name == "committee_source_silence_seconds"]
    assert len(silence.samples) == MAX_SOURCES
    assert silence.samples[0].labels == {"source": "z"}


async def test_the_commands_work_with_no_worker_running(redis_url, namespace):
    there, now = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}, wall_clock()
    async with Bus(redis_url, namespace) as bus:
        await bus.append(*played(recommended(a_signal(), at=now), click("TAKE", at=now)))

    assert committee_json("halt", "CPI", **there)["halt"]["reason"] == "CPI"
    assert committee_json("status", **there)["tier"] == "HALTED"
    refused = committee("approved", "sig_SPY", **there)
    assert (refused.returncode, refused.stdout, "halted" in refused.stderr) == (1, "", True)
    assert committee("resume", **there).stdout.startswith("Resumed.")
    assert committee_json("approved", "sig_SPY", **there)["symbol"] == "SPY"


def test_status_exits_1_while_redis_is_unreachable_and_still_reports(tmp_path):
    done = committee("status", "--json", REDIS_URL=f"unix://{tmp_path}/none")

    assert (done.returncode, json.loads(done.stdout)["tier"]) == (1, "DOWN")

"""A change of the rules, through running workers."""

import asyncio
import json
import re

from services.cli.desk_record import kept_rules
from services.cli.wiring import Wiring, open_bus, open_plain_bus
from shared.api.decisions import reevaluate
from shared.api.follow_rules import following_rules
from shared.api.requests import Caller
from shared.api.rules import read_rules, save_rules
from shared.events.base import Requester
from shared.events.jobs import JobRequested
from shared.events.recommendations import RecommendationMade
from shared.events.verdicts import SignalAdmitted
from tests.approvals.cards import TRADER
from tests.builders import a_signal, received
from tests.processes import Running, committee, log_lines, post
from tests.support import arrival, drained, eventually, rewind, stored


async def test_a_signal_keeps_the_rules_of_its_verdict_until_it_is_revised(
    real_bus, make_settings, start, tmp_path
):
    (tmp_path / "data").mkdir()
    wiring = Wiring(real_bus, make_settings())

    async def save(size):
        source = wiring.settings.rules_source
        based_on = (await read_rules(real_bus, source)).id
        text = f"risk.account_size = {size}"
        return (await save_rules(real_bus, source, text, based_on=based_on, by=TRADER)).id

    async def admit(ticker, count):
        idea = {"direction": "BULLISH", "price": 100.0, "stop": 98.0, "targets": (106.0,)}
        await real_bus.append(received(a_signal(ticker, **idea)))
        await arrival(real_bus, SignalAdmitted, count)

    await start(wiring.run("gatekeeper"))
    first = await save(100_000)
    await admit("AMD", 1)
    second = await save(50_000)
    await admit("IBM", 2)
    await start(wiring.run("context"))
    await start(wiring.run("committee"))
    await arrival(real_bus, RecommendationMade, 2)

    made = sorted(await stored(real_bus, RecommendationMade), key=lambda each: each.signal.ticker)
    assert [each.context.rules_id for each in made] == [first, second]
    assert made[0].plan.shares == 2 * made[1].plan.shares

    await start(wiring.run("approvals"))
    await reevaluate(real_bus, Caller(TRADER), made[0].signal.id, "My account is smaller", 1)
    *_, revised = await arrival(real_bus, RecommendationMade, 3)
    assert (revised.context.rules_id, revised.plan.shares) == (second, made[1].plan.shares)

    await rewind(real_bus)
    await drained(real_bus)
    assert [each.rules_id for each in await stored(real_bus, SignalAdmitted)] == [first, second]


async def test_up_follows_the_file_and_starts_again_on_the_last_good_rules(tmp_path):
    (data := tmp_path / "data").mkdir()
    file = data / "rules.toml"

    async def send(up, ticker):
        await up.says("curl ")
        alert = {"ticker": ticker, "direction": "LONG", "score": 70}
        await post(re.search(r"Webhook +(\S+)", up.output)[1], alert)
        await up.says("Rejected: Score 70 below threshold 80")

    with Running("up", COMMITTEE_LISTEN="127.0.0.1:0") as up:
        await up.says("curl ")
        file.write_text("gates.min_score = 80")
        await up.says("The rules have changed")
        await send(up, "AMD")
        await eventually(lambda: log_lines(data, "gatekeeper"))
        assert await up.stop() == 0
    file.write_text("gates.min_score =")
    with Running("up", COMMITTEE_LISTEN="127.0.0.1:0") as up:
        await send(up, "IBM")
        await up.says("The rules file cannot be used")
        status = (await asyncio.to_thread(committee, "status")).stdout
        assert await up.stop() == 0

    assert "not valid TOML" in " ".join(status.split())
    assert log_lines(data, "gatekeeper")[0]["rules_id"] in status


async def test_a_new_briefing_time_sets_its_timer(real_bus, make_settings, start, tmp_path):
    (tmp_path / "data").mkdir()
    wiring = Wiring(real_bus, make_settings())
    source, by = wiring.settings.rules_source, Requester(surface="desk", user_id="trader")

    async def minutes():
        return [each.at.minute for each in await real_bus.timers(JobRequested)]

    async def has_moved():
        return 45 in await minutes()

    await start(wiring.run("monitor"))
    await eventually(minutes)
    based_on = (await read_rules(real_bus, source)).id
    await save_rules(real_bus, source, 'briefing.time = "07:45"', based_on=based_on, by=by)

    await eventually(has_moved)


async def test_a_dry_run_has_the_desks_rules_when_the_file_is_gone(
    real_bus, redis_url, namespace, make_settings, tmp_path
):
    (tmp_path / "data").mkdir()
    file = tmp_path / "data" / "rules.toml"
    file.write_text('strategies.dip.message = "Dip {direction} {ticker}"')
    async with following_rules(real_bus, make_settings().rules_source):
        pass
    file.unlink()

    desk = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    done = committee("check-alert", "-", "--json", stdin="Dip long AMD", **desk)

    assert json.loads(done.stdout)["strategy"] == "dip"
    assert "last good rules" in " ".join(done.stderr.split())


async def test_the_desks_rules_outlive_their_file_while_redis_is_unreachable(
    redis_url, namespace, make_settings, tmp_path
):
    (tmp_path / "data").mkdir()
    file = tmp_path / "data" / "rules.toml"
    file.write_text("gates.daily_cap = 3")
    settings = make_settings(REDIS_URL=redis_url, COMMITTEE_NAMESPACE=namespace)
    async with open_bus(settings) as bus, following_rules(bus, settings.rules_source):
        pass
    file.unlink()
    nowhere = {"REDIS_URL": f"unix://{tmp_path}/none", "COMMITTEE_NAMESPACE": namespace}

    async with open_plain_bus(worker := make_settings(**nowhere)):
        assert worker.rules.gates.daily_cap == 3
    kept = await kept_rules(make_settings(**nowhere))

    assert kept.rules.gates.daily_cap == 3
    assert "does not exist" in kept.fault

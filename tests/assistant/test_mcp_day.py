"""A day's work through the official client, over stdio, against running workers."""

import json
import os
from contextlib import asynccontextmanager
from datetime import timedelta

from services.cli.demo.chain import listed_expiries, made_up_series
from services.cli.wiring import Wiring
from shared.api.approval_tokens import token_for
from shared.api.journal import record_fills
from shared.api.requests import Caller
from shared.bus import Bus
from shared.bus.consumer import hosts_running
from shared.core.clock import wall_clock
from shared.events.alerts import SignalReceived
from shared.portfolio.entries import LegEntry
from tests.assistant.test_dispatch import TRADER
from tests.builders import a_signal, recommended
from tests.fakes.edgar import fake_edgar
from tests.fakes.yahoo import fake_yahoo
from tests.fakes.yahoo_news import story
from tests.options.binomial import chain_csv
from tests.processes import COMMITTEE
from tests.support import eventually

WORKERS = ("assistant", "ingestor", "gatekeeper", "context", "committee", "approvals")


def write_market(folder, now):
    days = (now.date() - timedelta(n) for n in range(60, 0, -1))
    bars = "".join(f"{day},100,101,99,100\n" for day in days if day.weekday() < 5)
    (folder / "AMD.csv").write_text(f"date,open,high,low,close\n{bars}")
    expiries = [*listed_expiries(now, daily=False)][2:9]
    contracts = [c for day in expiries for c in made_up_series(day, 100, 2.5, 0.3, 0, now)]
    (folder / "AMD.options.csv").write_text(chain_csv("AMD", (now, contracts)))


def many_cards(now):
    return [recommended(a_signal(id=f"s{n}", fired_at=now), at=now) for n in range(46)]


class Assistant:
    """Sends only what a tool's own schema allows. The client checks each reply's schema."""

    def __init__(self, client, tools):
        self.client, self.tools = client, {tool.name: tool for tool in tools}

    async def call(self, name, **arguments):
        import jsonschema

        jsonschema.validate(arguments, self.tools[name].input_schema)
        result = await self.client.call_tool(name, arguments)
        assert len(result.content[0].text) < 13_000
        return result.structured_content or result.content[0].text

    async def every(self, name, **arguments):
        pages = [await self.call(name, **arguments)]
        while cursor := pages[-1]["next_cursor"]:
            pages.append(await self.call(name, **arguments, cursor=cursor))
        items = [item for page in pages for item in page["items"]]
        assert len(items) == pages[0]["total"]
        return items


@asynccontextmanager
async def chat(env):
    from mcp import Client, StdioServerParameters  # Too slow to load in every xdist worker.

    server = StdioServerParameters(command=str(COMMITTEE), args=["mcp"], env=os.environ | env)
    async with Client(server) as client:
        yield Assistant(client, (await client.list_tools()).tools)


async def test_news_has_each_items_source_and_link(redis_url, namespace):
    env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    at = wall_clock() - timedelta(hours=1)
    with fake_yahoo(wall_clock) as yahoo:
        yahoo.add("ACME", name="Acme, Inc.", news=[story("Acme recalls rockets", at, ["ACME"])])
        async with fake_edgar() as edgar:
            edgar.add("ACME").reports(at, items="2.02,9.01")
            async with chat(env | edgar.env | {"COMMITTEE_MARKET_DATA": "yahoo"}) as assistant:
                filing, headline = await assistant.every("news", ticker="acme", limit=1)

    assert "8-K" in filing
    assert headline.startswith("“Acme recalls rockets” (")
    assert all(" ET) http" in line for line in (filing, headline))


async def test_a_list_that_grows_between_pages_repeats_and_skips_no_row(redis_url, namespace):
    async def add(numbers):
        for n in numbers:
            now = wall_clock()
            await bus.append(SignalReceived(at=now, signal=a_signal(id=f"s{n}", fired_at=now)))
            await record_fills(bus, Caller(TRADER), [LegEntry(f"A{chr(65 + n % 26)}", n + 1, 10)])

    env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    async with Bus(redis_url, namespace) as bus, chat(env) as assistant:
        await add(range(2))
        book = await assistant.call("book", limit=1)
        await add(range(2, 52))
        first = {name: await assistant.call(name) for name in ("signals", "fills")}
        await add([52])
        rows = {
            name: page["items"] + (await assistant.call(name, cursor=page["next_cursor"]))["items"]
            for name, page in first.items()
        }
        assert "has changed" in await assistant.call("book", cursor=book["next_cursor"])

    assert [line.split()[0] for line in rows["signals"]] == [f"s{n}" for n in range(51, -1, -1)]
    assert [fill["quantity"] for fill in rows["fills"]] == [*range(52, 0, -1)]


async def test_a_days_work(redis_url, namespace, make_settings, start, tmp_path):
    write_market(tmp_path, now := wall_clock())
    env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    env |= {"COMMITTEE_MARKET_DATA": str(tmp_path), "COMMITTEE_DESK_TOKEN": "secret"}
    async with Bus(redis_url, namespace) as bus:
        wiring = Wiring(bus, make_settings(**env))
        await bus.append(*many_cards(now))
        for name in WORKERS:
            await start(wiring.run(name))
        for name in WORKERS:
            await eventually(lambda name=name: hosts_running(bus, name))
        async with chat(env) as assistant:
            await read_the_desk(assistant)
            await trade_an_idea(assistant)
            await halt(assistant)

    writers = {name for name, t in assistant.tools.items() if not t.annotations.read_only_hint}
    assert writers == {"desk", "review", "object_to_card", "record_fill"}
    assert "$ref" not in json.dumps([tool.input_schema for tool in assistant.tools.values()])


async def read_the_desk(assistant):
    call, every = assistant.call, assistant.every
    ids = [card["signal_id"] for card in await every("cards", limit=20)]
    assert sorted(ids) == sorted(f"s{n}" for n in range(46))
    assert (await every("trail", signal_id="s45", limit=7)).count("Events:") == 1
    assert "`cards` lists the ids" in await call("trail", signal_id="nothing")
    assert "leave it out" in await call("cards", cursor="2")
    summary = await call("desk", type="READ", subtype="CARDS")
    assert len(await every("detail", id=summary.split("with id ")[1].split()[0])) == 47
    assert (await call("quote", ticker="amd"))["price"] == 100
    assert "no price for ZZZ" in await call("quote", ticker="ZZZ")
    assert {c["right"] for c in await every("option_chain", ticker="AMD", right="put")} == {"put"}
    assert await every("scorecard")
    wrong = await assistant.client.call_tool("cards", {"call": "BUY"})
    assert wrong.is_error
    assert "WATCHING" in wrong.content[0].text


async def trade_an_idea(assistant):
    call, every = assistant.call, assistant.every
    best, *_ = await every("options", ticker="AMD", side="long", stop=96, target=110)
    idea = (await call("review", ticker="AMD", side="long"))["card"]["signal_id"]
    objection = {"signal_id": idea, "revision": 1, "objection": "The sector is weak."}
    assert (await call("object_to_card", **objection))["card"]["revision"] == 2
    assert "FAILED:STATE_CONFLICT" in await call("object_to_card", **objection)
    assert [line.split()[0] for line in await every("signals", ticker="AMD")] == [idea]

    await every("trail", signal_id=idea)
    take = {"signal_id": idea}
    assert "DOCTRINE_REJECT" in await call("desk", type="APPROVE", subtype="TAKE", payload=take)
    take["approval_token"] = token_for("secret", idea, 2)
    assert "COMPLETE" in await call("desk", type="APPROVE", subtype="TAKE", payload=take)

    symbol = best["legs"][0]["symbol"]
    order = {"legs": [{"symbol": symbol, "quantity": 2, "price": 3.1}], "order_id": "881"}
    await call("record_fill", **order)
    assert "Already recorded" in str(await call("record_fill", **order))
    [trade] = await every("trades")
    [fill] = await every("fills", trade_id=trade["id"])
    assert (fill["symbol"], fill["quantity"], fill["price"]) == (symbol, 2, 3.1)
    assert any("AMD" in line for line in await every("book"))


async def halt(assistant):
    await assistant.call("desk", type="HALT")
    objection = {"signal_id": "s1", "revision": 1, "objection": "No."}
    assert "FAILED:HALTED" in await assistant.call("object_to_card", **objection)
    assert "FAILED:HALTED" in await assistant.call("review", ticker="AMD", side="short")
    assert "halted" in (await assistant.call("cards"))["summary"][0]

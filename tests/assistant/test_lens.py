"""The lens against a desk that the test plays, so that it chooses when each answer lands."""

import asyncio
import errno
import json
import os
import re
from dataclasses import replace
from datetime import timedelta

import pytest

from services.assistant.mcp.conversation import Lens, Patience
from services.assistant.replies import Reply, answered
from services.assistant.response_files import worker as projection
from services.assistant.sessions import lifecycle
from services.assistant.sessions.session import CheckpointNotes
from services.watchdog.decide import Timing
from shared.api.halt_switch import read_halt
from shared.api.health import read_health
from shared.bus.consumer import Consumer, heartbeats
from shared.bus.health_data import run_heartbeat
from shared.events.intents import IntentAnswered, IntentReceived
from shared.views.worker_health import LENS, Limits
from tests.assistant.answers import an_answer, front_matter
from tests.support import QUICK, arrival, eventually, stop, stored

BRISK = Patience(progress=0.02, glance=0.005)


async def unheeded(_seconds):
    pass


class Scene:
    def __init__(self, bus, settings):
        self.bus, self.settings = bus, settings
        self.desk = Consumer(bus, "assistant", (), 10)
        self.lens = self.new_lens()

    def new_lens(self, session_id=None, patience=BRISK):
        return Lens(self.bus, self.settings, session_id, patience)

    async def begin(self, lens=None, **asked):
        """A call that is waiting, and its intent."""
        count = len(await stored(self.bus, IntentReceived))
        call = asyncio.create_task((lens or self.lens).ask({"type": "READ"} | asked, unheeded))
        return call, (await arrival(self.bus, IntentReceived, count + 1))[-1]

    def answer(self, received, text, state_hash=None, **reply):
        self.bus.clock.advance(milliseconds=1)
        return answered(
            Reply([text], **reply),
            at=self.bus.clock(),
            intent_id=received.intent_id,
            arrival=received.arrival,
            session_id=received.intent.session_id,
            state_hash=state_hash,
        )

    async def ask(self, text="fine", lens=None, asked=None, **reply):
        call, received = await self.begin(lens, **asked or {})
        self.intent = received.intent
        await self.bus.append(self.answer(received, text, **reply))
        return await told(call)

    async def meanwhile(self, *texts, ago=0):
        at = self.bus.clock() - timedelta(seconds=ago)
        await self.bus.append(*(an_answer(text, at, self.intent.session_id) for text in texts))

    async def troubles(self, limits=None):
        await self.desk.beat()
        health = await read_health(self.bus, self.settings, limits)
        return {each.key: each for each in health.troubles}


async def told(call):
    return "\n\n".join((await call).paragraphs)


def said(text):
    return re.findall(r"<(\w+)>", text)


def client_of(lens):
    from mcp import Client  # At the top, it would cost every xdist worker over a second.

    from services.assistant.mcp.server import server_for

    return Client(server_for(lens))


@pytest.fixture
async def scene(real_bus, make_settings):
    scene = Scene(real_bus, make_settings())
    await scene.desk.beat()
    return scene


async def test_there_is_one_small_tool_and_nothing_else(scene):
    async with client_of(scene.lens) as client:
        [tool] = (await client.list_tools()).tools
        offers = client.server_capabilities

    definition = tool.model_dump(by_alias=True, exclude_none=True)
    assert len(json.dumps(definition, separators=(",", ":"))) < 220
    assert (offers.resources, offers.prompts) == (None, None)


@pytest.mark.parametrize(
    ("asked", "stored_as"),
    [
        ({"type": "READ:CARDS"}, ("READ", "CARDS", {})),
        ({"type": "read cards", "subtype": "cards"}, ("READ", "CARDS", {})),
        ({"type": "QUERY_MEMORY", "payload": '{"days": 1}'}, ("QUERY_MEMORY", "", {"days": 1})),
    ],
)
async def test_a_next_action_can_be_sent_as_it_is_written(scene, asked, stored_as):
    async with client_of(scene.lens) as client:
        call = asyncio.create_task(client.call_tool("desk", asked))
        [received] = await arrival(scene.bus, IntentReceived)
        await scene.bus.append(scene.answer(received, "done"))
        await call

    assert (received.intent.type, received.intent.subtype, received.intent.payload) == stored_as


@pytest.mark.parametrize(
    "asked", [{"type": "APPROVE:PASS", "subtype": "TAKE"}, {"type": "READ", "payload": "{days"}]
)
async def test_an_unclear_call_is_refused_and_not_guessed_at(scene, asked):
    async with client_of(scene.lens) as client:
        result = await client.call_tool("desk", asked)

    assert "FAILED:SCHEMA_ERROR" in result.content[0].text


async def test_a_slow_answer_is_never_waited_for_in_silence(scene):
    heard = []

    async def progress(seconds, _total, _message):
        heard.append(seconds)

    async with client_of(scene.lens) as client:
        asking = client.call_tool("desk", {"type": "READ"}, progress_callback=progress)
        call = asyncio.create_task(asking)
        [received] = await arrival(scene.bus, IntentReceived)
        await eventually(lambda: len(heard) >= 3)
        await scene.bus.append(scene.answer(received, "<done>"))

        assert said((await call).content[0].text) == ["done"]
    assert heard == sorted(set(heard))
    assert Patience().progress < 10


async def test_only_summaries_enter_the_conversation_and_the_header_once(scene):
    texts = [await scene.ask("word " * 900, detail="RAW " * 900) for _ in range(10)]

    assert [text.startswith("Session ") for text in texts] == [True] + [False] * 9
    for text in texts:
        status, summary, detail = text.split("\n\n")[-1].split("\n")
        assert (status, "RAW" in text) == ("COMPLETE", False)
        assert len(summary.encode()) <= 500
        assert (scene.settings.data_dir / detail.removeprefix("Detail: ")).read_text()[:3] == "RAW"


async def test_what_came_meanwhile_is_told_first_once_and_only_the_newest_few(scene):
    await scene.ask()
    await scene.meanwhile("<a>", "<b>", "<c>", "<d>", "<e>")

    text = await scene.ask("<own>")

    assert said(text) == ["c", "d", "e", "own"]
    assert "only in the responses folder: 2" in text
    assert said(await scene.ask("<next>", scene.new_lens(scene.intent.session_id))) == ["next"]


async def test_responses_that_land_out_of_order_are_told_in_order_or_not_at_all(scene):
    await scene.ask()
    scene.bus.clock.advance(seconds=5)
    for text, ago in (("<second>", 1), ("<stale>", 60), ("<first>", 2)):
        await scene.meanwhile(text, ago=ago)

    assert said(await scene.ask("<own>")) == ["first", "second", "own"]


async def test_calls_at_once_do_not_cross(scene):
    calls = [await scene.begin() for _ in range(4)]

    await scene.bus.append(*(scene.answer(calls[n][1], f"<{n}>") for n in (2, 0, 3)))

    assert [said(await told(calls[n][0])) for n in (2, 0, 3)] == [["2"], ["0"], ["3"]]
    await scene.bus.append(scene.answer(calls[1][1], "<1>"))
    assert said(await told(calls[1][0])) == ["1"]


@pytest.mark.parametrize("when", ["waiting", "delivering"])
async def test_a_cancelled_call_loses_nothing(when, scene, monkeypatch):
    call, received = await scene.begin()

    async def cancelling(*_):
        call.cancel()
        await asyncio.sleep(0)

    with monkeypatch.context() as patch:
        patch.setattr("services.assistant.mcp.conversation.write_files", cancelling)
        if when == "waiting":
            await stop(call)
        await scene.bus.append(scene.answer(received, "<first>"))
        await asyncio.wait([call])

    text = await scene.ask("<second>")
    assert call.cancelled()
    assert (said(text), text[:7]) == (["first", "second"], "Session")


async def test_an_approval_carries_the_hash_last_delivered_unless_it_has_its_own(scene):
    await scene.ask(state_hash="seen")

    await scene.ask(asked={"type": "APPROVE"})
    assert scene.intent.last_known_state_hash == "seen"
    await scene.ask(asked={"type": "APPROVE", "last_known_state_hash": "mine"})
    assert scene.intent.last_known_state_hash == "mine"


async def test_an_approval_that_is_only_retried_meets_the_same_conflict(scene):
    await scene.ask(state_hash="seen")
    await scene.ask(state_hash="unseen", status="STATE_CONFLICT", error_type="STATE_CONFLICT")

    await scene.ask(asked={"type": "APPROVE"})

    assert scene.intent.last_known_state_hash == "seen"


async def test_a_lens_follows_a_checkpoint_and_hears_what_ends_in_the_old_session(scene):
    await scene.ask()
    heir = await lifecycle.checkpoint(scene.bus, scene.intent.session_id, CheckpointNotes("<idea>"))
    await scene.meanwhile("<job>")

    assert said(await scene.ask("<own>")) == ["idea", "job", "own"]
    assert scene.intent.session_id == heir.id


async def test_only_the_first_new_lens_takes_up_a_successor(scene):
    first = await lifecycle.open_session(scene.bus)
    heir = await lifecycle.checkpoint(scene.bus, first.id, CheckpointNotes("<idea>"))

    assert said(await scene.ask()) == ["idea"]
    assert scene.intent.session_id == heir.id
    assert said(await scene.ask(lens=scene.new_lens())) == []
    assert scene.intent.session_id not in (first.id, heir.id)


async def test_with_no_desk_it_says_so_and_can_still_halt(scene):
    call, _ = await scene.begin()
    await scene.desk.leave()

    assert "The desk has stopped" in await told(call)
    assert "The desk is not running" in await told(scene.lens.ask({"type": "READ"}, unheeded))
    assert len(await stored(scene.bus, IntentReceived)) == 1
    assert "Halted." in await told(scene.lens.ask({"type": "HALT"}, unheeded))
    assert await read_halt(scene.bus)


async def test_an_intent_that_is_too_large_is_refused_in_its_own_session(scene):
    asked = {"type": "READ", "payload": {"note": "x" * 2**20}}

    assert "FAILED:PAYLOAD_TOO_LARGE" in await told(scene.lens.ask(asked, unheeded))
    [answer], [session] = (
        await stored(scene.bus, IntentAnswered),
        await lifecycle.all_sessions(scene.bus),
    )
    assert answer.session_id == session.id


async def test_a_desk_that_never_answers_is_a_timeout(scene):
    lens = scene.new_lens(patience=replace(BRISK, answer=0.03))

    assert (await told(lens.ask({"type": "READ"}, unheeded))).startswith("FAILED:TIMEOUT")


async def test_a_full_disk_loses_nothing_and_is_told(scene, start, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    async def stuck():
        scene.bus.clock.advance(seconds=1)
        return (await scene.troubles(Limits(stall=0))).get("worker:assistant")

    async def blames_the_disk():
        return (trouble := await stuck()) and "No space left" in trouble.text

    scene.settings.desk_token()
    await start(scene.bus, projection.worker(scene.settings), replace(QUICK, heartbeat=0))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        text = await scene.ask("<kept>")
        await eventually(blames_the_disk)

    assert said(text) == ["kept"]
    assert re.search("INFRA_ERROR .* No space left", text)
    latest = scene.settings.data_dir / "responses" / "response.md"
    await eventually(lambda: front_matter(latest).get("summary") == "<kept>")


@pytest.mark.parametrize("mend", ["another opens", "time passes"])
async def test_a_killed_lens_is_missed_and_its_answer_is_still_written(mend, scene, start, clock):
    await start(scene.bus, projection.worker(scene.settings))
    await Consumer(scene.bus, LENS, (), 10).beat()
    call, received = await scene.begin()
    await stop(call)
    await scene.bus.append(scene.answer(received, "kept"))

    watchdog = Timing()
    clock.advance(seconds=60 - 2 * watchdog.check_interval - watchdog.raise_after)

    assert "MCP client" in (await scene.troubles())["worker:lens"].mend
    path = scene.settings.data_dir / "responses" / f"{received.intent_id}.md"
    await eventually(lambda: front_matter(path).get("summary") == "kept")
    if mend == "another opens":
        await Consumer(scene.bus, LENS, (), 10).beat()
    else:
        clock.advance(minutes=10)
    assert "worker:lens" not in await scene.troubles()


async def test_a_closed_lens_is_not_missed(scene, start, clock):
    async def beating():
        return LENS in {beat.group for beat in await heartbeats(scene.bus)}

    lens = await start(run_heartbeat(scene.bus, LENS))
    await eventually(beating)
    await stop(lens)
    clock.advance(seconds=60)

    assert "worker:lens" not in await scene.troubles()

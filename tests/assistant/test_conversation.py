"""An MCP conversation with a fake desk, so that the test chooses when each answer arrives."""

import asyncio
import re
from dataclasses import replace
from datetime import timedelta

import pytest

from services.assistant.mcp.conversation import Conversation, Timeouts
from services.assistant.replies import Reply, answered
from services.assistant.response_files import worker as response_files
from services.assistant.sessions import lifecycle
from services.assistant.sessions.session import CheckpointNotes
from services.cli.assistant import mcp_desk
from services.watchdog.decide import Timing
from shared.api.halt_switch import read_halt
from shared.api.health import read_health
from shared.bus.consumer import Consumer, heartbeats
from shared.bus.health_data import run_heartbeat
from shared.events.intents import IntentAnswered, IntentReceived
from shared.views.worker_health import MCP_GROUP, Limits
from tests.assistant.answers import an_answer, front_matter
from tests.support import QUICK, arrival, eventually, stop, stored

FAST = Timeouts(progress=0.02, retry=0.005)


async def no_progress(_seconds):
    pass


class FakeDesk:
    def __init__(self, bus, settings):
        self.bus, self.settings = bus, settings
        self.desk = Consumer(bus, "assistant", (), 10)
        self.chat = self.new_chat()

    def new_chat(self, session_id=None, timeouts=FAST):
        return Conversation(self.bus, self.settings, session_id, timeouts)

    async def begin(self, chat=None, **asked):
        """A call that is waiting, and its intent."""
        count = len(await stored(self.bus, IntentReceived))
        call = asyncio.create_task((chat or self.chat).ask({"type": "READ"} | asked, no_progress))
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

    async def ask(self, text="fine", chat=None, asked=None, **reply):
        call, received = await self.begin(chat, **asked or {})
        self.intent = received.intent
        await self.bus.append(self.answer(received, text, **reply))
        return await text_of(call)

    async def meanwhile(self, *texts, ago=0):
        at = self.bus.clock() - timedelta(seconds=ago)
        await self.bus.append(*(an_answer(text, at, self.intent.session_id) for text in texts))

    async def problems(self, limits=None):
        await self.desk.beat()
        health = await read_health(self.bus, self.settings, limits)
        return {each.key: each for each in health.problems}


async def text_of(call):
    return "\n\n".join((await call).paragraphs)


def tags_in(text):
    return re.findall(r"<(\w+)>", text)


def client_of(fake):
    from mcp import Client  # At the top, it would cost every xdist worker over a second.

    from services.assistant.mcp.server import server_for

    return Client(server_for(replace(mcp_desk(fake.bus, fake.settings), conversation=fake.chat)))


@pytest.fixture
async def fake(real_bus, make_settings):
    fake = FakeDesk(real_bus, make_settings())
    await fake.desk.beat()
    return fake


@pytest.mark.parametrize(
    ("asked", "stored_as"),
    [
        ({"type": "READ:CARDS"}, ("READ", "CARDS", {})),
        ({"type": "read cards", "subtype": "cards"}, ("READ", "CARDS", {})),
        ({"type": "QUERY_MEMORY", "payload": '{"days": 1}'}, ("QUERY_MEMORY", "", {"days": 1})),
    ],
)
async def test_a_next_action_can_be_sent_as_it_is_written(fake, asked, stored_as):
    async with client_of(fake) as client:
        call = asyncio.create_task(client.call_tool("desk", asked))
        [received] = await arrival(fake.bus, IntentReceived)
        await fake.bus.append(fake.answer(received, "done"))
        await call

    assert (received.intent.type, received.intent.subtype, received.intent.payload) == stored_as


@pytest.mark.parametrize(
    "asked", [{"type": "APPROVE:PASS", "subtype": "TAKE"}, {"type": "READ", "payload": "{days"}]
)
async def test_an_unclear_call_is_refused_and_not_guessed_at(fake, asked):
    async with client_of(fake) as client:
        result = await client.call_tool("desk", asked)

    assert "FAILED:SCHEMA_ERROR" in result.content[0].text


async def test_a_slow_answer_is_never_waited_for_in_silence(fake):
    texts = []

    async def progress(seconds, _total, _message):
        texts.append(seconds)

    async with client_of(fake) as client:
        asking = client.call_tool("desk", {"type": "READ"}, progress_callback=progress)
        call = asyncio.create_task(asking)
        [received] = await arrival(fake.bus, IntentReceived)
        await eventually(lambda: len(texts) >= 3)
        await fake.bus.append(fake.answer(received, "<done>"))

        assert tags_in((await call).content[0].text) == ["done"]
    assert texts == sorted(set(texts))
    assert Timeouts().progress < 10


async def test_only_summaries_enter_the_conversation_and_the_header_once(fake):
    texts = [await fake.ask("word " * 900, detail="RAW " * 900) for _ in range(10)]

    assert [text.startswith("Session ") for text in texts] == [True] + [False] * 9
    for text in texts:
        status, summary, detail = text.split("\n\n")[-1].split("\n")
        assert (status, "RAW" in text) == ("COMPLETE", False)
        assert len(summary.encode()) <= 500
    async with client_of(fake) as client:
        whole = await client.call_tool("detail", {"id": detail.split()[-1]})
    assert " ".join(whole.structured_content["items"]).split() == ["RAW"] * 900


async def test_what_came_meanwhile_is_delivered_first_once_and_only_the_newest_few(fake):
    await fake.ask()
    await fake.meanwhile("<a>", "<b>", "<c>", "<d>", "<e>")

    text = await fake.ask("<own>")

    assert tags_in(text) == ["c", "d", "e", "own"]
    assert re.search(r"`detail` reads by id: \S+, \S+\n", text)
    assert tags_in(await fake.ask("<next>", fake.new_chat(fake.intent.session_id))) == ["next"]


async def test_responses_that_land_out_of_order_are_delivered_in_order_or_not_at_all(fake):
    await fake.ask()
    fake.bus.clock.advance(seconds=5)
    for text, ago in (("<second>", 1), ("<stale>", 60), ("<first>", 2)):
        await fake.meanwhile(text, ago=ago)

    assert tags_in(await fake.ask("<own>")) == ["first", "second", "own"]


async def test_calls_at_once_do_not_cross(fake):
    calls = [await fake.begin() for _ in range(4)]

    await fake.bus.append(*(fake.answer(calls[n][1], f"<{n}>") for n in (2, 0, 3)))

    assert [tags_in(await text_of(calls[n][0])) for n in (2, 0, 3)] == [["2"], ["0"], ["3"]]
    await fake.bus.append(fake.answer(calls[1][1], "<1>"))
    assert tags_in(await text_of(calls[1][0])) == ["1"]


@pytest.mark.parametrize("when", ["waiting", "delivering"])
async def test_a_cancelled_call_loses_nothing(when, fake, monkeypatch):
    call, received = await fake.begin()

    async def cancelling(*_):
        call.cancel()
        await asyncio.sleep(0)

    with monkeypatch.context() as patch:
        patch.setattr("services.assistant.mcp.conversation.write_files", cancelling)
        if when == "waiting":
            await stop(call)
        await fake.bus.append(fake.answer(received, "<first>"))
        await asyncio.wait([call])

    text = await fake.ask("<second>")
    assert call.cancelled()
    assert (tags_in(text), text[:7]) == (["first", "second"], "Session")


async def test_an_approval_carries_the_hash_last_delivered_unless_it_has_its_own(fake):
    await fake.ask(state_hash="seen")

    await fake.ask(asked={"type": "APPROVE"})
    assert fake.intent.last_known_state_hash == "seen"
    await fake.ask(asked={"type": "APPROVE", "last_known_state_hash": "mine"})
    assert fake.intent.last_known_state_hash == "mine"


async def test_an_approval_that_is_only_retried_meets_the_same_conflict(fake):
    await fake.ask(state_hash="seen")
    await fake.ask(state_hash="unseen", status="STATE_CONFLICT", error_type="STATE_CONFLICT")

    await fake.ask(asked={"type": "APPROVE"})

    assert fake.intent.last_known_state_hash == "seen"


async def test_a_chat_follows_a_checkpoint_and_gets_what_ends_in_the_old_session(fake):
    await fake.ask()
    successor = await lifecycle.checkpoint(
        fake.bus, fake.intent.session_id, CheckpointNotes("<idea>")
    )
    await fake.meanwhile("<job>")

    assert tags_in(await fake.ask("<own>")) == ["idea", "job", "own"]
    assert fake.intent.session_id == successor.id


async def test_only_the_first_new_chat_takes_up_a_successor(fake):
    first = await lifecycle.open_session(fake.bus)
    successor = await lifecycle.checkpoint(fake.bus, first.id, CheckpointNotes("<idea>"))

    assert tags_in(await fake.ask()) == ["idea"]
    assert fake.intent.session_id == successor.id
    assert tags_in(await fake.ask(chat=fake.new_chat())) == []
    assert fake.intent.session_id not in (first.id, successor.id)


async def test_with_no_desk_it_says_so_and_can_still_halt(fake):
    call, _ = await fake.begin()
    await fake.desk.leave()

    assert "The desk has stopped" in await text_of(call)
    assert "The desk is not running" in await text_of(fake.chat.ask({"type": "READ"}, no_progress))
    assert len(await stored(fake.bus, IntentReceived)) == 1
    assert "Halted." in await text_of(fake.chat.ask({"type": "HALT"}, no_progress))
    assert await read_halt(fake.bus)


async def test_an_intent_that_is_too_large_is_refused_in_its_own_session(fake):
    asked = {"type": "READ", "payload": {"note": "x" * 2**20}}

    assert "FAILED:PAYLOAD_TOO_LARGE" in await text_of(fake.chat.ask(asked, no_progress))
    [answer], [session] = (
        await stored(fake.bus, IntentAnswered),
        await lifecycle.all_sessions(fake.bus),
    )
    assert answer.session_id == session.id


async def test_a_desk_that_never_answers_is_a_timeout(fake):
    chat = fake.new_chat(timeouts=replace(FAST, answer=0.03))

    assert (await text_of(chat.ask({"type": "READ"}, no_progress))).startswith("FAILED:TIMEOUT")


async def test_an_unwritable_folder_loses_nothing_and_is_reported(fake, start):
    async def stuck():
        fake.bus.clock.advance(seconds=1)
        return (await fake.problems(Limits(stall=0))).get("worker:assistant")

    async def blames_the_disk():
        return (problem := await stuck()) and "File exists" in problem.text

    fake.settings.desk_token()
    (in_the_way := fake.settings.data_dir / "responses").touch()
    await start(fake.bus, response_files.worker(fake.settings), replace(QUICK, heartbeat=0))
    text = await fake.ask("<kept>")
    await eventually(blames_the_disk)
    in_the_way.unlink()

    assert tags_in(text) == ["kept"]
    assert re.search("INFRA_ERROR .* File exists", text)
    latest = fake.settings.data_dir / "responses" / "response.md"
    await eventually(lambda: front_matter(latest).get("summary") == "<kept>")


@pytest.mark.parametrize("recovery", ["another opens", "time passes"])
async def test_a_killed_server_is_reported_and_its_answer_is_written(recovery, fake, start, clock):
    await start(fake.bus, response_files.worker(fake.settings))
    await Consumer(fake.bus, MCP_GROUP, (), 10).beat()
    call, received = await fake.begin()
    await stop(call)
    await fake.bus.append(fake.answer(received, "kept"))

    watchdog = Timing()
    clock.advance(seconds=60 - 2 * watchdog.check_interval - watchdog.raise_after)

    assert "MCP client" in (await fake.problems())["worker:lens"].fix
    path = fake.settings.data_dir / "responses" / f"{received.intent_id}.md"
    await eventually(lambda: front_matter(path).get("summary") == "kept")
    if recovery == "another opens":
        await Consumer(fake.bus, MCP_GROUP, (), 10).beat()
    else:
        clock.advance(minutes=10)
    assert "worker:lens" not in await fake.problems()


async def test_a_closed_server_is_not_reported(fake, start, clock):
    async def beating():
        return MCP_GROUP in {beat.group for beat in await heartbeats(fake.bus)}

    chat = await start(run_heartbeat(fake.bus, MCP_GROUP))
    await eventually(beating)
    await stop(chat)
    clock.advance(seconds=60)

    assert "worker:lens" not in await fake.problems()

"""Intents that rest on a segment of the archive that is not there."""

import uuid

import pytest

from services.assistant.response_files.worker import write_files
from shared.bus import Bus, Worker
from shared.bus.archiver.run import archive
from shared.bus.consumer import Consumer
from shared.bus.sequential_runner import SequentialRunner
from shared.events.sessions import SessionOpened
from shared.views import retention
from tests.assistant.test_dispatch import SPY, Desk
from tests.builders import recommended

OLD = str(uuid.UUID(int=3))


async def does_nothing(_step):
    return []


@pytest.fixture
async def lost_segment(redis_url, namespace, clock, tmp_path):
    """A bus whose only segment, with an old session and an old card, is moved aside."""
    async with Bus(redis_url, namespace, clock, archive=tmp_path / "archive") as bus:
        old = SessionOpened(at=clock(), session_id=OLD), recommended(SPY)
        await bus.append(*old)
        for group in ("approvals", "discord-publisher"):  # A card stays until these have read it.
            readers = SequentialRunner(bus, [Worker(group, tuple(map(type, old)), does_nothing)])
            await readers.join()
            await readers.drain()
            for event in old:
                await Consumer(bus, group, [event.stream], 1).advance_floor(event.stream)
        clock.advance(days=400)
        await archive(bus, retention, clock())
        (tmp_path / "archive").rename(tmp_path / "aside")
        yield bus


@pytest.fixture
async def desk(lost_segment, make_settings, start):
    return await Desk(lost_segment, make_settings(), start).open()


async def test_an_intent_of_a_lost_session_gets_the_cause_and_its_answer_can_be_filed(desk):
    [answer] = await desk.answers(await desk.send("READ:STATUS", session_id=OLD))

    assert answer.response.error_type == "INFRA_ERROR"
    assert "Nothing was done: the archive's segment" in answer.response.summary
    await write_files(desk.bus, desk.settings.data_dir, [answer])


async def test_an_approval_of_a_lost_card_gets_the_cause(desk):
    [answer] = await desk.answers(await desk.approve())

    assert answer.response.error_type == "INFRA_ERROR"
    assert "Nothing was done: the archive's segment" in answer.response.summary
    assert answer.session_id

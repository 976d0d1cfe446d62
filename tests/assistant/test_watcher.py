import asyncio
import errno
import json
import os
import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from services.assistant.intake.inbox import Inbox
from services.assistant.intake.schema import MAX_INTENT_BYTES
from services.assistant.intake.watcher import BATCH_FILES, FLOOD_FILES, Delays, Watcher, watch
from shared.api.halt_switch import read_halt
from shared.bus import Bus, Worker
from shared.bus.archiver.run import archive
from shared.bus.consumer import Consumer
from shared.bus.sequential_runner import SequentialRunner
from shared.events.control import DeskHalted
from shared.events.intents import IntentAnswered, IntentReceived, intent_trail
from shared.events.notices import NoticeRequested
from shared.views import retention
from tests.assistant.intent_files import SECRET, a_halt, an_id, an_intent
from tests.support import arrival, eventually, stored

NO_DELAYS = Delays(settle=0, grace=0, held_open=0, retry=0, sweep=60)
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs leases and raw names")


@pytest.fixture
def bus(real_bus):
    return real_bus


@pytest.fixture
def inbox(make_settings):
    inbox = Inbox(make_settings().data_dir)
    inbox.listing()
    return inbox


@pytest.fixture
def acting(inbox):
    return inbox.acting


@pytest.fixture
def watcher(bus, inbox):
    return lambda bus=bus, **delays: Watcher(bus, inbox, SECRET, replace(NO_DELAYS, **delays))


async def swept_until(watcher, read, *args):
    async def swept():
        await watcher.sweep()
        return await read(*args)

    return await eventually(swept)


async def empty(inbox, watcher):
    async def is_empty():
        return not inbox.listing()

    await swept_until(watcher, is_empty)


async def received(bus):
    return [event.intent_id for event in await stored(bus, IntentReceived)]


async def refusals(bus):
    return {e.intent_id: e.response.error_type for e in await stored(bus, IntentAnswered)}


async def notices(bus):
    return [notice.title for notice in await stored(bus, NoticeRequested)]


def processed(acting):
    return sorted(path.read_text() for path in (acting / ".processed").iterdir())


async def test_only_the_acting_folder_is_read(bus, make_settings, start):
    """A draft leaves no event, and so can start no worker and no query."""
    settings = make_settings()
    acting, explore = (settings.data_dir / "intents" / name for name in ("acting", "explore"))
    await start(watch(bus, settings, replace(NO_DELAYS, settle=0.02, grace=60)))
    await eventually((acting / ".processed").exists)

    for n in range(10):
        (explore / f"{n}.yaml").write_text(a_halt(n) if n % 2 else an_intent(n))
    (acting / "intent.yaml").write_text(an_intent(99))
    await eventually(lambda: len(list(acting.iterdir())) == 1)

    assert [event.intent_id for event in await stored(bus)] == [an_id(99)]
    assert processed(acting) == [an_intent(99)]
    assert len(list(explore.iterdir())) == 10


@linux_only
async def test_any_name_will_do_and_none_ends_the_watch(bus, acting, make_settings, start):
    await start(watch(bus, make_settings(), replace(NO_DELAYS, grace=0.2, sweep=0.2)))
    (acting / "first").write_text(an_intent(0))
    await arrival(bus, IntentReceived)
    names = [os.fsdecode(b"\xff\xfe"), "x" * 255, "a b\n.yml", ".hidden", "intent.yaml~", "-"]

    for number, name in enumerate(names, 1):
        (acting / name).write_text(an_intent(number))

    await arrival(bus, IntentReceived, 7)
    assert sorted(await received(bus)) == [an_id(number) for number in range(7)]


async def test_a_name_used_again_overwrites_nothing(bus, inbox, acting, watcher):
    for number in (1, 2, 2):
        (acting / "intent.yaml").write_text(an_intent(number))
        await empty(inbox, watcher())

    assert await received(bus) == [an_id(1), an_id(2), an_id(2)]
    assert processed(acting) == [an_intent(1), an_intent(2), an_intent(2)]


async def test_a_file_that_is_moved_back_is_a_new_arrival(bus, inbox, acting, watcher):
    (acting / "a").write_text(an_intent())
    os.utime(acting / "a", (1, 1))
    await empty(inbox, watcher())

    (acting / ".processed/a").rename(acting / "a")
    await empty(inbox, watcher())

    assert await received(bus) == [an_id(), an_id()]


@pytest.mark.parametrize("renames_done", [0, 1])
@pytest.mark.parametrize("text", [an_intent(), "no id"], ids=["sound", "nameless"])
async def test_a_crash_while_moving_a_file_stores_once(
    bus, inbox, acting, watcher, monkeypatch, renames_done, text
):
    (acting / "intent.yaml").write_text(text)
    renames = [Path.rename] * renames_done
    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", lambda *paths: renames.pop()(*paths))
        with pytest.raises(IndexError):
            await empty(inbox, watcher())

    await empty(inbox, watcher())

    assert len(await stored(bus)) == 1
    assert processed(acting) == [text]


async def test_two_replicas_store_each_file_once(bus, inbox, acting, watcher):
    for number in range(20):
        (acting / str(number)).write_text(an_intent(number))

    await asyncio.gather(empty(inbox, watcher()), empty(inbox, watcher()))

    assert sorted(await received(bus)) == [an_id(number) for number in range(20)]
    assert len(processed(acting)) == 20


async def test_a_file_replaced_at_the_last_instant_is_not_lost(
    bus, inbox, acting, watcher, monkeypatch
):
    (acting / "intent.yaml").write_text(an_intent(1))

    def replace_first(path, target):
        monkeypatch.setattr(Path, "rename", rename)
        path.write_text(an_intent(2))
        return rename(path, target)

    rename = Path.rename
    monkeypatch.setattr(Path, "rename", replace_first)
    await empty(inbox, watcher())

    assert await received(bus) == [an_id(1), an_id(2)]


@linux_only
async def test_a_valid_first_half_waits_while_its_writer_has_it_open(bus, inbox, acting, watcher):
    sweeper = watcher()
    with (acting / "intent.yaml").open("w") as file:
        print(an_intent(), end="", file=file, flush=True)
        assert await swept_until(sweeper, notices, bus) == ["An intent is still being written"]
        file.write("payload: {days: 3}\n")
    await empty(inbox, sweeper)

    [event] = await stored(bus, IntentReceived)
    assert event.intent.payload == {"days": 3}


@pytest.mark.parametrize("cut", [0, 30, len(an_intent(more="")), len(an_intent()) - 3])
async def test_a_writer_may_come_back_to_append(bus, inbox, acting, watcher, cut):
    whole, sweeper = an_intent() + "payload: {days: 3}\n", watcher(grace=60)
    (acting / "intent.yaml").write_text(whole[:cut])
    await sweeper.sweep()

    with (acting / "intent.yaml").open("a") as file:
        file.write(whole[cut:])
    await empty(inbox, sweeper)

    [event] = await stored(bus)
    assert event.intent.payload == {"days": 3}


async def test_even_a_file_that_looks_whole_is_left_to_settle(bus, inbox, acting, watcher):
    (acting / "intent.yaml").write_text(an_intent())

    await watcher(settle=60).sweep()

    assert (await stored(bus), list(inbox.listing())) == ([], ["intent.yaml"])


async def test_an_approval_waits_in_case_more_is_written_and_json_does_not(bus, acting, watcher):
    (acting / "approval").write_text(an_intent(1, "APPROVE", "subtype: TAKE\n"))
    (acting / "json").write_text(json.dumps(yaml.load(an_intent(2), yaml.BaseLoader)))
    sweeper = watcher(grace=60)

    assert await swept_until(sweeper, received, bus) == [an_id(2)]


async def test_the_time_that_a_file_lay_in_the_folder_is_stored(bus, inbox, acting, watcher):
    (acting / "a").write_text(an_intent())
    os.utime(acting / "a", (time.time() - 7200,) * 2)

    await empty(inbox, watcher())

    [event] = await stored(bus)
    assert event.waited_seconds == pytest.approx(7200, abs=60)


@linux_only
async def test_a_halt_does_not_wait_for_its_writer_to_close_it(bus, inbox, acting, watcher):
    sweeper = watcher()
    with (acting / "halt.yaml").open("w") as file:
        print(a_halt(), file=file, flush=True)
        await swept_until(sweeper, stored, bus, DeskHalted)
    await empty(inbox, sweeper)

    assert await refusals(bus) == {an_id(): None}
    assert await received(bus) == [an_id()]


async def test_a_draft_or_an_unfinished_file_holds_up_no_other(bus, acting, watcher):
    (acting / "intent.yaml.tmp").write_text(an_intent(1))
    (acting / "unfinished").touch()
    (acting / "whole").write_text(an_intent(2))
    sweeper = watcher(grace=60)

    await swept_until(sweeper, received, bus)

    assert [event.intent_id for event in await stored(bus)] == [an_id(2)]


async def test_what_is_not_a_plain_file_is_refused_unread(bus, inbox, acting, watcher, tmp_path):
    for name in ("one", "two"):
        (tmp_path / name).write_text(a_halt())
    (acting / "soft").symlink_to(tmp_path / "one")
    (acting / "dangling").symlink_to(tmp_path / "nothing")
    (acting / "hard").hardlink_to(tmp_path / "two")
    os.mkfifo(acting / "pipe")
    (acting / "folder").mkdir()
    (acting / "folder/halt.yaml").write_text(a_halt())

    await empty(inbox, watcher())

    names = ["soft", "dangling", "hard", "pipe", "folder"]
    assert await refusals(bus) == dict.fromkeys(names, "SCHEMA_ERROR")
    assert not await stored(bus, DeskHalted)
    assert (acting / ".processed/folder/halt.yaml").exists()


async def test_ten_megabytes_are_refused_under_their_id_from_the_head(bus, inbox, acting, watcher):
    (acting / "big").write_text(an_intent(more="payload:\n  x: " + "y" * 10_000_000))
    assert len(inbox.read("big").data) == MAX_INTENT_BYTES + 1

    await empty(inbox, watcher())

    assert await refusals(bus) == {an_id(): "PAYLOAD_TOO_LARGE"}


async def test_a_forbidden_file_is_an_infra_error_and_a_notice(
    bus, inbox, acting, watcher, monkeypatch
):
    def forbid(path, flags, *mode):  # Root may read anything, so chmod would not do.
        if flags & os.O_NOFOLLOW:
            raise PermissionError(errno.EACCES, "Permission denied")
        return really_open(path, flags, *mode)

    really_open = os.open
    monkeypatch.setattr(os, "open", forbid)
    (acting / "private.yaml").write_text(an_intent())

    await empty(inbox, watcher())

    assert await refusals(bus) == {"private.yaml": "INFRA_ERROR"}
    assert await notices(bus) == ["An intent cannot be read"]


async def test_a_file_that_cannot_be_moved_is_stored_once_and_reported(bus, acting, watcher):
    (acting / ".processed").rmdir()
    (acting / ".processed").touch()
    (acting / "intent.yaml").write_text(an_intent())

    for _ in range(3):
        await swept_until(watcher(), notices, bus)

    assert await received(bus) == [an_id()]
    assert await notices(bus) == ["An intent cannot be moved"]


async def test_files_wait_while_redis_is_unreachable(bus, inbox, acting, watcher, tmp_path):
    (acting / "a").write_text(an_intent(1))
    (acting / "b").write_text(a_halt(2))
    async with Bus(f"unix://{tmp_path}/none") as down:
        await watcher(down).sweep()
    assert sorted(inbox.listing()) == ["a", "b"]

    await empty(inbox, watcher())

    assert await received(bus) == [an_id(2), an_id(1)]


@pytest.fixture
async def lost_segment(redis_url, namespace, clock, inbox, watcher, tmp_path):
    """A bus on which intent 1 was stored long ago, and the segment that held it, moved aside."""
    async with Bus(redis_url, namespace, clock, archive=tmp_path / "archive") as bus:
        (inbox.acting / "old").write_text(an_intent(1))
        await empty(inbox, watcher(bus))
        readers = SequentialRunner(bus, [Worker("assistant", (IntentReceived,), does_nothing)])
        await readers.join()
        await readers.drain()
        await Consumer(bus, "assistant", ["intents"], 1).advance_floor("intents")
        clock.advance(days=365)
        await archive(bus, retention, clock())
        (tmp_path / "archive").rename(tmp_path / "aside")
        yield bus


async def does_nothing(_step):
    return []


async def test_a_resend_that_only_a_lost_segment_could_detect_waits_alone_and_is_reported(
    lost_segment, inbox, acting, watcher, tmp_path
):
    bus, sweeper = lost_segment, watcher(lost_segment)
    (acting / "again").write_text(an_intent(1))
    (acting / "later").write_text(an_intent(2))

    await swept_until(sweeper, bus.trail, intent_trail(an_id(2)))

    [notice] = await bus.trail("@notice/intents")
    assert notice.text.startswith("again in intents/acting: its id was used before")
    assert list(inbox.listing()) == ["again"]
    shutil.copytree(tmp_path / "aside", tmp_path / "archive", dirs_exist_ok=True)
    await empty(inbox, sweeper)
    assert await received(bus) == [an_id(1), an_id(2), an_id(1)]


async def test_a_halt_does_not_wait_for_a_lost_segment(lost_segment, inbox, acting, watcher):
    (acting / "halt").write_text(a_halt(1))

    await empty(inbox, watcher(lost_segment))

    assert await read_halt(lost_segment)


async def test_a_hundred_at_once_are_taken_in_order_of_writing(bus, inbox, acting, watcher):
    for number in range(100):
        text = an_intent(number).replace(":00Z", f":00.{number:03}Z")
        (acting / f"{100 - number}.yaml").write_text(text)

    await empty(inbox, watcher())

    assert await received(bus) == [an_id(number) for number in range(100)]


async def test_a_halt_passes_ten_thousand_which_wait_their_turn(bus, inbox, acting, watcher):
    for number in range(10_000):
        (acting / str(number)).write_text(a_halt(number) if number == 9_000 else an_intent(number))
    flooded = watcher()

    async def after_the_halt():
        return (await received(bus))[1:]

    batch = await swept_until(flooded, after_the_halt)

    assert (await received(bus))[0] == an_id(9_000)
    assert len(batch) <= BATCH_FILES
    assert len(batch) + len(inbox.listing()) == 9_999
    assert sorted(await notices(bus)) == ["A flood of intents", "The desk is halted"]


async def test_a_flood_ends_with_nothing_lost_and_one_notice(bus, inbox, acting, watcher):
    numbers = range(FLOOD_FILES + 1)
    for number in numbers:
        (acting / str(number)).write_text(an_intent(number))

    await empty(inbox, watcher())

    assert sorted(await received(bus)) == sorted(map(an_id, numbers))
    assert await notices(bus) == ["A flood of intents"]

"""Edits of the rules file, and saves from the desk, as the record and each process see them."""

import asyncio

import pytest

from shared.api.follow_rules import RulesFollower, following_rules
from shared.api.health import read_health
from shared.api.rules import RulesChanged, read_rules, save_rules
from shared.bus import Bus
from shared.config.settings import read_settings
from shared.core.errors import UserError
from shared.events.base import Requester
from shared.events.control import RULES_TRAIL
from shared.events.notices import notice_trail

ME = Requester(surface="desk", user_id="trader")


def cap(number):
    return f"[gates]\ndaily_cap = {number}\n"


class Process:
    def __init__(self, bus, folder, text=None, **options):
        folder.mkdir(exist_ok=True)
        self.bus, self.file = bus, folder / "rules.toml"
        if text is not None:
            self.file.write_text(text)
        self.settings = read_settings({"COMMITTEE_DATA_DIR": str(folder)})
        self.source = self.settings.rules_source
        self.follower = RulesFollower(bus, self.source, **options)

    async def cap(self):
        for _ in range(2):
            await self.follower.look()
        return self.settings.rules.gates.daily_cap

    async def problems(self):
        health = await read_health(self.bus, self.settings)
        return [each.text for each in health.problems if "rules" in each.key]


async def notices(bus):
    return [each.title for each in await bus.trail(notice_trail("rules"))]


async def test_an_edit_is_one_event_and_a_save_in_progress_is_none(bus, tmp_path):
    one, two = Process(bus, tmp_path, cap(3)), Process(bus, tmp_path)
    assert (await one.cap(), await two.cap()) == (3, 3)

    one.file.write_text(cap(45)[:-2])
    await one.follower.look()
    one.file.write_text(cap(45))

    assert (await one.cap(), await two.cap()) == (45, 45)
    assert [each.text for each in await bus.trail(RULES_TRAIL)] == [cap(3), cap(45)]
    assert await notices(bus) == ["The rules have changed"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[gates]\ndaily_", "not valid TOML"), ("", "is empty"), (None, "does not exist")],
)
async def test_a_broken_file_keeps_the_last_good_rules_across_a_restart(bus, tmp_path, text, cause):
    first = Process(bus, tmp_path, cap(3))
    await first.cap()
    first.file.unlink() if text is None else first.file.write_text(text)
    assert await first.cap() == 3

    restarted = Process(bus, tmp_path, takes_over=True)
    assert await restarted.cap() == 3
    [problem] = await restarted.problems()
    assert cause in problem

    first.file.write_text(cap(3))
    await restarted.cap()
    assert await restarted.problems() == []
    assert await notices(bus) == ["The rules file cannot be used", "The rules file is valid again"]


async def test_a_broken_file_with_no_good_rules_to_keep_is_an_error(bus, tmp_path):
    with pytest.raises(UserError, match="daily_cap must be"):
        await Process(bus, tmp_path, cap('"x"')).cap()


async def test_replicas_with_different_files_agree_on_the_last_one_saved(bus, tmp_path):
    here, there = Process(bus, tmp_path / "a", cap(3)), Process(bus, tmp_path / "b", cap(4))
    await here.cap()
    await there.cap()
    there.file.write_text(cap(5))
    await there.cap()
    before = await bus.trail(RULES_TRAIL)

    restarted = [Process(bus, tmp_path / name) for name in ("a", "b", "no-file")]
    assert [await each.cap() for each in (*restarted, here, there)] == [5] * 5
    assert await bus.trail(RULES_TRAIL) == before
    assert await Process(bus, tmp_path / "a", takes_over=True).cap() == 3


async def test_a_save_is_one_event_and_never_overwrites_a_change(bus, tmp_path):
    desk = Process(bus, tmp_path, cap(30))
    await desk.cap()
    opened = await read_rules(bus, desk.source)

    saved = await save_rules(
        bus, desk.source, "[gates]\r\ndaily_cap = 4\r\n", based_on=opened.id, by=ME
    )
    assert (desk.file.read_text(), desk.settings.rules.gates.daily_cap) == (cap(4), 4)
    await desk.cap()
    assert len(await bus.trail(RULES_TRAIL)) == 2

    with pytest.raises(RulesChanged):
        await save_rules(bus, desk.source, cap(5), based_on=opened.id, by=ME)
    desk.file.write_text(cap(6))  # No worker has seen it yet.
    with pytest.raises(RulesChanged):
        await save_rules(bus, desk.source, cap(5), based_on=saved.id, by=ME)
    assert await desk.cap() == 6


@pytest.mark.parametrize("text", [cap(3), "[gates"])
async def test_the_rules_are_recorded_again_after_redis_loses_them(real_bus, tmp_path, text):
    worker = Process(real_bus, tmp_path, cap(3))
    await worker.cap()
    worker.file.write_text(text)
    await worker.cap()

    keys = await real_bus.connection.call("KEYS", f"{real_bus.connection.prefix}*")
    await real_bus.connection.call("DEL", *keys)

    assert await worker.cap() == 3
    assert await Process(real_bus, tmp_path / "no-file").cap() == 3


async def test_a_start_that_waits_for_redis_can_raise_the_alarm(start, clock, tmp_path):
    raised = asyncio.Event()

    async def alarm():
        raised.set()

    async def run():
        async with Bus(f"unix://{tmp_path}/down", "committee", clock) as bus:
            source = Process(bus, tmp_path, "[gates").source
            async with following_rules(bus, source, while_waiting=alarm):
                pytest.fail("it started with no rules")

    await start(run())
    await asyncio.wait_for(raised.wait(), 20)

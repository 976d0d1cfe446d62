"""From a failure to the trader's phone, on a clock that moves five seconds at each look."""

import asyncio
from functools import partial

import fakeredis
import pytest

from services.watchdog import worker as watchdog
from services.watchdog.decide import Patience
from shared.api.health import read_health
from shared.bus import Bus, ConsumerConfig, Worker
from shared.bus.consumer import Consumer
from shared.bus.health_data import record_archive_result
from shared.config.workers import WORKERS
from shared.core.errors import Outage
from shared.events.alarms import AlarmEvent
from shared.events.alerts import SignalReceived
from shared.views.health import Disk
from shared.views.worker_health import Limits
from tests.builders import a_signal, received
from tests.fakes.discord import CHANNEL_ID, FakeDiscord
from tests.fakes.telegram import FakeTelegram
from tests.support import eventually, stop, stored

BRISK = ConsumerConfig(
    tick=0.01, heartbeat=0, lease=1, reclaim=0.05, first_retry=0.02, longest_retry=0.05
)
OTHERS = [name for name in WORKERS if name != "watchdog"]


class Scene:
    """Heartbeats that can be silenced, and whatever has been heard at Discord and Telegram."""

    def __init__(self, bus, clock, settings, start, discord, telegram):
        self.bus, self.clock, self.settings, self.start = bus, clock, settings, start
        self.discord, self.telegram = discord, telegram
        self.beating = {name: Consumer(bus, name, (), 10) for name in OTHERS}

    async def watchdog(self):
        return await self.start(watchdog.run(self.bus, self.settings, BRISK, Patience(look=0.01)))

    async def deputy(self):
        await self.start(watchdog.monitor_watchdog(self.bus, self.settings, Patience(look=0.01)))

    def revive(self, name):
        self.beating[name] = Consumer(self.bus, name, (), 10)

    async def passing(self, seconds):
        for _ in range(seconds // 5):
            self.clock.advance(seconds=5)
            beats = (member.beat() for member in self.beating.values())
            await asyncio.gather(*beats, return_exceptions=True)
            await asyncio.sleep(0.03)

    def headings(self):
        at_discord = [message["content"] for message in self.discord.messages]
        at_telegram = [message["text"] for message in self.telegram.messages]
        return [[text.split("\n")[0] for text in texts] for texts in (at_discord, at_telegram)]

    async def hears(self, *headings):
        """Let time pass until both have heard as much, and a while longer for any double."""

        async def enough():
            await self.passing(5)
            return min(map(len, self.headings())) >= len(headings)

        await eventually(enough)
        await self.passing(35)
        assert self.headings() == [list(headings)] * 2


@pytest.fixture
async def scene_on(clock, make_settings, start):
    async with FakeDiscord() as discord, FakeTelegram() as telegram:
        ping = {"COMMITTEE_PING_URL": f"{telegram.url}/ping/"}
        channels = {"COMMITTEE_CHANNEL_ID": 1, "COMMITTEE_ALARM_CHANNEL_ID": CHANNEL_ID}
        settings = make_settings(**discord.env | channels | telegram.env | ping)
        yield partial(
            Scene, clock=clock, settings=settings, start=start, discord=discord, telegram=telegram
        )


@pytest.fixture
def scene(real_bus, scene_on):
    return scene_on(real_bus)


def down(name):
    return f"ALARM: The {name} worker is down"


def well(name):
    return f"ALL CLEAR: The {name} worker is no longer in trouble"


async def test_each_worker_killed_gives_one_alarm_and_one_all_clear_from_two_watchdogs(scene):
    first, _ = await scene.watchdog(), await scene.watchdog()
    await scene.passing(30)

    for name in OTHERS:
        del scene.beating[name]
        await scene.passing(5)
    await eventually(lambda: told(scene, len(OTHERS)))
    await stop(first)
    await scene.watchdog()
    await scene.passing(30)
    for name in OTHERS:
        scene.revive(name)
    await eventually(lambda: told(scene, 2 * len(OTHERS)))
    await scene.passing(35)

    expected = sorted([*map(down, OTHERS), *map(well, OTHERS)])
    assert [sorted(each) for each in scene.headings()] == [expected] * 2
    assert scene.telegram.pings == 3  # Each watchdog's first.


async def told(scene, count):
    await scene.passing(5)
    return min(map(len, scene.headings())) >= count


async def test_the_workers_miss_the_watchdog_with_one_voice(scene):
    await Consumer(scene.bus, "watchdog", (), 10).beat()
    for _ in range(3):
        await scene.deputy()
    await scene.hears(down("watchdog"))

    await scene.watchdog()

    await scene.hears(down("watchdog"), well("watchdog"))


@pytest.mark.parametrize("watchdogs", [2, 0])
async def test_redis_away_is_one_alarm_and_is_recorded_afterwards(scene_on, clock, watchdogs):
    server = fakeredis.FakeServer()
    scene = scene_on(Bus(fakeredis.FakeAsyncRedis(server=server, protocol=2), clock=clock))
    await scene.deputy()
    for _ in range(watchdogs):
        await scene.watchdog()
    await scene.passing(10)

    server.connected = False
    await scene.hears("ALARM: Redis is away")
    assert (await read_health(scene.bus, scene.settings)).tier == "DOWN"
    server.connected = True

    await scene.hears("ALARM: Redis is away", "ALL CLEAR: Redis is back")
    assert [event.key for event in await stored(scene.bus, AlarmEvent)] == ["redis", "redis"]


async def test_redis_away_on_a_full_disk_says_so(scene_on, clock, monkeypatch):
    monkeypatch.setattr("shared.api.health._disk", lambda _: Disk(free_bytes=0, total_bytes=1))
    away = fakeredis.FakeAsyncRedis(connected=False, protocol=2)
    scene = scene_on(Bus(away, clock=clock))
    await scene.watchdog()

    await scene.hears("ALARM: Redis is away")

    assert "disk has 0 MB free" in scene.telegram.messages[0]["text"]


async def test_a_redis_that_is_back_before_it_is_missed_is_still_told_once(scene, monkeypatch):
    await scene.watchdog()
    await scene.watchdog()
    await scene.passing(30)

    async def another_life(*_):
        return {"run_id": "another"}

    monkeypatch.setattr("shared.api.health.read_info", another_life)

    await scene.hears("ALARM: Redis stopped, and was started again", "ALL CLEAR: Redis is back")


async def test_a_health_check_that_keeps_failing_is_an_alarm_too(scene):
    await scene.watchdog()
    heartbeats = scene.bus.connection.prefix + "workers"

    await scene.bus.connection.call("HSET", heartbeats, "garbled", "{")
    await scene.hears(alarm := "ALARM: The health check keeps failing")
    await scene.bus.connection.call("HDEL", heartbeats, "garbled")

    await scene.hears(alarm, "ALL CLEAR: The health check works again")


async def test_archiving_may_fail_once_but_not_twice(real_bus, make_settings):
    async def after(failure):
        await record_archive_result(real_bus, failure)
        health = await read_health(real_bus, make_settings())
        return [each.text for each in health.troubles if each.key == "archive"]

    assert await after("no room") == []
    assert await after("no room") == ["2 rounds in a row, so Redis grows: no room"]
    assert await after(None) == []


async def test_an_alarm_outlasts_telegram_being_down_and_a_restart_and_is_not_doubled(scene):
    scene.telegram.is_up = False
    first = await scene.watchdog()
    await scene.passing(10)
    await scene.beating.pop("auditor").leave()

    async def only_discord_heard():
        await scene.passing(5)
        return scene.discord.messages and scene.telegram.refusals > 3

    await eventually(only_discord_heard)
    await stop(first)
    scene.telegram.is_up = True
    await scene.watchdog()

    await scene.hears(down("auditor"))
    assert len(scene.discord.posts) == 1


async def test_a_night_asleep_is_no_trouble(scene):
    await scene.watchdog()
    await scene.passing(30)
    beating, scene.beating = scene.beating, {}

    scene.clock.advance(hours=8)
    await scene.passing(10)
    scene.beating = beating

    await scene.hears()


async def test_a_stuck_worker_says_what_it_is_waiting_for(real_bus, clock, start, make_settings):
    async def handle(_):
        raise Outage("the moon is away")

    await start(real_bus, Worker("gatekeeper", (SignalReceived,), handle), BRISK)
    await real_bus.append(received(a_signal()))

    async def troubles():
        clock.advance(seconds=1)
        health = await read_health(real_bus, make_settings(), Limits(stall=0.1))
        return [each for each in health.troubles if "the moon is away" in each.text]

    [trouble] = await eventually(troubles)
    assert trouble.title == "The gatekeeper worker is stuck"


async def test_a_source_that_goes_quiet_is_named_as_plain_text(scene):
    await scene.bus.append(received(a_signal(strategy="@everyone *Sniper*")))
    await scene.watchdog()
    scene.clock.advance(days=7)

    await eventually(lambda: told(scene, 1))

    assert scene.headings() == [
        ["ALARM: The alert source @\u200beveryone \\*sniper\\* has gone quiet"],
        ["ALARM: The alert source @everyone *sniper* has gone quiet"],
    ]
    assert scene.discord.posts[0]["allowed_mentions"] == {"parse": []}

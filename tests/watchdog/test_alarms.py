"""From a failure to an alarm in Discord and Telegram, on a clock that moves 5 s per check."""

import asyncio
import os
import signal

import fakeredis
import pytest

from services.watchdog import worker as watchdog
from services.watchdog.decide import Timing
from shared.api.health import read_health
from shared.bus import Bus, ConsumerConfig, Worker
from shared.bus.consumer import Consumer
from shared.bus.health_data import read_info, record_archive_result
from shared.bus.server.embedded import EmbeddedServer
from shared.config.workers import WORKERS
from shared.core.errors import Outage
from shared.events.alarms import AlarmEvent
from shared.events.alerts import SignalReceived
from shared.views.worker_health import Limits
from tests.builders import a_signal, received
from tests.fakes.discord import CHANNEL_ID, FakeDiscord
from tests.fakes.telegram import FakeTelegram
from tests.support import eventually, stop, stored

FAST = ConsumerConfig(
    tick=0.01, heartbeat=0, lease=1, reclaim=0.05, first_retry=0.02, longest_retry=0.05
)
OTHERS = [name for name in WORKERS if name != "watchdog"]


class Harness:
    """Worker heartbeats that a test can stop, and the messages that Discord and Telegram got."""

    def __init__(self, bus, clock, settings, start, discord, telegram):
        self.bus, self.clock, self.settings, self.start = bus, clock, settings, start
        self.discord, self.telegram = discord, telegram
        self.beating = {name: Consumer(bus, name, (), 10) for name in OTHERS}

    async def watchdog(self):
        return await self.start(
            watchdog.run(self.bus, self.settings, FAST, Timing(check_interval=0.01))
        )

    async def backup_check(self):
        await self.start(
            watchdog.monitor_watchdog(self.bus, self.settings, Timing(check_interval=0.01))
        )

    def restart(self, name):
        self.beating[name] = Consumer(self.bus, name, (), 10)

    async def advance(self, seconds):
        for _ in range(seconds // 5):
            self.clock.advance(seconds=5)
            beats = (consumer.beat() for consumer in self.beating.values())
            await asyncio.gather(*beats, return_exceptions=True)
            await asyncio.sleep(0.03)

    def headings(self):
        at_discord = [message["content"] for message in self.discord.messages]
        at_telegram = [message["text"] for message in self.telegram.messages]
        return [[text.split("\n")[0] for text in texts] for texts in (at_discord, at_telegram)]

    async def advance_until(self, count):
        async def has_enough():
            await self.advance(5)
            return min(map(len, self.headings())) >= count

        await eventually(has_enough)

    async def expect(self, *headings):
        """Advance until both channels have that many messages, then longer to catch duplicates."""
        await self.advance_until(len(headings))
        await self.advance(35)
        assert self.headings() == [list(headings)] * 2


@pytest.fixture
async def harness_on(clock, make_settings, start):
    async with FakeDiscord() as discord, FakeTelegram() as telegram:
        ping = {"COMMITTEE_PING_URL": f"{telegram.url}/ping/"}
        channels = {"COMMITTEE_CHANNEL_ID": 1, "COMMITTEE_ALARM_CHANNEL_ID": CHANNEL_ID}
        variables = discord.env | channels | telegram.env | ping
        yield lambda bus: Harness(bus, clock, make_settings(**variables), start, discord, telegram)


@pytest.fixture
def harness(real_bus, harness_on):
    return harness_on(real_bus)


def down(name):
    return f"ALARM: The {name} worker is down"


def recovered(name):
    return f"ALL CLEAR: The {name} worker has recovered"


async def test_each_worker_killed_gives_one_alarm_and_one_all_clear_from_two_watchdogs(harness):
    first, _ = await harness.watchdog(), await harness.watchdog()
    await harness.advance(30)

    for name in OTHERS:
        del harness.beating[name]
        await harness.advance(5)
    await harness.advance_until(len(OTHERS))
    await stop(first)
    await harness.watchdog()
    await harness.advance(30)
    for name in OTHERS:
        harness.restart(name)
    await harness.advance_until(2 * len(OTHERS))
    await harness.advance(35)

    expected = sorted([*map(down, OTHERS), *map(recovered, OTHERS)])
    assert [sorted(each) for each in harness.headings()] == [expected] * 2
    assert harness.telegram.pings == 3  # Each watchdog's first.


async def test_three_workers_raise_one_alarm_for_a_dead_watchdog(harness):
    await Consumer(harness.bus, "watchdog", (), 10).beat()
    for _ in range(3):
        await harness.backup_check()
    await harness.expect(down("watchdog"))

    await harness.watchdog()

    await harness.expect(down("watchdog"), recovered("watchdog"))


@pytest.mark.parametrize("watchdogs", [2, 0])
async def test_a_redis_outage_is_one_alarm_and_is_recorded_afterwards(harness_on, clock, watchdogs):
    server = fakeredis.FakeServer()
    harness = harness_on(Bus(fakeredis.FakeAsyncRedis(server=server, protocol=2), clock=clock))
    await harness.backup_check()
    for _ in range(watchdogs):
        await harness.watchdog()
    await harness.advance(10)

    server.connected = False
    await harness.expect("ALARM: Redis is unreachable")
    assert (await read_health(harness.bus, harness.settings)).tier == "DOWN"
    server.connected = True

    await harness.expect("ALARM: Redis is unreachable", "ALL CLEAR: Redis is back")
    assert [event.key for event in await stored(harness.bus, AlarmEvent)] == ["redis", "redis"]


async def test_a_redis_outage_alarm_mentions_a_disk_that_is_short_of_space(
    harness_on, clock, tmp_path
):
    (tmp_path / "data").mkdir(exist_ok=True)
    (tmp_path / "data/rules.toml").write_text("watchdog.min_free_mb = 1_000_000_000")
    harness = harness_on(Bus(fakeredis.FakeAsyncRedis(connected=False, protocol=2), clock=clock))
    await harness.watchdog()

    await harness.expect("ALARM: Redis is unreachable")

    assert "MB free. Free some space." in harness.telegram.messages[0]["text"]


async def test_a_redis_restart_between_two_checks_raises_one_alarm(harness_on, clock, tmp_path):
    async with EmbeddedServer(tmp_path / "redis") as server, Bus(server.url, clock=clock) as bus:
        harness = harness_on(bus)
        tasks = [
            await harness.start(server.supervise()),
            await harness.watchdog(),
            await harness.watchdog(),
        ]
        await eventually(lambda: harness.telegram.pings == 2)  # Each has made its first check.

        os.kill(int((await read_info(bus, "server"))["process_id"]), signal.SIGKILL)
        await eventually(
            lambda: harness.telegram.messages, 20
        )  # The clock does not move meanwhile.

        await harness.expect(
            "ALARM: Redis stopped, and was started again", "ALL CLEAR: Redis is back"
        )
        for each in tasks:
            await stop(each)


async def test_a_health_check_that_keeps_failing_is_an_alarm_too(harness):
    await harness.watchdog()
    heartbeats = harness.bus.connection.prefix + "workers"

    await harness.bus.connection.call("HSET", heartbeats, "garbled", "{")
    await harness.expect(alarm := "ALARM: The health check keeps failing")
    await harness.bus.connection.call("HDEL", heartbeats, "garbled")

    await harness.expect(alarm, "ALL CLEAR: The health check works again")


async def test_archiving_may_fail_once_but_not_twice(real_bus, make_settings):
    async def after(failure):
        await record_archive_result(real_bus, failure)
        health = await read_health(real_bus, make_settings())
        return [each.text for each in health.problems if each.key == "archive"]

    assert await after("no room") == []
    assert await after("no room") == ["2 rounds in a row, so Redis grows: no room"]
    assert await after(None) == []


async def test_an_alarm_survives_a_telegram_outage_and_a_restart_without_duplicates(harness):
    harness.telegram.is_up = False
    first = await harness.watchdog()
    await harness.advance(10)
    await harness.beating.pop("auditor").leave()

    async def only_discord_got_it():
        await harness.advance(5)
        return harness.discord.messages and harness.telegram.refusals > 3

    await eventually(only_discord_got_it)
    await stop(first)
    harness.telegram.is_up = True
    await harness.watchdog()

    await harness.expect(down("auditor"))
    assert len(harness.discord.posts) == 1


async def test_a_night_asleep_raises_no_alarm(harness):
    await harness.watchdog()
    await harness.advance(30)
    beating, harness.beating = harness.beating, {}

    harness.clock.advance(hours=8)
    await harness.advance(10)
    harness.beating = beating

    await harness.expect()


async def test_a_stuck_worker_says_what_it_is_waiting_for(real_bus, clock, start, make_settings):
    async def handle(_):
        raise Outage("the feed is unreachable")

    await start(real_bus, Worker("gatekeeper", (SignalReceived,), handle), FAST)
    await real_bus.append(received(a_signal()))

    async def problems():
        clock.advance(seconds=1)
        health = await read_health(real_bus, make_settings(), Limits(stall=0.1))
        return [each for each in health.problems if "the feed is unreachable" in each.text]

    [problem] = await eventually(problems)
    assert problem.title == "The gatekeeper worker is stuck"


async def test_a_source_that_goes_quiet_is_named_as_plain_text(harness):
    await harness.bus.append(received(a_signal(strategy="@everyone *Sniper*")))
    await harness.watchdog()
    harness.clock.advance(days=7)

    await harness.advance_until(1)

    assert harness.headings() == [
        ["ALARM: The alert source @\u200beveryone \\*sniper\\* has gone quiet"],
        ["ALARM: The alert source @everyone *sniper* has gone quiet"],
    ]
    assert harness.discord.posts[0]["allowed_mentions"] == {"parse": []}

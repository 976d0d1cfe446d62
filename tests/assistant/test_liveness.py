from datetime import timedelta

from services.cli.wiring import Wiring
from services.watchdog import worker as watchdog
from services.watchdog.decide import Timing
from shared.bus import Bus, ConsumerConfig
from shared.bus.consumer import hosts_running
from tests.builders import NOW
from tests.fakes.telegram import FakeTelegram
from tests.support import FakeClock, eventually

BRISK = ConsumerConfig(tick=0.01, heartbeat=0)


async def test_an_assistant_that_falls_silent_rings_telegram_within_a_minute(
    real_bus, redis_url, namespace, clock, make_settings, start
):
    """Its own clock stands still, so its heartbeat ages as a killed one's does."""
    async with FakeTelegram() as telegram, Bus(redis_url, namespace, FakeClock()) as frozen:
        settings = make_settings(**telegram.env)
        await start(Wiring(frozen, settings).run("assistant"))
        await eventually(lambda: hosts_running(real_bus, "assistant"))
        await start(watchdog.run(real_bus, settings, BRISK, Timing(check_interval=0.01)))

        def rings():
            clock.now = min(clock.now + timedelta(seconds=1), NOW + timedelta(seconds=60))
            return telegram.messages

        [alarm] = await eventually(rings)

    assert alarm["text"].startswith("ALARM: The assistant worker is down")

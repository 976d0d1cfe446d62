"""The watchdog: health in; alarms, all-clears and pings out. And the watch that is kept on it."""

import asyncio
from functools import partial

import structlog

from services.watchdog.channels import Channel, Request, channels, fetch
from services.watchdog.decide import Patience
from services.watchdog.health_loop import Lookout
from shared.api.health import read_health_and_data
from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.bus.health_data import forget_replicas, read_health_data, record_last_seen
from shared.config.settings import Settings
from shared.core.errors import Outage
from shared.events.alarms import AlarmCleared, AlarmEvent, AlarmRaised
from shared.events.alerts import SignalReceived
from shared.views.feed_health import source_of
from shared.views.health import Health
from shared.views.problems import worker_problem
from shared.views.worker_health import Limits, replaced, worker_health

log = structlog.get_logger()

GROUP = "watchdog"
_UNHURRIED = ConsumerConfig(tick=2.5, reclaim=5)  # These groups are nearly always idle.


async def run(
    bus: Bus,
    settings: Settings,
    consumer_config: ConsumerConfig = _UNHURRIED,
    patience: Patience | None = None,
    limits: Limits | None = None,
) -> None:
    """Watch until cancelled. Redis need not be up for it to start."""
    patience, heard_in = patience or Patience(), channels(settings)
    lookout = Lookout(bus, settings, heard_in, patience)
    workers = [Worker(GROUP, (SignalReceived,), _note_sources, batch=1000, low_priority=True)]
    for channel in heard_in:  # A group each, so that one being down holds up no other.
        deliver = partial(_deliver, channel)
        workers.append(Worker(f"alarms-{channel.name}", (AlarmRaised, AlarmCleared), deliver))
    async with asyncio.TaskGroup() as tasks:
        for worker in workers:
            tasks.create_task(consume(bus, worker, consumer_config))
        if settings.ping_url:
            tasks.create_task(_keep_pinging(settings.ping_url, lookout, patience.ping))
        await lookout.keep_looking(partial(_read_all, bus, settings, limits or Limits()))


async def monitor_watchdog(
    bus: Bus, settings: Settings, patience: Patience | None = None, limits: Limits | None = None
) -> None:
    """For any other worker's process: speak if the watchdog cannot. Runs until cancelled."""
    patience = patience or Patience()
    # Later than the watchdog, whose word on Redis should come first.
    patience = patience._replace(restart=1.5 * patience.restart)
    lookout = Lookout(bus, settings, channels(settings), patience, only=f"worker:{GROUP}")
    await lookout.keep_looking(partial(_read_watchdog, bus, settings, limits or Limits()))


async def _read_all(bus: Bus, settings: Settings, limits: Limits) -> Health:
    health, health_data = await read_health_and_data(bus, settings, limits)
    await forget_replicas(bus, replaced(health_data, limits, health.at))
    return health


async def _read_watchdog(bus: Bus, settings: Settings, limits: Limits) -> Health:
    await bus.check_writable()  # Else it could not beat, however well it is.
    worker = worker_health(GROUP, await read_health_data(bus), limits, bus.clock())
    trouble = None if worker.is_running else worker_problem(worker)
    troubles = (trouble,) if trouble and trouble.key not in settings.rules.watchdog.ignore else ()
    return Health(at=bus.clock(), workers=(worker,), troubles=troubles)


async def _note_sources(step: Step[SignalReceived]) -> tuple[()]:
    in_order = sorted(step.events, key=lambda alert: alert.at)
    await record_last_seen(step.bus, {name: a.at for a in in_order if (name := source_of(a))})
    return ()


async def _deliver(channel: Channel, step: Step[AlarmEvent]) -> tuple[()]:
    if channel.name in step.event.owed_to:
        await channel.send(step.event)
    return ()


async def _keep_pinging(url: str, lookout: Lookout, seconds: float) -> None:
    failing = False
    while True:
        await lookout.redis_is_well.wait()
        try:
            await fetch("COMMITTEE_PING_URL", Request(url))
            failing = False
        except Outage as outage:
            if not failing:
                log.warning("the ping is failing", cause=str(outage))
            failing = True
        await asyncio.sleep(seconds)

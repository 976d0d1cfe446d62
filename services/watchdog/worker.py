"""The watchdog worker, and the backup check by which the other workers monitor it."""

import asyncio
from functools import partial

from msgspec.structs import replace

from services.watchdog.channels import Channel, Request, channels, fetch
from services.watchdog.decide import Timing
from services.watchdog.health_loop import HealthLoop
from shared.api.health import read_health_and_data
from shared.bus import Bus, ConsumerConfig, Step, Worker, consume
from shared.bus.health_data import forget_replicas, read_heartbeats, record_last_seen
from shared.config.settings import Settings
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.alarms import AlarmCleared, AlarmEvent, AlarmRaised
from shared.events.alerts import SignalReceived
from shared.views.feed_health import source_of
from shared.views.health import RULES_PROBLEM, Health
from shared.views.problems import worker_problem
from shared.views.worker_health import Limits, replaced_replicas, worker_health

GROUP = "watchdog"
_MOSTLY_IDLE = ConsumerConfig(tick=2.5, reclaim=5)
_DEFAULT_TIMING = Timing()


async def run(
    bus: Bus,
    settings: Settings,
    consumer_config: ConsumerConfig = _MOSTLY_IDLE,
    timing: Timing = _DEFAULT_TIMING,
) -> None:
    """Check health until cancelled. It starts even if Redis is down."""
    destinations = channels(settings)
    loop = HealthLoop(bus, settings, destinations, timing)
    workers = [Worker(GROUP, (SignalReceived,), _record_sources, batch=1000, low_priority=True)]
    for channel in destinations:  # A group each, so that one being down delays no other.
        deliver = partial(_deliver, channel)
        workers.append(Worker(f"alarms-{channel.name}", (AlarmRaised, AlarmCleared), deliver))
    async with asyncio.TaskGroup() as tasks:
        for worker in workers:
            tasks.create_task(consume(bus, worker, consumer_config))
        if settings.ping_url:
            tasks.create_task(_keep_pinging(settings.ping_url, loop, timing.ping_interval))
        await loop.run(partial(_read_health, bus, settings))


async def monitor_watchdog(bus: Bus, settings: Settings, timing: Timing = _DEFAULT_TIMING) -> None:
    """Raise the alarm if the watchdog or Redis is down. Every other worker's process runs this."""
    # Wait longer than the watchdog does, so that it reports a Redis outage first.
    timing = timing._replace(restart_allowance=1.5 * timing.restart_allowance)
    loop = HealthLoop(bus, settings, channels(settings), timing, only=f"worker:{GROUP}")
    await loop.run(partial(_read_watchdog_health, bus, settings))


async def _read_health(bus: Bus, settings: Settings) -> Health:
    health, health_data = await read_health_and_data(bus, settings, Limits())
    await forget_replicas(bus, replaced_replicas(health_data, Limits(), health.at))
    # A broken rules file has had its notice, so it gets no alarm as well.
    return replace(health, problems=tuple(p for p in health.problems if p.key != RULES_PROBLEM))


async def _read_watchdog_health(bus: Bus, settings: Settings) -> Health:
    await bus.check_writable()  # Otherwise even a healthy watchdog has no heartbeat.
    worker = worker_health(GROUP, await read_heartbeats(bus), Limits(), bus.clock())
    problem = None if worker.is_running else worker_problem(worker)
    problems = (problem,) if problem and problem.key not in settings.rules.watchdog.ignore else ()
    return Health(at=bus.clock(), workers=(worker,), problems=problems)


async def _record_sources(step: Step[SignalReceived]) -> tuple[()]:
    in_order = sorted(step.events, key=lambda alert: alert.at)
    await record_last_seen(step.bus, {name: a.at for a in in_order if (name := source_of(a))})
    return ()


async def _deliver(channel: Channel, step: Step[AlarmEvent]) -> tuple[()]:
    if channel.name in step.event.owed_to:
        await channel.send(step.event)
    return ()


async def _keep_pinging(url: str, loop: HealthLoop, seconds: float) -> None:
    failing = False
    while True:
        await loop.redis_is_up.wait()
        try:
            await fetch("COMMITTEE_PING_URL", Request(url))
            failing = False
        except Outage as outage:
            if not failing:
                log.warning("the ping is failing", cause=str(outage))
            failing = True
        await asyncio.sleep(seconds)

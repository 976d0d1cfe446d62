"""Reading the health view: a few round trips, however long the history."""

import asyncio
import shutil
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from shared.bus import Bus
from shared.bus.archiver.verify_segments import faulty_segments
from shared.bus.health_data import parse_memory, read_health_data, read_info, read_status
from shared.bus.recovery.loss_records import read_losses
from shared.config.settings import Settings
from shared.config.workers import WORKERS
from shared.core.errors import Outage
from shared.events.bus_events import DEAD_LETTERS_TRAIL
from shared.events.control import HALT_TRAIL
from shared.events.health_records import HealthData
from shared.events.model_calls import budget_trail, provider_trail
from shared.events.regime import REGIME_TRAIL
from shared.views import feed_health
from shared.views.backups import BACKUP_STATUS, BackupStatus
from shared.views.dead_letters import open_dead_letters
from shared.views.feed_health import Feed
from shared.views.halt import active_halt
from shared.views.health import Disk, Health, diagnose
from shared.views.model_spending import day_spend, last_pause
from shared.views.regime import regime_view
from shared.views.worker_health import Limits, mcp_health, worker_health

HEALTH_TIMEOUT_SECONDS = 4
_MAX_DEAD_LETTERS = 1000


async def read_health(bus: Bus, settings: Settings, limits: Limits | None = None) -> Health:
    """Does not raise if Redis is unreachable: that is reported like any other problem."""
    health, _ = await read_health_and_data(bus, settings, limits or Limits())
    return health


async def read_health_and_data(
    bus: Bus, settings: Settings, limits: Limits
) -> tuple[Health, HealthData]:
    """Health, and the raw data that it was computed from."""
    settings, faults = settings.with_defaults(), dict(settings.faults)
    if (source := settings.rules_source).recorded:  # The file may have changed since the start.
        faults.pop("rules", None)
    try:
        async with asyncio.timeout(HEALTH_TIMEOUT_SECONDS):
            await bus.check_writable()
            health_data = await read_health_data(bus)
            health = await _collect(bus, settings, health_data, limits)
    except (Outage, TimeoutError) as error:
        cause, health_data = str(error) or "Redis is unreachable: it does not answer", HealthData()
        losses = tuple(bus.watermark.open_losses) if bus.watermark else ()
        health = Health(at=bus.clock(), redis_outage=cause, losses=losses)
    health = replace(
        health, disk=_disk(settings.data_dir), setting_faults=faults, rules_fault=source.fault
    )
    return diagnose(health, settings.rules.watchdog), health_data


def worker_limits(settings: Settings, base: Limits | None = None) -> Limits:
    """How long each worker may take, and how far it may fall behind, under these settings."""
    rules = settings.rules
    extra_stall = {
        "committee": rules.llm.deadline_seconds if settings.card_llm else 0,
        "assistant": 60 * rules.assistant.work_minutes,
        "replay": 60 * rules.assistant.work_minutes,
        "research": 60 * (rules.research.max_minutes + 5),  # Its last data may come after that.
        "earnings": rules.earnings.max_calls * rules.earnings.call_seconds + 600,  # With reading.
        "filings": 120,  # One poll of EDGAR for every watched ticker.
    }
    return (base or Limits())._replace(
        extra_stall=extra_stall, backlog_entries=rules.watchdog.max_backlog
    )


async def _collect(bus: Bus, settings: Settings, health_data: HealthData, limits: Limits) -> Health:
    now, rules = bus.clock(), settings.rules
    providers = settings.llm.providers if settings.llm else {}
    accounts = {name: provider.account for name, provider in providers.items()}
    today = rules.gates.day_of(now)
    cards, jobs = budget_trail(today), budget_trail(today, of_jobs=True)
    pauses = map(provider_trail, accounts.values())
    subjects = HALT_TRAIL, REGIME_TRAIL, DEAD_LETTERS_TRAIL, cards, jobs, *pauses
    last = {name: trail.events for name, trail in (await bus.trails(subjects, last=1)).items()}
    dead_letters = (
        await bus.trail(DEAD_LETTERS_TRAIL, last=_MAX_DEAD_LETTERS)
        if last[DEAD_LETTERS_TRAIL]
        else []
    )
    observed = regime_view(last).observed
    limits = worker_limits(settings, limits)
    info = await read_info(bus, "server", "memory")
    return Health(
        at=now,
        redis_run_id=info.get("run_id"),
        memory=parse_memory(info),
        losses=tuple((await read_losses(bus)).open),
        faulty_segments=await faulty_segments(bus),
        workers=(
            *(worker_health(name, health_data, limits, now) for name in WORKERS),
            *mcp_health(health_data, limits, now),
        ),
        backlogs=tuple(health_data.backlogs),
        halt=active_halt(last[HALT_TRAIL]),
        dead_letters=tuple(open_dead_letters(dead_letters)),
        feeds=(
            feed_health.regime_feed(observed, settings.poll_seconds, now),
            Feed("market-data", "off")
            if settings.market_data == "off"
            else feed_health.reading_feed("market-data", "SPY and VIX", observed),
            feed_health.upstream_feed(health_data.poll, observed)
            if settings.upstream
            else Feed("upstream", "off"),
        ),
        sources=tuple(feed_health.sources_in(health_data.last_alerts, rules.watchdog, now)),
        model_outages={
            name: cause
            for name, account in accounts.items()
            if (
                cause := feed_health.model_outage(
                    account, last[provider_trail(account)], health_data.calls
                )
            )
        },
        model_pauses={
            name: pause
            for name, account in accounts.items()
            if (pause := last_pause(last[provider_trail(account)]))
        },
        archiving=health_data.archiving,
        spent=day_spend(last[cards]),
        jobs_spent=day_spend(last[jobs]),
        backup=await read_status(bus, BACKUP_STATUS, BackupStatus),
    )


def _disk(folder: Path) -> Disk | None:
    for path in (folder, *folder.parents):  # The folder may not have been made yet.
        with suppress(OSError):
            usage = shutil.disk_usage(path)
            return Disk(usage.free, usage.total)
    return None

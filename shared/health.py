"""Reading the health view: a few round trips, however long the history."""

import asyncio
import shutil
from contextlib import suppress
from pathlib import Path
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from shared.bus import Bus
from shared.bus.archive.checking import faulty_segments
from shared.bus.backup_status import read_backup_status
from shared.bus.losses import read_losses
from shared.bus.vitals import memory_in, read_info, read_vitals
from shared.errors import Outage
from shared.events.calls import budget_trail, provider_trail
from shared.events.control import HALT_TRAIL
from shared.events.housekeeping import DEAD_TRAIL
from shared.events.regime import REGIME_TRAIL
from shared.settings import Settings
from shared.views import feeds
from shared.views.feeds import Feed
from shared.views.halt import halt_in
from shared.views.health import Disk, Health, diagnose
from shared.views.letters import open_letters
from shared.views.regime import regime_view
from shared.views.spending import spent_on
from shared.views.vitals import Vitals
from shared.views.workers import WORKERS, Limits, lens_health, worker_health

PATIENCE_SECONDS = 4
_LATEST_LETTERS = 1000


async def read_health(bus: Bus, settings: Settings, limits: Limits | None = None) -> Health:
    """It does not raise while Redis is away: that is a trouble like any other."""
    health, _ = await examine(bus, settings, limits or Limits())
    return health


async def examine(bus: Bus, settings: Settings, limits: Limits) -> tuple[Health, Vitals]:
    """Health, and the vitals on which it rests."""
    settings = settings.with_defaults()
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            await bus.check_writable()
            vitals = await read_vitals(bus)
            signs = await _signs(bus, settings, vitals, limits)
    except (Outage, TimeoutError) as error:
        cause, vitals = str(error) or "Redis is away: it does not answer", Vitals()
        losses = tuple(bus.watermark.open_losses) if bus.watermark else ()
        signs = Health(at=bus.clock(), redis_outage=cause, losses=losses)
    signs = replace(signs, disk=_disk(settings.data_dir), setting_faults=dict(settings.faults))
    return diagnose(signs, settings.rules.watchdog), vitals


async def _signs(bus: Bus, settings: Settings, vitals: Vitals, limits: Limits) -> Health:
    now, rules = bus.clock(), settings.rules
    providers = settings.llm.providers if settings.llm else {}
    accounts = {name: provider.account for name, provider in providers.items()}
    today = now.astimezone(ZoneInfo(rules.gates.day_timezone)).date()
    cards, jobs = budget_trail(today), budget_trail(today, of_jobs=True)
    pauses = map(provider_trail, accounts.values())
    subjects = HALT_TRAIL, REGIME_TRAIL, DEAD_TRAIL, cards, jobs, *pauses
    last = {name: trail.events for name, trail in (await bus.trails(subjects, last=1)).items()}
    letters = await bus.trail(DEAD_TRAIL, last=_LATEST_LETTERS) if last[DEAD_TRAIL] else []
    observed = regime_view(last).observed
    limits = limits._replace(
        sitting=rules.llm.deadline_seconds if settings.card_llm else 0,
        work=60 * rules.assistant.work_minutes,
        research=60 * (rules.research.max_minutes + 5),  # Its last data may come after that.
        study=rules.earnings.max_calls * rules.earnings.call_seconds + 600,  # And its reading.
        backlog_entries=rules.watchdog.max_backlog,
    )
    info = await read_info(bus, "server", "memory")
    return Health(
        at=now,
        redis_run_id=info.get("run_id"),
        memory=memory_in(info),
        losses=tuple((await read_losses(bus)).open),
        faulty_segments=await faulty_segments(bus),
        workers=(
            *(worker_health(name, vitals, limits, now) for name in WORKERS),
            *lens_health(vitals, limits, now),
        ),
        backlogs=tuple(vitals.backlogs),
        halt=halt_in(last[HALT_TRAIL]),
        dead_letters=tuple(open_letters(letters)),
        feeds=(
            feeds.regime_feed(observed, settings.poll_seconds, now),
            Feed("market-data", "off")
            if settings.market_data == "off"
            else feeds.reading_feed("market-data", "SPY and VIX", observed),
            feeds.upstream_feed(vitals.poll, observed)
            if settings.upstream
            else Feed("upstream", "off"),
        ),
        sources=tuple(feeds.sources_in(vitals.heard, rules.watchdog, now)),
        model_outages={
            name: cause
            for name, account in accounts.items()
            if (cause := feeds.model_outage(account, last[provider_trail(account)], vitals.calls))
        },
        archiving=vitals.archiving,
        spent=spent_on(last[cards]),
        jobs_spent=spent_on(last[jobs]),
        backup=await read_backup_status(bus),
    )


def _disk(folder: Path) -> Disk | None:
    for path in (folder, *folder.parents):  # The folder may not have been made yet.
        with suppress(OSError):
            usage = shutil.disk_usage(path)
            return Disk(usage.free, usage.total)
    return None

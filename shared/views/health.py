"""The one health view, which status, metrics, the briefing and the watchdog all read."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Literal

import msgspec

from shared.config.rules import WatchdogRules
from shared.config.workers import WORKERS
from shared.events.bus_events import EntryDeadLettered
from shared.events.bus_records import Backlog, Failures, Loss, Memory
from shared.events.control import DeskHalted
from shared.events.model_calls import Spent
from shared.formats.numbers import show_span
from shared.formats.text import one_line
from shared.formats.times import show_time
from shared.views.backups import BackupStatus, backup_problem, show_backup
from shared.views.feed_health import Feed, Source
from shared.views.halt import show_halt
from shared.views.model_spending import show_spent
from shared.views.problems import (
    REDIS,
    Problem,
    loss_problem,
    memory_problem,
    redis_problem,
    segments_problem,
    worker_problem,
)
from shared.views.worker_health import LENS, WorkerHealth

Tier = Literal["NORMAL", "DEGRADED", "HALTED", "DOWN"]

_MB = 1024 * 1024


class Disk(msgspec.Struct, frozen=True):
    """The one that holds the data folder, on the machine that asked."""

    free_bytes: int
    total_bytes: int

    @property
    def is_full(self) -> bool:
        return self.free_bytes < _MB


class Health(msgspec.Struct, frozen=True, kw_only=True):
    """While Redis is away only the disk, the losses and the settings are known."""

    at: datetime
    tier: Tier = "NORMAL"
    troubles: tuple[Problem, ...] = ()
    redis_outage: str | None = None
    redis_run_id: str | None = None  # New at each start of the server.
    workers: tuple[WorkerHealth, ...] = ()
    backlogs: tuple[Backlog, ...] = ()
    halt: DeskHalted | None = None
    dead_letters: tuple[EntryDeadLettered, ...] = ()
    feeds: tuple[Feed, ...] = ()
    sources: tuple[Source, ...] = ()
    model_outages: dict[str, str] = {}  # The cause, by provider.
    archiving: Failures | None = None
    spent: Spent | None = None  # On models for cards, today.
    jobs_spent: Spent | None = None  # And for long jobs.
    disk: Disk | None = None
    memory: Memory | None = None
    losses: tuple[Loss, ...] = ()  # Not yet acknowledged.
    faulty_segments: dict[str, str] = {}  # What is wrong, by path.
    backup: BackupStatus | None = None
    setting_faults: dict[str, str] = {}  # The message, by setting.


def diagnose(signs: Health, rules: WatchdogRules) -> Health:
    """The same signs, with their troubles and their tier."""
    troubles = tuple(each for each in _troubles(signs, rules) if each.key not in rules.ignore)
    keys = {trouble.key for trouble in troubles}
    critical = {name for name, spec in WORKERS.items() if spec.is_critical}
    broken = [w for w in signs.workers if w.name in critical and w.state != "behind"]
    tier: Tier = "DEGRADED" if troubles else "NORMAL"
    if keys & {REDIS, "workers", *(f"worker:{worker.name}" for worker in broken)}:
        tier = "DOWN"
    if "memory" in keys and signs.memory and signs.memory.is_full:
        tier = "DOWN"
    if signs.halt:
        tier = "HALTED"
    return msgspec.structs.replace(signs, troubles=troubles, tier=tier)


def _troubles(signs: Health, rules: WatchdogRules) -> Iterator[Problem]:
    yield from _of_storage(signs, rules)  # First, since they cause many of the others.
    for name, fault in signs.setting_faults.items():
        title = "rules.toml is invalid" if name == "rules" else "A setting is invalid"
        mend = "Correct it: the desk cannot start until then. This status uses the defaults."
        yield Problem(f"setting:{name}", title, one_line(fault, 400), mend)
    if signs.redis_outage:
        yield redis_problem(signs.redis_outage)
    else:
        yield from _of_workers(signs)
        yield from _of_the_outside(signs)
    if letters := signs.dead_letters:
        last = letters[-1]
        text = f"{len(letters):,} open. The latest is from {last.worker}: {last.error}"
        mend = "Retry or dismiss each: committee dead"
        yield Problem("dead-letters", "A dead letter is waiting", one_line(text, 400), mend)
    if (failures := signs.archiving) and failures.rounds > 1:
        text = f"{failures.rounds} rounds in a row, so Redis grows: {one_line(failures.cause, 300)}"
        yield Problem("archive", "Archiving keeps failing", text, "Try it: committee archive")
    if signs.faulty_segments:
        yield segments_problem(signs.faulty_segments)
    if signs.backup and (problem := backup_problem(signs.backup, signs.at)):
        yield Problem("backup", *problem)


def _of_storage(signs: Health, rules: WatchdogRules) -> Iterator[Problem]:
    if (disk := signs.disk) and (disk.is_full or disk.free_bytes < rules.min_free_mb * _MB):
        title = "The disk is full" if disk.is_full else "The disk is nearly full"
        text = f"The data folder's disk has {disk.free_bytes // _MB:,} MB free."
        effect = " A Redis on that disk stops at each write." if disk.is_full else ""
        yield Problem("disk", title, text + effect, "Free some space.")
    if signs.memory and (trouble := memory_problem(signs.memory)):
        yield trouble
    yield from map(loss_problem, signs.losses)


def _what_is_full(signs: Health) -> str | None:
    if signs.disk and signs.disk.is_full:
        return "the disk is full"
    return "Redis is out of memory" if signs.memory and signs.memory.is_full else None


def _of_workers(signs: Health) -> Iterator[Problem]:
    if not any(worker.is_running for worker in signs.workers if worker.name != LENS):
        title, text = "Nothing is running", "No worker has a heartbeat."
        mend = "Start it: committee up"
        if full := _what_is_full(signs):
            title, text = "No worker can be heard", f"A heartbeat cannot be saved while {full}."
            mend = "Make room. A desk that is running then goes on by itself."
        yield Problem("workers", title, text, mend)
        return
    for worker in signs.workers:
        if trouble := worker_problem(worker):
            yield trouble
        if worker.lost_replicas:
            yield Problem(
                f"replica:{worker.name}",
                f"A replica of the {worker.name} worker is down",
                f"{worker.replicas} of {worker.replicas + worker.lost_replicas} still running.",
                f"Start another: committee run {worker.name}",
            )


def _of_the_outside(signs: Health) -> Iterator[Problem]:
    running = {worker.name for worker in signs.workers if worker.is_running}
    for feed in signs.feeds:
        # With no context worker nobody measures the regime, and that is already told.
        if feed.state == "stale" and (feed.name != "regime" or "context" in running):
            title, text = f"The {feed.name} feed is stale", one_line(feed.note or "No answer", 400)
            yield Problem(f"feed:{feed.name}", title, text, "Check it: committee doctor")
    for provider, cause in signs.model_outages.items():
        title, mend = f"The {provider} models do not answer", "Check the key and the credit."
        yield Problem(f"model:{provider}", title, one_line(cause, 400), mend)
    for source in signs.sources:
        if source.state == "quiet":
            yield Problem(
                f"source:{source.name}",
                f"The alert source {source.name} has gone quiet",
                f"Last heard {show_time(source.last_heard)}, "
                f"over {source.quiet_after_hours:g} trading hours ago.",
                "See whether its alert has expired. To retire it, give it 0 hours under "
                "[watchdog.sources] in rules.toml.",
            )


def health_lines(health: Health) -> list[str]:
    """Plain text: the tier, what is wrong, and then a line for each part."""
    lines = [f"{health.tier} at {show_time(health.at)}"]
    if health.halt:
        lines.append(one_line(f"Halted {show_halt(health.halt)}", 300))
    for trouble in health.troubles:
        lines += [f"! {trouble.title}. {trouble.text}", f"  {trouble.mend}"]
    if not health.redis_outage:
        lines += [f"{label}: {', '.join(parts) or 'none'}" for label, parts in _parts(health)]
    if health.spent:
        lines.append(f"Models today: {show_spent(health.spent)}")
    if (jobs := health.jobs_spent) and jobs.calls:
        lines.append(f"Jobs today, besides: {show_spent(jobs)}")
    if health.backup:
        lines.append(f"Backup: {show_backup(health.backup, health.at)}")
    if health.disk:
        lines.append(f"Disk: {health.disk.free_bytes / _MB / 1024:,.1f} GB free")
    return lines


def _show_workers(workers: Sequence[WorkerHealth]) -> list[str]:
    """The unwell first. The rest share one heartbeat, or the line would outgrow a briefing's."""

    def name(each: WorkerHealth) -> str:
        return f"{each.name} x{each.replicas}" if each.replicas > 1 else each.name

    def heard(label: str, age: float | None) -> str:
        return "" if age is None else f" ({label} {show_span(timedelta(seconds=age))} ago)"

    shown = [
        f"{name(each)} {each.state}{heard('heard', each.heartbeat_age_seconds)}"
        for each in workers
        if each.state not in ("ok", "unused")
    ]
    if well := [each for each in workers if each.state == "ok"]:
        oldest = max(each.heartbeat_age_seconds or 0 for each in well)
        shown.append(
            f"{len(well)} ok{heard('heard at most', oldest)}: {', '.join(map(name, well))}"
        )
    return shown


def _parts(health: Health) -> Iterator[tuple[str, list[str]]]:
    def backlog(each: Backlog) -> str:
        oldest = show_span(timedelta(seconds=each.oldest_age_seconds or 0))
        return f"{one_line(each.group)} {each.waiting:,} on {each.stream} ({oldest})"

    yield "Workers", _show_workers(health.workers)
    yield "Backlogs", [backlog(each) for each in health.backlogs if each.waiting]
    yield "Dead letters", [f"{len(health.dead_letters):,}"] if health.dead_letters else []
    yield "Feeds", [f"{feed.name} {feed.state}" for feed in health.feeds]
    yield "Sources", [f"{s.name} {show_span(health.at - s.last_heard)} ago" for s in health.sources]

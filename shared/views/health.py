"""The one health view, which status, metrics, the briefing and the watchdog all read."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Literal

import msgspec

from shared.config.rules import WatchdogRules
from shared.config.workers import WORKERS
from shared.events.bus_events import EntryDeadLettered
from shared.events.control import DeskHalted
from shared.events.health_records import Backlog, Failures, Loss, Memory
from shared.events.model_calls import ProviderPaused, Spent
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
from shared.views.rules import BROKEN_TITLE
from shared.views.worker_health import MCP_GROUP, WorkerHealth

Tier = Literal["NORMAL", "DEGRADED", "HALTED", "DOWN"]

RULES_PROBLEM = "rules"

_MB = 1024 * 1024


class Disk(msgspec.Struct, frozen=True):
    """The disk that holds the data folder on this machine."""

    free_bytes: int
    total_bytes: int

    @property
    def is_full(self) -> bool:
        return self.free_bytes < _MB


class Health(msgspec.Struct, frozen=True, kw_only=True):
    """While Redis is unreachable only the disk, the losses and the settings are known."""

    at: datetime
    tier: Tier = "NORMAL"
    problems: tuple[Problem, ...] = msgspec.field(default=(), name="troubles")
    redis_outage: str | None = None
    redis_run_id: str | None = None  # New at each start of the server.
    workers: tuple[WorkerHealth, ...] = ()
    backlogs: tuple[Backlog, ...] = ()
    halt: DeskHalted | None = None
    dead_letters: tuple[EntryDeadLettered, ...] = ()
    feeds: tuple[Feed, ...] = ()
    sources: tuple[Source, ...] = ()
    model_outages: dict[str, str] = {}  # The cause, by provider.
    model_pauses: dict[str, ProviderPaused] = {}  # The latest of each, which may have ended.
    archiving: Failures | None = None
    spent: Spent | None = None  # On models for cards, today.
    jobs_spent: Spent | None = None  # And for long jobs.
    disk: Disk | None = None
    memory: Memory | None = None
    losses: tuple[Loss, ...] = ()  # Not yet acknowledged.
    faulty_segments: dict[str, str] = {}  # What is wrong, by path.
    backup: BackupStatus | None = None
    setting_faults: dict[str, str] = {}  # The message, by setting.
    rules_fault: str | None = None  # The rules file is broken, and the last good rules apply.

    @property
    def not_started(self) -> list[str]:
        """The workers that a card needs and that have never started."""
        unused = [each.name for each in self.workers if each.state == "unused"]
        return [name for name in unused if WORKERS[name].is_critical]


def diagnose(health: Health, rules: WatchdogRules) -> Health:
    """Fill in the problems and the tier."""
    problems = tuple(each for each in _problems(health, rules) if each.key not in rules.ignore)
    critical = {name for name, spec in WORKERS.items() if spec.is_critical}
    broken = [w for w in health.workers if w.name in critical and w.state != "behind"]
    fatal = {REDIS, "workers", *(f"worker:{worker.name}" for worker in broken)}
    if health.memory and health.memory.is_full:
        fatal.add("memory")
    is_unready = any(f"worker:{name}" not in rules.ignore for name in health.not_started)
    tier: Tier = "DEGRADED" if problems else "DOWN" if is_unready else "NORMAL"
    if health.halt:
        tier = "HALTED"
    elif any(problem.key in fatal for problem in problems):
        tier = "DOWN"
    return msgspec.structs.replace(health, problems=problems, tier=tier)


def _problems(health: Health, rules: WatchdogRules) -> Iterator[Problem]:
    yield from _storage_problems(health, rules)  # First, since they cause many of the others.
    for name, fault in health.setting_faults.items():
        title = "rules.toml is invalid" if name == "rules" else "A setting is invalid"
        fix = "Correct it: the desk cannot start until then. This status uses the defaults."
        yield Problem(f"setting:{name}", title, one_line(fault, 400), fix)
    if health.rules_fault:
        fix = "Correct the file, or save the rules on the Set-up page. No restart is needed."
        yield Problem(RULES_PROBLEM, BROKEN_TITLE, health.rules_fault, fix)
    if health.redis_outage:
        yield redis_problem(health.redis_outage)
    else:
        yield from _worker_problems(health)
        yield from _external_problems(health)
    if letters := health.dead_letters:
        last = letters[-1]
        text = f"{len(letters):,} open. The latest is from {last.worker}: {last.error}"
        fix = "Retry or dismiss each: committee dead"
        yield Problem("dead-letters", "A dead letter is waiting", one_line(text, 400), fix)
    if (failures := health.archiving) and failures.rounds > 1:
        text = f"{failures.rounds} rounds in a row, so Redis grows: {one_line(failures.cause, 300)}"
        yield Problem("archive", "Archiving keeps failing", text, "Try it: committee archive")
    if health.faulty_segments:
        yield segments_problem(health.faulty_segments)
    if health.backup and (problem := backup_problem(health.backup, health.at)):
        yield problem


def _storage_problems(health: Health, rules: WatchdogRules) -> Iterator[Problem]:
    if (disk := health.disk) and (disk.is_full or disk.free_bytes < rules.min_free_mb * _MB):
        title = "The disk is full" if disk.is_full else "The disk is nearly full"
        text = f"The data folder's disk has {disk.free_bytes // _MB:,} MB free."
        effect = " A Redis on that disk stops at each write." if disk.is_full else ""
        yield Problem("disk", title, text + effect, "Free some space.")
    if health.memory and (problem := memory_problem(health.memory)):
        yield problem
    yield from map(loss_problem, health.losses)


def _what_is_full(health: Health) -> str | None:
    if health.disk and health.disk.is_full:
        return "the disk is full"
    return "Redis is out of memory" if health.memory and health.memory.is_full else None


def _worker_problems(health: Health) -> Iterator[Problem]:
    if not any(worker.is_running for worker in health.workers if worker.name != MCP_GROUP):
        title, text = "Nothing is running", "No worker has a heartbeat."
        fix = "Start it: committee up"
        if full := _what_is_full(health):
            title, text = "No heartbeat can be saved", f"Workers cannot report while {full}."
            fix = "Make room. A desk that is running then goes on by itself."
        yield Problem("workers", title, text, fix)
        return
    for worker in health.workers:
        if problem := worker_problem(worker):
            yield problem
        if worker.lost_replicas:
            yield Problem(
                f"replica:{worker.name}",
                f"A replica of the {worker.name} worker is down",
                f"{worker.replicas} of {worker.replicas + worker.lost_replicas} still running.",
                f"Start another: committee run {worker.name}",
            )


def _external_problems(health: Health) -> Iterator[Problem]:
    running = {worker.name for worker in health.workers if worker.is_running}
    for feed in health.feeds:
        # With no context worker nobody measures the regime, which is already reported.
        if feed.state == "stale" and (feed.name != "regime" or "context" in running):
            title, text = f"The {feed.name} feed is stale", one_line(feed.note or "No answer", 400)
            yield Problem(f"feed:{feed.name}", title, text, "Check it: committee doctor")
    for provider, cause in health.model_outages.items():
        title, fix = f"The {provider} models do not answer", "Check the key and the credit."
        yield Problem(f"model:{provider}", title, one_line(cause, 400), fix)
    for source in health.sources:
        if source.state == "quiet":
            yield Problem(
                f"source:{source.name}",
                f"The alert source {source.name} has gone quiet",
                f"Its last alert came {show_time(source.last_heard)}, "
                f"over {source.quiet_after_hours:g} trading hours ago.",
                "See whether its alert has expired. To retire it, give it 0 hours under "
                "[watchdog.sources] in rules.toml.",
            )


def health_lines(health: Health) -> list[str]:
    """Plain text: the tier, what is wrong, and then a line for each part."""
    lines = [f"{health.tier} at {show_time(health.at)}"]
    if health.halt:
        lines.append(one_line(f"Halted {show_halt(health.halt)}", 300))
    for problem in health.problems:
        lines += [f"! {problem.title}. {problem.text}", f"  {problem.fix}"]
    if health.not_started and any(each.is_running for each in health.workers):
        lines.append(f"Cards need workers that have never started: {', '.join(health.not_started)}")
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
    """Unhealthy workers first. The rest share one heartbeat age, to fit a briefing's line."""

    def name(each: WorkerHealth) -> str:
        return f"{each.name} x{each.replicas}" if each.replicas > 1 else each.name

    def ago(label: str, age: float | None) -> str:
        return "" if age is None else f" ({label} {show_span(timedelta(seconds=age))} ago)"

    shown = [
        f"{name(each)} {each.state}{ago('heartbeat', each.heartbeat_age_seconds)}"
        for each in workers
        if each.state not in ("ok", "unused")
    ]
    if healthy := [each for each in workers if each.state == "ok"]:
        oldest = max(each.heartbeat_age_seconds or 0 for each in healthy)
        shown.append(
            f"{len(healthy)} ok{ago('heartbeat at most', oldest)}: {', '.join(map(name, healthy))}"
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

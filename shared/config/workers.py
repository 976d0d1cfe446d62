"""The one list of workers. A new worker is a folder in `services/` and an entry here.

`run`, `up`, `alive`, `status`, the watchdog and the metrics all read it, and a test checks
`compose.yaml` against it. It imports nothing, so that `committee --help` stays quick.
"""

from typing import NamedTuple


class WorkerSpec(NamedTuple):
    job: str  # Completes "This worker ...".
    # Each is "module:function" under `services`, imported only when it starts. The function returns
    # a `Worker` to consume or a coroutine to await. `Wiring` fills in its parameters by name.
    entry_points: tuple[str, ...]
    groups: tuple[str, ...] = ()  # Its consumer groups, besides any of its own name.
    is_critical: bool = False  # Without it no alert becomes a card.
    # A worker that has never started is reported as missing once this stream has an entry,
    input_stream: str | None = None
    # or while this worker, which did its job in an earlier release, is running.
    split_from: str | None = None


WORKERS = {
    "ingestor": WorkerSpec("receives alerts", ("ingestor.worker:run",), is_critical=True),
    "gatekeeper": WorkerSpec(
        "admits or rejects alerts",
        ("gatekeeper.worker:worker",),
        is_critical=True,
        input_stream="alerts",
    ),
    "context": WorkerSpec(
        "gathers the facts for admitted signals",
        ("context.worker:run",),
        groups=("book",),
        is_critical=True,
        input_stream="verdicts",
    ),
    "committee": WorkerSpec(
        "makes recommendations",
        ("committee.worker:run",),
        is_critical=True,
        input_stream="contexts",
    ),
    "discord-publisher": WorkerSpec(
        "posts cards",
        ("discord_publisher.worker:run", "discord_publisher.charts:worker"),
        groups=("card-editor", "reply-reader", "charts"),
        is_critical=True,
        input_stream="recommendations",
    ),
    "approvals": WorkerSpec("records decisions", ("approvals.worker:worker",)),
    "monitor": WorkerSpec(
        "checks prices for clicks and watched cards",
        ("monitor.worker:run",),
        groups=("recheck",),
        split_from="context",
    ),
    "whale-timer": WorkerSpec("times whale prompts", ("whale_timer.worker:worker",)),
    "auditor": WorkerSpec("grades signals", ("auditor.worker:run",), groups=("scorecard",)),
    "desk": WorkerSpec("serves the web desk", ("desk.worker:run",)),
    "projector": WorkerSpec("writes logs, the archive and backups", ("projector.main:run",)),
    "watchdog": WorkerSpec(
        "raises alarms and writes the briefing",
        ("watchdog.worker:run", "briefing.worker:run"),
        groups=("briefing",),
    ),
    "assistant": WorkerSpec("answers intents", ("assistant.worker:run",), groups=("responses",)),
    "replay": WorkerSpec("runs what-if jobs", ("replay.worker:worker",)),
    "research": WorkerSpec("runs research jobs", ("research.worker:run",)),
    "earnings": WorkerSpec(
        "runs earnings studies", ("earnings.worker:run",), groups=("filings", "study-files")
    ),
}


def groups_of_worker(name: str) -> tuple[str, ...]:
    return (name, *WORKERS[name].groups)

"""The one list of workers. A new worker is a folder in `services/` and an entry here.

`run`, `up`, `alive`, `status`, the watchdog, the archiver and the metrics read it, and a test
checks `compose.yaml` against it. It has no heavy import, so `committee --help` stays quick.
"""

from typing import NamedTuple


class WorkerSpec(NamedTuple):
    job: str  # Completes "This worker ...".
    # Each is "module:function" under `services`, imported only when it starts. The function returns
    # a `Worker` to consume or a coroutine to await. `Wiring` fills in its parameters by name.
    entry_points: tuple[str, ...]
    groups: tuple[str, ...] = ()  # Its consumer groups, besides any of its own name.
    optional_groups: tuple[str, ...] = ()  # Name prefixes of groups that a setting switches off.
    is_critical: bool = False  # Without it no alert becomes a card.
    # This stream's entries are kept for it even if it has never started. If it is critical, it is
    # then reported as missing.
    input_stream: str | None = None
    split_from: str | None = None  # Did its job in an earlier release, so must not run without it.
    reads_prices: bool = False  # Live ones. No other worker is given the Tradier token.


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
        reads_prices=True,
    ),
    "committee": WorkerSpec(
        "makes recommendations",
        ("committee.worker:run",),
        is_critical=True,
        input_stream="contexts",
    ),
    "discord-publisher": WorkerSpec(
        "posts cards",
        ("discord_publisher.worker:run",),
        groups=("card-editor", "reply-reader"),
        optional_groups=("card-editor",),
        is_critical=True,
        input_stream="recommendations",
    ),
    "approvals": WorkerSpec(
        "records decisions",
        ("approvals.worker:worker", "approvals.limit_notices:worker"),
        groups=("limits",),
        input_stream="recommendations",
    ),
    "monitor": WorkerSpec(
        "checks prices, follows cards and trades, draws charts and writes the briefing",
        (
            "monitor.worker:run",
            "monitor.trades:run",
            "monitor.answers:run",
            "monitor.charts:worker",
            "monitor.payoffs:worker",
            "briefing.worker:worker",
        ),
        groups=("recheck", "trade-alerts", "charts", "payoffs", "briefing"),
        split_from="context",
        reads_prices=True,
    ),
    "whale-timer": WorkerSpec("times whale prompts", ("whale_timer.worker:worker",)),
    "auditor": WorkerSpec(
        "grades signals and records implied volatility",
        (
            "auditor.worker:worker",
            "auditor.weekly_scorecard:worker",
            "auditor.record_volatility:run",
            "auditor.options.recorder:worker",
        ),
        groups=("scorecard", "option-quotes"),
        reads_prices=True,
    ),
    "desk": WorkerSpec("serves the web desk", ("desk.worker:run",)),
    "projector": WorkerSpec("writes logs, the archive and backups", ("projector.main:run",)),
    "watchdog": WorkerSpec("raises alarms", ("watchdog.worker:run",), optional_groups=("alarms-",)),
    "assistant": WorkerSpec("answers intents", ("assistant.worker:run",), groups=("responses",)),
    "replay": WorkerSpec("runs what-if jobs", ("replay.worker:worker",)),
    "research": WorkerSpec("runs research jobs", ("research.worker:run",)),
    "earnings": WorkerSpec(
        "runs earnings studies",
        ("earnings.worker:run",),
        groups=("filings", "study-files"),
        optional_groups=("filings",),
    ),
}


def groups_of_worker(name: str) -> tuple[str, ...]:
    return (name, *WORKERS[name].groups)

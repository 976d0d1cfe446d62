"""`Problem`, and the wording of those that more than one surface shows."""

from collections.abc import Iterable, Mapping

import msgspec

from shared.events.health_records import Loss, Memory
from shared.formats.text import one_line
from shared.views.lost_history import FIX
from shared.views.worker_health import MCP_GROUP, WorkerHealth

REDIS = "redis"

_MB = 1024 * 1024


class Problem(msgspec.Struct, frozen=True):
    key: str  # The same for as long as it lasts, such as worker:gatekeeper.
    title: str
    text: str
    fix: str = msgspec.field(name="mend")


def redis_problem(cause: str, others: Iterable[Problem] = ()) -> Problem:
    """A full disk is the likely cause, and has no alarm while Redis is unreachable."""
    refuses = cause.startswith("Redis refuses")
    fix = "Free its memory or its disk." if refuses else "Start Redis, or check REDIS_URL."
    disk = [f"{each.text} {each.fix}" for each in others if each.key == "disk"]
    return Problem(
        REDIS,
        "Redis refuses to work" if refuses else "Redis is unreachable",
        f"No alert can be stored and no card made. {one_line(cause, 300)}",
        " ".join([*disk, fix]),
    )


def loss_problem(loss: Loss) -> Problem:
    """Each has a key of its own, so that a second loss gets a second alarm."""
    return Problem(f"history:{loss.id}", loss.title, loss.text, FIX)


def segments_problem(faults: Mapping[str, str]) -> Problem:
    (path, fault), *others = faults.items()
    more = f", and {len(others):,} more are missing or damaged" if others else ""
    return Problem(
        "segments",
        "Part of the archive cannot be read",
        f"{path} {fault}{more}. Whatever needs that part of history waits or fails.",
        "Copy each file back: a backup is a ZIP file, with them under data/archive.",
    )


def memory_problem(memory: Memory) -> Problem | None:
    text = f"It uses {memory.used_bytes / _MB:,.1f} MB of {memory.limit_bytes / _MB:,.1f} MB"
    fix = "Raise maxmemory, and then make room: committee archive --days 7"
    if memory.is_full:
        return Problem("memory", "Redis is out of memory", f"{text}, so any write may fail.", fix)
    if memory.used_bytes > 0.9 * memory.limit_bytes:
        text += ", and at that limit it refuses alerts."
        return Problem("memory", "Redis is nearly out of memory", text, fix)
    return None


def worker_problem(worker: WorkerHealth) -> Problem | None:
    name, key = worker.name, f"worker:{worker.name}"
    text = f"{one_line(worker.note or '', 400).rstrip('.')}."
    match worker.state:
        case "dead" if name == MCP_GROUP:
            fix = "Restart your MCP client. Answers are still written to the responses folder."
            return Problem(key, "The assistant's MCP server is down", text.capitalize(), fix)
        case "dead" | "stopped" | "missing":
            fix = f"Start it: committee run {name}"
            return Problem(key, f"The {name} worker is down", text.capitalize(), fix)
        case "stuck":
            return Problem(key, f"The {name} worker is stuck", text, "Read its log, or restart it.")
        case "behind":
            return Problem(key, f"The {name} worker has a backlog", text, "Start another replica.")
    return None

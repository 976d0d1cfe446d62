"""Checks Redis's durability settings, lost or damaged history, and missing workers."""

from services.cli.doctor_checks.finding import Finding, failure, ok, warning
from services.cli.wiring import open_bus
from shared.api.health import read_health
from shared.bus.archiver.verify_segments import faulty_segments
from shared.bus.recovery.loss_records import open_losses
from shared.bus.server.durability import Durability, read_durability
from shared.bus.server.embedded import EmbeddedServer
from shared.bus.server.find_binary import find_server
from shared.config.settings import Settings
from shared.core.errors import Outage, UserError
from shared.views.problems import Problem, loss_problem, memory_problem, segments_problem

_WHERE = "in the server's configuration, or at its host"


async def fetch_server(settings: Settings) -> list[Finding]:
    """Download the embedded server if it is needed, which takes longer than a check may."""
    try:
        if not EmbeddedServer(settings.data_dir).socket.exists():
            await find_server()
    except (UserError, OSError) as error:
        return [failure("redis", str(error), "Check the network, and COMMITTEE_DATA_DIR")]
    return []


async def check_redis(settings: Settings) -> list[Finding]:
    async with open_bus(settings) as bus:
        found = await read_durability(bus)
    which = "The server at REDIS_URL" if settings.redis_url else "The embedded server"
    redis = ok("redis", f"{which} takes writes")
    if found.memory and (problem := memory_problem(found.memory)):
        redis = (failure if found.memory.is_full else warning)("redis", problem.text, problem.fix)
    return [redis, _persistence(found), _eviction(found)]


async def check_history(settings: Settings) -> list[Finding]:
    try:
        async with open_bus(settings) as bus:
            losses, faults = await open_losses(bus), await faulty_segments(bus, read_all=True)
    except (Outage, UserError):
        return []  # `check_redis` reports it.
    history = [_failure("history", loss_problem(loss)) for loss in losses]
    history = history or [ok("history", "No loss is waiting to be acknowledged")]
    if faults:
        return [*history, _failure("archive", segments_problem(faults))]
    return [*history, ok("archive", "No segment here is missing or damaged")]


async def check_workers(settings: Settings) -> list[Finding]:
    """Report workers that a running desk has not started, such as one added by an upgrade."""
    try:
        async with open_bus(settings) as bus:
            health = await read_health(bus, settings)
    except (Outage, UserError):
        return []  # `check_redis` reports it.
    missing = {f"worker:{worker.name}" for worker in health.workers if worker.state == "missing"}
    return [_failure("workers", each) for each in health.problems if each.key in missing]


def _failure(check: str, problem: Problem) -> Finding:
    return failure(check, f"{problem.title}. {problem.text}", problem.fix)


def _persistence(found: Durability) -> Finding:
    check, fix = "redis persistence", f"Set appendonly yes and appendfsync always {_WHERE}"
    if found.appendonly == "no":
        return failure(check, "appendonly is off, so a restart loses history", fix)
    if found.appendonly is None or found.appendfsync is None:
        return warning(check, "The server does not report how often it saves", fix)
    if found.appendfsync != "always":
        text = f"appendfsync is {found.appendfsync}, so a power cut can lose the last alerts"
        return warning(check, text, fix)
    return ok(check, "Every write is saved before it is answered")


def _eviction(found: Durability) -> Finding:
    check, fix = "redis eviction", f"Set maxmemory-policy noeviction {_WHERE}"
    if (policy := found.maxmemory_policy) is None:
        return warning(check, "The server does not report its eviction policy", fix)
    if policy == "noeviction":
        return ok(check, "No key is ever evicted")
    if policy.startswith("volatile"):
        return warning(check, f"The policy is {policy}, which evicts keys that expire", fix)
    return failure(check, f"The policy is {policy}, so a full server deletes history", fix)

"""Redis: whether it answers, saves every write, and never throws a key away."""

from services.cli.doctor_checks.finding import Finding, failure, ok, warning
from services.cli.wiring import open_bus
from shared.bus.server.durability import Durability, read_durability
from shared.config.settings import Settings
from shared.views.problems import memory_problem

_WHERE = "in the server's configuration, or at its host"


async def check_redis(settings: Settings) -> list[Finding]:
    async with open_bus(settings) as bus:
        found = await read_durability(bus)
    which = "The server at REDIS_URL" if settings.redis_url else "The embedded server"
    redis = ok("redis", f"{which} takes writes")
    if found.memory and (trouble := memory_problem(found.memory)):
        redis = (failure if found.memory.is_full else warning)("redis", trouble.text, trouble.mend)
    return [redis, _persistence(found), _eviction(found)]


def _persistence(found: Durability) -> Finding:
    check, mend = "redis persistence", f"Set appendonly yes and appendfsync always {_WHERE}"
    if found.appendonly == "no":
        return failure(check, "appendonly is off, so a restart loses history", mend)
    if found.appendonly is None or found.appendfsync is None:
        return warning(check, "The server will not say how often it saves", mend)
    if found.appendfsync != "always":
        text = f"appendfsync is {found.appendfsync}, so a power cut can lose the last alerts"
        return warning(check, text, mend)
    return ok(check, "Every write is saved before it is answered")


def _eviction(found: Durability) -> Finding:
    check, mend = "redis eviction", f"Set maxmemory-policy noeviction {_WHERE}"
    if (policy := found.maxmemory_policy) is None:
        return warning(check, "The server will not say what it does when full", mend)
    if policy == "noeviction":
        return ok(check, "No key is ever evicted")
    if policy.startswith("volatile"):
        return warning(check, f"The policy is {policy}, which evicts keys that expire", mend)
    return failure(check, f"The policy is {policy}, so a full server deletes history", mend)

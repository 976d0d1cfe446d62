"""The faults, and their schedule. Each fault cleans up after itself, even if cancelled."""

import asyncio
import itertools
import os
import random
import re
import signal
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ops.chaos.deployment import Deployment
from ops.chaos.model import ERRORS
from ops.chaos.plan import Plan
from shared.bus import ConsumerConfig
from shared.core.errors import Outage
from tests.fakes.models import HANG
from tests.processes import Running
from tests.support import eventually

Fault = Callable[[Deployment, random.Random], Awaitable[None]]


async def inject_faults(plan: Plan, deployment: Deployment) -> Counter[str]:
    """Run overlapping faults until the time is up, then clear them all. Returns their counts."""
    rng, done = plan.rng("faults"), Counter[str]()
    targets = [(name, replica) for name, pair in deployment.replicas.items() for replica in pair]
    rng.shuffle(targets)
    worker_faults = zip(itertools.cycle(_WORKER_FAULTS), itertools.cycle(targets))
    faults = [
        (label, make_fault(*target))
        for (label, make_fault), target in itertools.islice(worker_faults, plan.faults)
    ]
    faults += itertools.islice(itertools.cycle(_OTHER_FAULTS), plan.faults // 2)

    async def inject(label: str, fault: Fault, own_rng: random.Random) -> None:
        # A long stall comes early enough to outlast the lease.
        latest = plan.seconds - (ConsumerConfig().lease + 2 if label == _LONG_STALL else 1)
        await asyncio.sleep(own_rng.uniform(0, max(latest, 0)))
        done[label] += 1
        await fault(deployment, own_rng)

    with suppress(TimeoutError):
        async with asyncio.timeout(plan.seconds), asyncio.TaskGroup() as tasks:
            for n, (label, fault) in enumerate(faults):
                tasks.create_task(inject(label, fault, plan.rng(f"fault/{n}")))
    deployment.discord.heal()
    await eventually(lambda: _set_memory_limit(deployment, 0), 60)
    return done


def _kill(name: str, replica: Running) -> Fault:
    async def fault(deployment: Deployment, _: random.Random) -> None:
        deployment.restart(name, replica)

    return fault


def _stall(shortest: float, longest: float) -> Callable[[str, Running], Fault]:
    def make_fault(_: str, replica: Running) -> Fault:
        async def fault(_: Deployment, rng: random.Random) -> None:
            process = replica.process
            process.send_signal(signal.SIGSTOP)
            try:
                await asyncio.sleep(rng.uniform(shortest, longest))
            finally:
                process.send_signal(signal.SIGCONT)

        return fault

    return make_fault


async def _kill_redis(deployment: Deployment, _: random.Random) -> None:
    """The deployment restarts it from its own files."""

    async def process_id() -> int | None:
        with suppress(Outage):
            return int(
                re.findall(rb"process_id:(\d+)", await deployment.bus.connection.call("INFO"))[0]
            )

    with suppress(ProcessLookupError):
        os.kill(await eventually(process_id, 60), signal.SIGKILL)


async def _fill_redis(deployment: Deployment, rng: random.Random) -> None:
    await eventually(lambda: _set_memory_limit(deployment, 1), 60)
    await asyncio.sleep(rng.uniform(1, 3))
    await _set_memory_limit(deployment, 0)  # If it is down, it restarts with no limit.


async def _set_memory_limit(deployment: Deployment, size: int) -> bool:
    with suppress(Outage):
        return bool(await deployment.bus.connection.call("CONFIG", "SET", "maxmemory", size))
    return False


async def _cut_connections(deployment: Deployment, _: random.Random) -> None:
    deployment.proxy.cut()


async def _lose_replies(deployment: Deployment, rng: random.Random) -> None:
    deployment.proxy.loss = 0.15
    try:
        await asyncio.sleep(rng.uniform(1, 4))
    finally:
        deployment.proxy.loss = 0


async def _fail_the_model(deployment: Deployment, rng: random.Random) -> None:
    deployment.model.failing_with = rng.choice([ERRORS, (HANG,)])
    try:
        await asyncio.sleep(rng.uniform(1, 5))
    finally:
        deployment.model.failing_with = ()


async def _fail_discord(deployment: Deployment, rng: random.Random) -> None:
    discord = deployment.discord
    for method in ("POST", "PATCH", "GET"):
        discord.rate_limit(rng.uniform(0.1, 1), method=method)
        discord.fail(rng.choice([500, 503]), stored=rng.random() < 0.5, method=method)
        discord.cut(stored=rng.random() < 0.5, method=method)
    await discord.disconnect()


async def _kill_in_mid_post(deployment: Deployment, _: random.Random) -> None:
    """Discord stores a message, the publishers die before its reply, and the nonce expires."""
    discord = deployment.discord
    answer = discord.hang(stored=True)
    try:
        await eventually(lambda: discord.is_holding(answer), 3600)
        for replica in deployment.replicas["discord-publisher"]:
            deployment.restart("discord-publisher", replica)
        discord.forget_nonces()
    finally:
        answer.set()


async def _archive(deployment: Deployment, _: random.Random) -> None:
    await deployment.command("archive", "--days", "0")  # Any other fault may make it fail.


_LONG_STALL = "stalls past the lease"
_KILL = ("worker kills", _kill)
_WORKER_FAULTS = (
    _KILL,
    (_LONG_STALL, _stall(12, 18)),
    _KILL,
    ("short stalls", _stall(0.5, 4)),
    _KILL,
)
_OTHER_FAULTS: tuple[tuple[str, Fault], ...] = (
    ("kills of both publishers in mid-post", _kill_in_mid_post),
    ("periods of lost replies", _lose_replies),
    ("Redis kills", _kill_redis),
    ("cuts of every connection", _cut_connections),
    ("periods of a full Redis", _fill_redis),
    ("periods of a failing model", _fail_the_model),
    ("periods of a failing Discord", _fail_discord),
    ("rounds of archiving", _archive),
)

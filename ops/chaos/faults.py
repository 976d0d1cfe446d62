"""What goes wrong, and when. Each fault undoes itself, also when it is cancelled."""

import asyncio
import itertools
import os
import random
import re
import signal
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ops.chaos.model import ERRORS
from ops.chaos.plan import Plan
from ops.chaos.stage import Stage
from shared.bus import ConsumerConfig
from shared.core.errors import Outage
from tests.fakes.models import HANG
from tests.processes import Running
from tests.support import eventually

Fault = Callable[[Stage, random.Random], Awaitable[None]]


async def inflict(plan: Plan, stage: Stage) -> Counter[str]:
    """Faults overlap freely. When the time is up all is healed, and their count is returned."""
    dice, done = plan.dice("faults"), Counter[str]()
    victims = [(name, replica) for name, pair in stage.replicas.items() for replica in pair]
    dice.shuffle(victims)
    blows = zip(itertools.cycle(_BLOWS), itertools.cycle(victims))
    faults = [
        (label, blow(*victim)) for (label, blow), victim in itertools.islice(blows, plan.faults)
    ]
    faults += itertools.islice(itertools.cycle(_OTHERS), plan.faults // 2)

    async def strike(label: str, fault: Fault, own_dice: random.Random) -> None:
        # A long stall comes early enough to outlast the lease.
        latest = plan.seconds - (ConsumerConfig().lease + 2 if label == _LONG_STALL else 1)
        await asyncio.sleep(own_dice.uniform(0, max(latest, 0)))
        done[label] += 1
        await fault(stage, own_dice)

    with suppress(TimeoutError):
        async with asyncio.timeout(plan.seconds), asyncio.TaskGroup() as striking:
            for n, (label, fault) in enumerate(faults):
                striking.create_task(strike(label, fault, plan.dice(f"fault/{n}")))
    stage.discord.heal()
    await eventually(lambda: _set_memory_limit(stage, 0), 60)
    return done


def _kill(name: str, replica: Running) -> Fault:
    async def fault(stage: Stage, _: random.Random) -> None:
        stage.restart(name, replica)

    return fault


def _stall(shortest: float, longest: float) -> Callable[[str, Running], Fault]:
    def of(_: str, replica: Running) -> Fault:
        async def fault(_: Stage, dice: random.Random) -> None:
            process = replica.process
            process.send_signal(signal.SIGSTOP)
            try:
                await asyncio.sleep(dice.uniform(shortest, longest))
            finally:
                process.send_signal(signal.SIGCONT)

        return fault

    return of


async def _kill_redis(stage: Stage, _: random.Random) -> None:
    """The stage starts it again, on its own files."""

    async def process_id() -> int | None:
        with suppress(Outage):
            return int(re.findall(rb"process_id:(\d+)", await stage.bus.connection.call("INFO"))[0])

    with suppress(ProcessLookupError):
        os.kill(await eventually(process_id, 60), signal.SIGKILL)


async def _fill_redis(stage: Stage, dice: random.Random) -> None:
    await eventually(lambda: _set_memory_limit(stage, 1), 60)
    await asyncio.sleep(dice.uniform(1, 3))
    await _set_memory_limit(stage, 0)  # If it is away, it comes back with no limit.


async def _set_memory_limit(stage: Stage, size: int) -> bool:
    with suppress(Outage):
        return bool(await stage.bus.connection.call("CONFIG", "SET", "maxmemory", size))
    return False


async def _cut_connections(stage: Stage, _: random.Random) -> None:
    stage.proxy.cut()


async def _lose_replies(stage: Stage, dice: random.Random) -> None:
    stage.proxy.loss = 0.15
    try:
        await asyncio.sleep(dice.uniform(1, 4))
    finally:
        stage.proxy.loss = 0


async def _fail_the_model(stage: Stage, dice: random.Random) -> None:
    stage.model.failing_with = dice.choice([ERRORS, (HANG,)])
    try:
        await asyncio.sleep(dice.uniform(1, 5))
    finally:
        stage.model.failing_with = ()


async def _fail_discord(stage: Stage, dice: random.Random) -> None:
    discord = stage.discord
    for method in ("POST", "PATCH", "GET"):
        discord.rate_limit(dice.uniform(0.1, 1), method=method)
        discord.fail(dice.choice([500, 503]), stored=dice.random() < 0.5, method=method)
        discord.cut(stored=dice.random() < 0.5, method=method)
    await discord.disconnect()


async def _kill_in_mid_post(stage: Stage, _: random.Random) -> None:
    """Discord has stored a message, no publisher will hear so, and the nonce is forgotten."""
    discord = stage.discord
    answer = discord.hang(stored=True)
    try:
        await eventually(lambda: discord.is_holding(answer), 3600)
        for replica in stage.replicas["discord-publisher"]:
            stage.restart("discord-publisher", replica)
        discord.forget_nonces()
    finally:
        answer.set()


async def _archive(stage: Stage, _: random.Random) -> None:
    await stage.command("archive", "--days", "0")  # Any other fault may make it fail.


_LONG_STALL = "stalls past the lease"
_KILL = ("worker kills", _kill)
_BLOWS = (_KILL, (_LONG_STALL, _stall(12, 18)), _KILL, ("short stalls", _stall(0.5, 4)), _KILL)
_OTHERS: tuple[tuple[str, Fault], ...] = (
    ("kills of both publishers in mid-post", _kill_in_mid_post),
    ("spells of lost replies", _lose_replies),
    ("Redis kills", _kill_redis),
    ("cuts of every connection", _cut_connections),
    ("spells of a full Redis", _fill_redis),
    ("spells of a failing model", _fail_the_model),
    ("spells of a failing Discord", _fail_discord),
    ("rounds of archiving", _archive),
)

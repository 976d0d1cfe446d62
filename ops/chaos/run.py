"""One run: send load while injecting faults, then drain the workers and collect the evidence."""

import asyncio
import time
from collections import Counter
from pathlib import Path

import msgspec

from ops.chaos import checks
from ops.chaos.deployment import Deployment, deploy, worker_services
from ops.chaos.evidence import Evidence, Sent, Stored, posted_card, prompt_id
from ops.chaos.faults import inject_faults
from ops.chaos.load import send_alerts
from ops.chaos.plan import Plan
from ops.chaos.trader import Trader
from tests.fakes.discord import BOT_ID
from tests.processes import log_lines
from tests.support import drained, rewind, stored

_DRAIN_SECONDS = 90
# Timers may still have work: a prompt's expiry, a digest, or a repeated card edit.
_SETTLE_SECONDS = 75
_SETTLED_BY_TIMERS = (
    checks.each_whale_ends_one_way,
    checks.each_admission_has_one_correct_card,
    checks.each_missed_card_expired_and_is_in_a_digest,
)


async def run(plan: Plan, folder: Path) -> tuple[Evidence, Counter[str]]:
    """Returns the evidence, and the count of each fault."""
    async with deploy(plan, folder) as deployment:
        trader, stop = Trader(plan, deployment), asyncio.Event()
        answering = asyncio.create_task(trader.answer_until(stop))
        sent, done = await asyncio.gather(
            send_alerts(plan, deployment.origins("COMMITTEE_LISTEN")),
            inject_faults(plan, deployment),
        )
        await _drain(deployment)  # The trader still answers cards that the faults delayed.
        stop.set()
        await answering
        done["connections cut"] = deployment.proxy.cut_connections
        done["replies lost"] = deployment.proxy.lost_replies
        done["model calls failed"] = deployment.model.failures

        deadline = time.monotonic() + (_SETTLE_SECONDS if plan.fenced else plan.reply_seconds)
        while True:
            is_drained = await _drain(deployment)
            seen = await _collect_evidence(plan, deployment, sent, trader)
            is_settled = not any(any(check(seen)) for check in _SETTLED_BY_TIMERS)
            if is_settled or time.monotonic() > deadline:
                break
            await asyncio.sleep(1)

        is_drained = is_drained and await _drain(deployment)
        seen = await _collect_evidence(plan, deployment, sent, trader)
        await _compare_logs(deployment, seen)
        if is_drained:
            await _replay(deployment, seen, trader)
        else:
            seen.worker_problems.append(f"work was still waiting after {_DRAIN_SECONDS} s")
        await _check_health_and_stop(deployment, seen)
        return seen, done


async def _drain(deployment: Deployment) -> bool:
    deployment.restart_crashed()
    try:
        await drained(deployment.bus, _DRAIN_SECONDS)
    except AssertionError:
        return False
    return True


async def _collect_evidence(
    plan: Plan, deployment: Deployment, sent: list[Sent], trader: Trader
) -> Evidence:
    records = [
        (msgspec.json.encode(event), event.subject) for event in await stored(deployment.bus)
    ]
    events = [(msgspec.json.decode(text), subject) for text, subject in records]
    discord = deployment.discord
    cards, prompts = discord.cards(), discord.prompts()
    card_and_prompt_ids = {message["id"] for message in cards + prompts}
    return Evidence(
        plan,
        sent,
        trader.actions,
        trader.replied,
        cards=[posted_card(card) for card in cards],
        prompts=[prompt_id(prompt) for prompt in prompts],
        notices=[
            message["content"]
            for message in discord.messages
            if message["id"] not in card_and_prompt_ids
            and message["author"]["id"] == str(BOT_ID)
            and not message["content"].startswith(("ALARM", "ALL CLEAR"))
        ],
        model_calls=deployment.model.calls,
        model_usd=deployment.model.usd,
        events=[Stored(data["type"].rpartition(".")[0], subject, data) for data, subject in events],
    )


async def _compare_logs(deployment: Deployment, seen: Evidence) -> None:
    rebuild = ("project", "--out", deployment.folder / "rebuilt")
    # With a different hash seed, to catch any line that depends on the order of a set.
    if error := await deployment.command(*rebuild, PYTHONHASHSEED="random"):
        seen.worker_problems.append(error)
    seen.live_logs, seen.rebuilt_logs = _logs(deployment, "data"), _logs(deployment, "rebuilt")
    seen.logged = [
        line["signal_id"] for line in log_lines(deployment.folder / "data", "gatekeeper")
    ]


async def _replay(deployment: Deployment, before: Evidence, trader: Trader) -> None:
    await rewind(deployment.bus)
    if not await _drain(deployment):
        before.worker_problems.append("the replay did not end")
    after = await _collect_evidence(before.plan, deployment, before.sent, trader)

    def comparable(seen: Evidence, logs: dict[str, bytes]) -> dict[str, object]:
        """Leaves out what time alone may add: timers, alarms, digests and reply reads."""
        return {
            "events": [e for e in seen.events if e.subject[0] != "@" and e.type != "replies.read"],
            "messages": (seen.cards, seen.prompts, [n for n in seen.notices if "no card" not in n]),
            "model calls": seen.model_calls,
            "logs": logs,
        }

    old, new = comparable(before, before.live_logs), comparable(after, _logs(deployment, "data"))
    before.replay_changed = [name for name in old if old[name] != new[name]]


async def _check_health_and_stop(deployment: Deployment, seen: Evidence) -> None:
    """Run compose's own health checks, then stop every worker with SIGTERM."""
    probes = (service["healthcheck"]["test"][2:] for service in worker_services().values())
    errors = await asyncio.gather(*(deployment.command(*words) for words in probes))
    deployment.restart_crashed()
    replicas = [(name, replica) for name, pair in deployment.replicas.items() for replica in pair]
    statuses = await asyncio.gather(*(replica.stop() for _, replica in replicas))
    seen.worker_problems += [*filter(None, errors), *deployment.crashes]
    for (name, _), status in zip(replicas, statuses, strict=True):
        if status:
            seen.worker_problems.append(f"{name} stopped with {status}")


def _logs(deployment: Deployment, folder: str) -> dict[str, bytes]:
    return {
        path.name: path.read_bytes() for path in (deployment.folder / folder).glob("[a-z]*.jsonl*")
    }

"""One run: send load while injecting faults, then drain the workers and collect the evidence."""

import asyncio
import time
from collections import Counter
from pathlib import Path

import msgspec

from ops.chaos import checks, job_checks
from ops.chaos.deployment import Deployment, deploy
from ops.chaos.evidence import Evidence, Sent, SentIntent, Stored, posted_card, prompt_id
from ops.chaos.faults import inject_faults
from ops.chaos.intents import send_intents
from ops.chaos.load import send_alerts
from ops.chaos.plan import Plan
from ops.chaos.trader import Trader
from services.assistant.sessions.lifecycle import open_session
from tests.assistant.answers import front_matter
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
    job_checks.each_intent_has_one_reply,
)


async def run(plan: Plan, folder: Path) -> tuple[Evidence, Counter[str]]:
    """Returns the evidence, and the count of each fault."""
    async with deploy(plan, folder) as deployment:
        trader, stop = Trader(plan, deployment), asyncio.Event()
        answering = asyncio.create_task(trader.answer_until(stop))
        session = await open_session(deployment.bus)
        sent, intents, done = await asyncio.gather(
            send_alerts(plan, deployment.origins("COMMITTEE_LISTEN")),
            send_intents(plan, folder / "data", session.id),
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
            seen = await _collect_evidence(plan, deployment, sent, intents, trader)
            is_settled = not any(any(check(seen)) for check in _SETTLED_BY_TIMERS)
            if is_settled or time.monotonic() > deadline:
                break
            await asyncio.sleep(1)

        is_drained = is_drained and await _drain(deployment)
        seen = await _collect_evidence(plan, deployment, sent, intents, trader)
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
    plan: Plan, deployment: Deployment, sent: list[Sent], intents: list[SentIntent], trader: Trader
) -> Evidence:
    records = [
        (msgspec.json.encode(event), event.subject) for event in await stored(deployment.bus)
    ]
    events = [(msgspec.json.decode(text), subject) for text, subject in records]
    discord, folder = deployment.discord, deployment.folder / "data"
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
        intents=intents,
        response_files={
            path.stem: front_matter(path)["response_id"] for path in folder.glob("responses/*.md")
        },
        job_calls=deployment.model.job_calls,
        rules_file=(folder / "rules.toml").read_text(),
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
    after = await _collect_evidence(before.plan, deployment, before.sent, before.intents, trader)

    def comparable(seen: Evidence, logs: dict[str, bytes]) -> dict[str, object]:
        """Leaves out what time alone may add: timers, alarms, digests and reply reads."""
        return {
            "events": [e for e in seen.events if e.subject[0] != "@" and e.type != "replies.read"],
            "messages": (seen.cards, seen.prompts, [n for n in seen.notices if "no card" not in n]),
            "model calls": (seen.model_calls, seen.job_calls),
            "jobs": (seen.count("job.finished"), seen.count("intent.answered")),
            "response files": seen.response_files,
            "logs": logs,
        }

    old, new = comparable(before, before.live_logs), comparable(after, _logs(deployment, "data"))
    before.replay_changed = [name for name in old if old[name] != new[name]]


async def _check_health_and_stop(deployment: Deployment, seen: Evidence) -> None:
    """Check that every worker is alive, then stop it with SIGTERM."""
    errors = await asyncio.gather(
        *(deployment.command("alive", name) for name in deployment.replicas)
    )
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

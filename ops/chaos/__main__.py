"""Inject faults into a running desk, then check its guarantees from outside.

ops/uv run --frozen python -m ops.chaos [--alerts 10000] [--faults 150] [--seed 1]
"""

import argparse
import asyncio
import logging
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import median

import structlog

from ops.chaos.checks import CHECKS, violations
from ops.chaos.evidence import Evidence
from ops.chaos.plan import Plan
from ops.chaos.run import run
from ops.isolation import clear_settings

_ALERTS_A_SECOND = 40
_MIN_ALERTS, _MIN_SECONDS = 100, 15
_EXAMPLES = 3
_DEBATE = "debate began"  # Splits the wait for the committee into its queue and its work.
_STAGES = (
    "signal.received",
    "signal.admitted",
    "context.built",
    _DEBATE,
    "recommendation.made",
    "card.posted",
)


def read_plan() -> Plan:
    parser = argparse.ArgumentParser(prog="python -m ops.chaos", description=__doc__)
    parser.add_argument("--alerts", type=int, default=10_000)
    parser.add_argument("--faults", type=int, default=150, help="kills and stalls of workers")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--without-fence", action="store_true", help="the checks must then fail")
    args = parser.parse_args()
    if args.alerts < _MIN_ALERTS or args.faults < 0:
        parser.error(f"--alerts must be {_MIN_ALERTS} or more, and --faults 0 or more")
    seconds = max(_MIN_SECONDS, args.alerts / _ALERTS_A_SECOND)
    return Plan(args.alerts, args.faults, seconds, args.seed, fenced=not args.without_fence)


def print_report(seen: Evidence, done: Counter[str]) -> None:
    plan, kinds = seen.plan, Counter(alert.kind for alert in seen.sent)
    resent = sum(len(alert.ids) > 1 for alert in seen.sent)
    print(f"Sent: {_listed(kinds)}; {resent:,} of them twice at once")
    print(
        f"Trader: {len(seen.actions):,} clicks and objections, {len(seen.replied):,} whale replies"
    )
    ends = [event.data for event in seen.events if event.type == "job.finished"]
    jobs = Counter(end["kind"] + " failed" * bool(end["failure"]) for end in ends)
    print(f"Assistant: {len(seen.intents):,} intents; jobs: {_listed(jobs)}")
    print(f"Faults: {_listed(done)}")
    print(
        f"Seen: {len(seen.events):,} events, {len(seen.cards):,} cards of {plan.daily_cap:,}, "
        f"{seen.model_calls:,} model calls of {plan.daily_calls:,}, "
        f"${seen.model_usd:.2f} of ${plan.daily_usd:.2f}"
    )
    print(f"Waits: {', '.join(_waits(seen))}")
    too_late = seen.count("signal.expired").total()
    unseen = sum(event.data.get("cause") == "unseen" for event in seen.events)
    print(f"Expired before they could be posted: {too_late:,} cards, {unseen:,} whale prompts")
    found = violations(seen)
    for check in CHECKS:
        failures, guarantee = found.get(check.__name__, []), check.__name__.replace("_", " ")
        print(f"FAIL  {guarantee} ({len(failures):,})" if failures else f"ok    {guarantee}")
        for failure in failures[:_EXAMPLES]:
            print(f"        {failure}")


def _waits(seen: Evidence) -> Iterator[str]:
    """How long signals took at each stage. No check uses it."""
    firsts: dict[str, dict[str, datetime]] = {stage: {} for stage in _STAGES}
    for kind, subject, data in seen.events:
        is_debate = kind == "call.reserved" or data.get("step", "").startswith("committee/")
        stage = _DEBATE if is_debate else kind
        if stage in firsts:
            firsts[stage].setdefault(subject, datetime.fromisoformat(data["at"]))
    for (_, began), (stage, ended) in pairwise(firsts.items()):
        if waits := [(ended[name] - began[name]).total_seconds() for name in ended.keys() & began]:
            yield f"{stage} {median(waits):.1f} s (at worst {max(waits):.0f})"


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())


def main() -> int:
    plan, began = read_plan(), time.monotonic()
    fence = "" if plan.fenced else ", without the fence"
    print(f"Seed {plan.seed}: {plan.alerts:,} alerts in {plan.seconds:.0f} s{fence}", flush=True)
    clear_settings(folder := Path(tempfile.mkdtemp(prefix="chaos-")))
    # The fake servers would log an error for every client that is killed.
    logging.disable()
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())

    seen, done = asyncio.run(run(plan, folder))
    print_report(seen, done)
    print(f"Took {time.monotonic() - began:.0f} s")
    if violations(seen):
        print(f"The data and each worker's log are kept in {folder}")
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Run seeded simulations on every core. A seed with the same sizes always gives the same run."""

import argparse
import gc
import os
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from redis import Redis

from ops.simulation.faults import CRASHES
from ops.simulation.run import Result, scratch_server, simulate
from services.cli.output import configure_logging


def _run_seed(options: argparse.Namespace, seed: int) -> tuple[Result, float]:
    """Returns the result, and the CPU seconds of Python and Redis together."""
    if options.seeds > 1:  # The workers' logs are for a replay.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    configure_logging()
    gc.collect()  # What the last seed left.
    gc.set_threshold(200_000, 50, 50)
    began = time.process_time()
    with scratch_server() as server:
        try:
            result = simulate(server.socket, seed, options.alerts, options.rate)
        except Exception as error:  # The other seeds must still run.
            result = Result(
                seed, "", Counter(), Counter(), Counter(), {"the run failed": [repr(error)]}
            )
        with Redis.from_url(server.url, protocol=2) as redis:
            cpu = redis.info("cpu")
    return result, time.process_time() - began + cpu["used_cpu_sys"] + cpu["used_cpu_user"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m ops.simulation", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed (default 0)")
    parser.add_argument("--seeds", type=int, default=2, help="how many (default 2)")
    parser.add_argument("--alerts", type=int, default=10_000, help="of an average seed (10000)")
    parser.add_argument("--rate", type=float, default=0.022, help="of faults a commit (0.022)")
    options = parser.parse_args()
    if options.seeds < 1 or options.alerts < 50 or not 0 <= options.rate <= 0.3:
        parser.error("give at least 1 seed and 50 alerts, and a rate from 0 to 0.3")

    if os.environ.get("PYTHONHASHSEED") != "0":  # The order of a set is part of a history.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONHASHSEED": "0"})

    seeds = range(options.first, options.first + options.seeds)
    events, faults, failed, cpu, began = Counter(), Counter(), [], 0.0, time.monotonic()
    takeovers, commits = 0, set()
    with ProcessPoolExecutor(min(len(seeds), os.cpu_count() or 1)) as pool:
        for result, seconds in pool.map(partial(_run_seed, options), seeds):
            events, faults, cpu = events + result.events, faults + result.faults, cpu + seconds
            takeovers, commits = takeovers + result.takeovers, commits | result.commits
            alerts = events["signal.received"] + events["alert.refused"]
            print(
                f"seed {result.seed} {'FAILED' if result.violations else 'ok'}, history "
                f"{result.digest}. So far {alerts:,} alerts and {faults.total():,} faults "
                f"in {time.monotonic() - began:.0f} s",
                flush=True,
            )
            for check, found in result.violations.items():
                print(f"  {check}: {len(found)}, such as {found[0]}", flush=True)
            failed += [result.seed] if result.violations else []
    print(f"{len(seeds) - len(failed)} of {len(seeds)} seeds passed.")
    print(
        f"{faults.total():,} faults:",
        ", ".join(f"{kind} {count:,}" for kind, count in faults.most_common()),
    )
    print(
        f"{alerts:,} alerts, {events.total():,} events, {events['card.posted']:,} cards, "
        f"{events['decision.made']:,} decisions, {events['journal.changed']:,} fills. "
        f"{takeovers:,} batches were taken over. "
        f"{alerts / cpu:.0f} alerts a CPU second, Redis included."
    )
    kinds = {name for name, _ in commits}
    missed = sorted(name for name in kinds if not commits >= {(name, each) for each in CRASHES})
    print(
        f"{len(kinds) - len(missed)} of {len(kinds)} kinds of commit crashed before and after.",
        f"Not: {', '.join(missed)}" if 0 < len(missed) < len(kinds) / 4 else "",
    )
    for seed in failed:
        sizes = f"--alerts {options.alerts} --rate {options.rate}"
        print(f"Replay: {parser.prog} --first {seed} --seeds 1 {sizes}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())

"""How often `tune` claims an improvement, in seeded worlds with no edge and with a planted one.

    ops/uv run --frozen ops/measure_tune.py [--runs 100] [WORD...]

It prints the figures behind `docs/dev/benchmarks.md`. `tests/replay/tune_worlds.py` simulates them.
"""

import argparse
import asyncio
import gc
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))  # To import the tests' simulations.

from services.replay.tune.walk_forward import tune
from tests.replay.tune_worlds import World, backtest_of, finds_edge, record_of, with_edge

FIRST_SEED = 20_000  # Lower seeds are used by the tests, and were used to choose the method.
EDGE_R = 0.4
BACKTESTS = "Real backtests of made-up bars"
WORLDS = {
    "Ten-day holds, three strategies, both sides": World(),
    "Longs only": World(shorts=0),
    "Longs only, edge in a neutral market": World(shorts=0, regime="neutral"),
    "Longs only, correlation 0.8": World(shorts=0, correlation=0.8),
    "Two strategies": World(strategies=2, regime="bearish"),
    "Four strategies": World(strategies=4, regime="neutral"),
    "Two-hour holds, 200 days": World(hold=0.3, days=200),
    "The edge is mostly passed on": World(call="PASS"),
    "The edge is mostly taken": World(call="TAKE"),
    "A rising market, 30% shorts": World(drift_r=0.6, shorts=0.3),
    "The gate rejects a third": World(least_score=42),
    "Targets at 1R": World(target_r=1),
    "Each strategy buys one ticker": World(tickers=3, shorts=0, days=1000),
    "One strategy": World(strategies=1),
    BACKTESTS: World(),
}


def outcomes(name: str, world: World, seed: int) -> tuple[bool, bool]:
    """Whether it claims an improvement with no edge, and whether it finds a planted one."""
    planted = replace(world, edge_r=EDGE_R)
    if name == BACKTESTS:
        with TemporaryDirectory() as folder:
            fair = asyncio.run(backtest_of(world, seed, Path(folder)))
        edged = with_edge(fair, planted, seed)
    else:
        fair, edged = record_of(world, seed), record_of(planted, seed)
    return tune(fair, world.rules).verdict == "better", finds_edge(world, tune(edged, world.rules))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100, help="worlds of each kind")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("words", nargs="*", help="only the kinds with one of these in their name")
    args = parser.parse_args()
    gc.set_threshold(50_000)
    seeds = range(args.first_seed, args.first_seed + args.runs)
    print(f"| Of {args.runs} worlds | Claimed with no edge | Found {EDGE_R}R |\n|---|---|---|")
    for name, world in WORLDS.items():
        if args.words and not any(word in name for word in args.words):
            continue
        claimed, found = map(sum, zip(*(outcomes(name, world, n) for n in seeds), strict=True))
        print(f"| {name} | {claimed} | {found} |", flush=True)


if __name__ == "__main__":
    main()

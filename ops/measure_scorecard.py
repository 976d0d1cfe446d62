"""How often the scorecard is wrong, in seeded simulated markets whose true edge is known.

    ops/uv run --frozen ops/measure_scorecard.py [--runs 400]

It prints the figures behind `docs/dev/benchmarks.md`. `tests/shared/worlds.py` simulates them.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parents[1]))  # To import the tests' simulations.

from shared.views.scoring import score
from tests.shared.calibration import calibrate, claims_anything
from tests.shared.worlds import HOLD, World, ideas, truth

FIRST_SEED = 10_000  # Lower seeds are used by the tests, and were used to choose the method.
EDGE_R = 0.4
WORLDS = {
    "Longs": World(),
    "Mixed sides": World(shorts=0.5),
    "Correlation 0.9, slow": World(correlation=0.9, steps=2),
    "No stop or target": World(stop_r=99, target_r=99, steps=2),
    "Target at 3R": World(correlation=0.8, target_r=3),
    "Gaps, calm and wild months": World(storms=True, steps=12),
    "Gates and calls follow the trend": World(follows_trend=True),
    "Two a week": World(arrivals="sparse"),
    "Bursts": World(arrivals="bursty"),
}
STRATEGIES = {
    "Six strategies, 60 tickers": World(holds=(10,) * 6, tickers=60, shorts=0.3),
    "Holds of two hours": World(holds=(0.3,) * 3, tickers=60, shorts=0.3),
    "Holds of 6 weeks": World(holds=(30,) * 3, tickers=60, shorts=0.3),
    "Holds of 10 weeks, slow longs": World(holds=(50,) * 3, tickers=60, correlation=0.9, steps=2),
    "Holds from a day to 10 weeks": World(holds=(1, 3, 10, 30, 50), tickers=60, shorts=0.3),
    "Holds of a day, 3% of 10 weeks": World(holds=(1, 50), shares=(0.97, 0.03), tickers=60),
}


def with_edge(world: World) -> World:
    """Scale the drift until the true mean is EDGE_R."""
    world = replace(world, days=500, drift=0.05)
    while abs((mean_r := truth(world)[0]) - EDGE_R) > 0.005:
        world = replace(world, drift=world.drift * EDGE_R / mean_r)
    return world


def row(*cells: object) -> None:
    shown = (f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def heading(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=400, help="scorecards for each market")
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().runs)
    worlds, half = WORLDS | STRATEGIES, seeds[: max(len(seeds) // 2, 1)]

    kinds = ("every signal", "all rows", "rates", "comparisons", "against random")
    columns = [f"Shown: {kind}" for kind in kinds[:2]] + [f"Missed: {kind}" for kind in kinds]
    heading("No edge", "Days", *columns, "Any claim")
    for name, world in worlds.items():
        for days in (60, 250) if max(world.holds) <= HOLD else (250, 750):
            found = calibrate(replace(world, days=days), seeds)
            missed = (found.main_missed, found.rows_missed, found.rates_missed)
            missed += (found.comparisons_missed, found.random_missed)
            row(name, days, found.main_shown, found.rows_shown, *missed, found.any_claim)

    columns = ["Found", "Missed: all rows", "Skill claimed", "Strategies that beat random"]
    heading(f"{EDGE_R:+}R over 500 days", *columns)
    for name, world in worlds.items():
        found = calibrate(with_edge(world), half)
        row(name, found.main_earned, found.rows_missed, found.skill_claimed, found.random_beaten)

    rising = calibrate(World(500, holds=(10,) * 6, tickers=60, rise=0.05), half)
    print(
        f"\nSix long strategies with no edge, in a rising market: {rising.main_earned:.1%} of "
        f"scorecards say that they made money, and {rising.random_claimed:.1%} that any differs "
        "from random entries"
    )

    year, weeks, some = World(days=250), range(5, 251, 5), seeds[: max(len(seeds) // 5, 1)]
    ever = [any(claims_anything(score(ideas(year, seed, day))) for day in weeks) for seed in some]
    print(
        f"\nLongs with no edge, read every week for a year: {fmean(ever):.0%} claim at least once"
    )


if __name__ == "__main__":
    main()

"""How many wrong figures the fact check catches, and how many right ones it flags.

    ops/uv run --frozen ops/measure_checker.py [--seed 1]

First on the model-labelled sentences in `tests/cases`, then on random figures near the truth.
"""

import argparse
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))  # To import the tests' fact sheets.

from shared.llm.fact_check import unverified
from tests.committee.sheets import CASES, score, sheets

DRAWS = 1000  # For each sheet and kind.
_LEVEL = re.compile(r"(?m)^(Quote|Entry|Stop|Target) \[.*\]: ([\d.]+\d)|(\d+-day) average ([\d.]+)")
_CHART = re.compile(r"; (RSI|support|resistance)(?:\(14\))? ([\d.]+\d)")
_PERCENT = re.compile(r"(?m)^(Stop|Target) .*\(([\d.]+)%|\(([\d.]+)%[^)]*\) \w+ the (\d+-day)")


def wrong_prices(sheet: str, rng: random.Random, *, fewer_places: int) -> Iterator[str]:
    """A level of the sheet, moved by up to 3%."""
    levels = [(m[1] or m[3], m[2] or m[4]) for m in _LEVEL.finditer(sheet)]
    while True:
        name, actual = rng.choice(levels)
        places = max(len(actual.partition(".")[2]) - fewer_places, 0)
        wrong = f"{float(actual) * rng.uniform(0.97, 1.03):.{places}f}"
        if wrong != f"{float(actual):.{places}f}":
            yield f"The {name.lower()} is at {wrong}."


def wrong_percents(sheet: str, rng: random.Random, *, places: int) -> Iterator[str]:
    """The distance to a level, moved by up to half of itself or by one, whichever is more."""
    gaps = [(m[1] or m[4], float(m[2] or m[3])) for m in _PERCENT.finditer(sheet)]
    while True:
        name, actual = rng.choice(gaps)
        wrong = f"{abs(actual + rng.uniform(-1, 1) * max(actual / 2, 1)):.{places}f}"
        if wrong != f"{actual:.{places}f}":
            yield f"The {name.lower()} is {wrong}% away."


def wrong_chart_figures(sheet: str, rng: random.Random) -> Iterator[str]:
    """The RSI or the nearest support or resistance, moved by up to 3% and written in full."""
    measures = _CHART.findall(sheet)
    while True:
        name, actual = rng.choice(measures)
        wrong = f"{float(actual) * rng.uniform(0.97, 1.03):.{len(actual.partition('.')[2])}f}"
        if wrong != actual:
            yield f"The {name} is at {wrong}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    rng = random.Random(parser.parse_args().seed)

    for path in sorted(CASES.glob("figures-*.jsonl")):
        wrong, missed, right, flagged = score(path.name)
        caught = wrong - len(missed)
        print(f"{path.name}: caught {caught} of {wrong} wrong ({caught / wrong:.1%}), ", end="")
        print(f"flagged {len(flagged)} of {right} right ({len(flagged) / right:.1%})")
        for label, lines in (("missed", missed), ("flagged", flagged)):
            print(*(f"  {label}: {line}\n" for line in lines), sep="", end="")

    kinds = {
        "prices in full": lambda text: wrong_prices(text, rng, fewer_places=0),
        "prices, two decimals fewer": lambda text: wrong_prices(text, rng, fewer_places=2),
        "percents to two decimals": lambda text: wrong_percents(text, rng, places=2),
        "percents to one decimal": lambda text: wrong_percents(text, rng, places=1),
        "whole percents": lambda text: wrong_percents(text, rng, places=0),
        "RSI, support and resistance": lambda text: wrong_chart_figures(text, rng),
    }
    print("Random wrong figures that slip through:")
    for kind, make in kinds.items():
        shares = {}
        for name, sheet in sheets().items():
            draws = make(sheet.text)
            shares[name] = (
                sum(not unverified(next(draws), sheet.known) for _ in range(DRAWS)) / DRAWS
            )
        each = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
        print(f"  {kind}: {sum(shares.values()) / len(shares):.1%} ({each})")


if __name__ == "__main__":
    main()

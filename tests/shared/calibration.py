"""How often a simulated market's scorecards miss the true value, or make a claim."""

from collections import Counter
from typing import NamedTuple

from shared.views import scorecard_strategies
from shared.views.scorecard_sections import sections, ways
from shared.views.scoring import means_in, score
from tests.shared.worlds import ideas, truth

CLAIMS = ("positive", "negative")


class Calibration(NamedTuple):
    """Each is a share. Those of misses are of the intervals that were shown."""

    main_shown: float  # The interval of "Every signal".
    main_missed: float
    rows_shown: float
    rows_missed: float
    rates_missed: float
    comparisons_missed: float
    any_claim: float  # Of whole scorecards.
    main_earned: float
    skill_claimed: float  # Scorecards in which a comparison claims anything. None is ever true.
    random_shown: float  # A strategy's comparison with random entries.
    random_missed: float
    random_beaten: float  # Of strategies.
    random_claimed: float  # Of whole scorecards.


def claims_anything(card):
    return any(each.sign in CLAIMS for each in means_in(card))


def calibrate(world, seeds):
    mean_r, win_rate, profitable_rate = truth(world)
    hits, tries = Counter(), Counter()

    def count(name, happened):
        hits[name] += happened
        tries[name] += 1

    def check(name, found, true):
        count(f"{name}_shown", found.low is not None)
        if found.low is not None:
            count(f"{name}_missed", not found.low <= true <= found.high)

    for seed in seeds:
        card = score(ideas(world, seed))
        check("main", main := card.ways["every_signal"].mean_r, mean_r)
        tables = (scorecard_strategies.table(card), ways(card), *sections(card))
        for line in (line for table in tables for line in table.lines):
            if line.figure.trades:
                check("rows", line.figure.mean_r, mean_r)
                check("rates", line.figure.win_rate, win_rate)
                check("rates", line.figure.profitable_rate, profitable_rate)
        # A trader who takes more trades than the committee does gains by that, if there is an edge.
        skills = [
            edge
            for name, edge in card.edges.items()
            if not (mean_r and name == "trader_over_committee")
        ]
        for edge in skills:
            check("comparisons", edge, 0)
        differences = [each.difference for each in card.against_random.values()]
        for difference in differences:
            check("random", difference, mean_r if world.drift else 0)
            count("random_beaten", difference.sign == "positive")
        count("random_claimed", any(each.sign in CLAIMS for each in differences))
        count("any_claim", claims_anything(card))
        count("main_earned", main.sign == "positive")
        count("skill_claimed", any(edge.sign in CLAIMS for edge in skills))
    return Calibration(*(hits[name] / max(tries[name], 1) for name in Calibration._fields))

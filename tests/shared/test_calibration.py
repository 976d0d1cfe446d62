"""Whole scorecards in worlds whose truth is known. `ops/measure_scorecard.py` runs many more."""

import pytest

from tests.shared.calibration import calibrate
from tests.shared.worlds import World, truth


@pytest.mark.parametrize(
    ("world", "runs"),
    [
        (World(60), 40),
        (World(60, shorts=0.5), 20),
        (World(250), 30),
        (World(250, holds=(3, 10, 30), tickers=30, shorts=0.5), 30),
        (World(500, holds=(50, 50), correlation=0.9, steps=2), 30),
        (World(250, arrivals="bursty"), 60),
    ],
)
def test_with_no_edge_intervals_cover_the_true_value_and_little_is_claimed(world, runs):
    found = calibrate(world, range(runs))

    assert found.rows_shown > 0.6
    assert max(found.rows_missed, found.rates_missed, found.comparisons_missed) <= 0.08
    assert found.random_missed <= 0.08
    assert found.any_claim <= 0.1


def test_a_real_edge_is_found_and_is_not_put_down_to_anybodys_skill():
    world = World(500, drift=0.051)

    found = calibrate(world, range(20))

    assert truth(world)[0] == pytest.approx(0.4, abs=0.01)
    assert found.main_earned >= 0.8
    assert found.random_beaten >= 0.8
    assert found.skill_claimed <= 0.1


def test_longs_that_a_rising_market_paid_do_not_beat_random_entries():
    found = calibrate(World(500, holds=(10,) * 3, rise=0.05), range(10))

    assert min(found.main_earned, found.random_shown) >= 0.8
    assert found.random_claimed <= 0.1

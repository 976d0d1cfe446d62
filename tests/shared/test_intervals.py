from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from shared.trading.confidence_intervals import (
    MIN_BLOCKS,
    MIN_TRADES,
    Mean,
    Rate,
    adjust_for_multiple_tests,
    difference,
    mean,
    rate,
    sample_of,
)
from shared.trading.student_t import critical_t, p_value


def spread(values, days_apart=14, each_day=1):
    return sample_of([1 + n // each_day * days_apart for n in range(len(values))], values)


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 9, 50, 2600])
def test_t_agrees_with_scipy(freedom):
    assert critical_t(0.05, freedom) == pytest.approx(stats.t.isf(0.025, freedom))
    for t in (0, -0.7, 2, 6):
        assert p_value(t, freedom) == pytest.approx(2 * stats.t.sf(abs(t), freedom), abs=1e-12)


def test_trades_that_never_overlap_have_about_students_own_interval():
    values = list(range(1, 101))

    found, reference = mean(spread(values)), stats.ttest_1samp(values, 0).confidence_interval()

    assert (found.low, found.high) == pytest.approx(tuple(reference), abs=0.1)


def test_copies_of_a_trade_on_its_day_add_no_evidence():
    values = [2, -1, 2, -1, -1, 2] * 4

    once = mean(spread(values))
    copied = mean(spread([r for r in values for _ in range(50)], each_day=50))

    assert (once.sign, copied.sign, copied.count, copied.blocks) == ("unclear", "unclear", 1200, 24)
    assert copied.low < once.low < once.high < copied.high


def test_too_few_trades_or_blocks_have_no_interval_however_good():
    assert mean(spread([])) == Mean(0)
    assert mean(spread([2] * 9)) == Mean(9, 2, blocks=9)
    assert mean(spread([2] * 420, days_apart=1, each_day=10)) == Mean(420, 2, blocks=3)
    assert (rate(spread([])), rate(spread([1, 0]))) == (Rate(), Rate(0.5))


def test_a_burst_is_one_block_wherever_it_falls_and_outweighs_a_trickle():
    trickle = list(range(100, 1000, 100))

    for first in range(1, 15):
        days = [first + n % 14 for n in range(200)] + trickle
        assert mean(sample_of(days, [2] * len(days))).blocks == 1


def test_results_that_are_all_alike_are_not_taken_for_certainty():
    assert mean(spread([0.3] * 10)).sign == "unclear"
    assert mean(spread([0] * 10), swing=0) == Mean(10, 0, 0, 0, "unclear", 10, 1)
    assert rate(spread([0] * 10)) == Rate(0, 0, 0.3385)  # Wilson's, with t for z.
    assert rate(spread([1] * 10)) == Rate(1, 0.6615, 1)


def test_a_bad_run_leaves_more_room_above_than_below():
    found = mean(spread([2] + [-1] * 7 + [2] + [-1] * 11))

    assert found.high - found.value > 1.2 * (found.value - found.low)


def test_a_difference_needs_enough_on_both_sides():
    many = spread([2, 2, -1] * 50)

    assert difference(many, spread([-1] * 9)).sign == "too few"
    assert difference(many, spread([-1] * 90, each_day=30)).sign == "too few"
    assert difference(many, spread([-1] * 10)).sign == "positive"
    assert difference(many, spread([])) == Mean(150)


def test_a_trend_common_to_both_sides_cancels_out_of_their_difference():
    market = np.random.default_rng(1).normal(size=60).repeat(30)
    better, worse = spread(market + 0.25, each_day=30), spread(market, each_day=30)
    in_other_years = sample_of([1000 + n // 30 * 14 for n in range(1800)], market)

    assert difference(better, worse).sign == "positive"
    assert difference(better, in_other_years).sign == "unclear"


def test_claims_are_withdrawn_as_benjamini_and_hochberg_would():
    ps = [0.0004, 0.011, 0.012, 0.024, 0.04, 0.3, 0.5, 0.6, 0.7, 0.9]
    tried = [Mean(50, 1, sign="positive" if p < 0.05 else "unclear", p_value=p) for p in ps]

    judged = adjust_for_multiple_tests([*tried, Mean(3)], 0.05)

    kept = [judged[each].sign == "positive" for each in tried]
    assert kept == list(stats.false_discovery_control(ps) <= 0.05)
    assert [each.p_value for each in judged.values() if each.is_borderline] == [0.024, 0.04]
    assert judged[Mean(3)].sign == "too few"


@pytest.mark.parametrize("target", [1, 2, 3])
def test_a_way_that_only_breaks_even_is_seldom_said_to_win_or_lose(target):
    """The exact chance, over every number of wins that so many unrelated trades could have."""
    p = 1 / (1 + target)

    def chance_of_a_claim(count):
        return sum(
            comb(count, wins) * p**wins * (1 - p) ** (count - wins)
            for wins in range(count + 1)
            if mean(spread([target] * wins + [-1] * (count - wins))).sign != "unclear"
        )

    assert max(map(chance_of_a_claim, range(10, 61))) < 0.06


@given(st.lists(st.tuples(st.integers(1, 400), st.floats(-1e12, 1e12)), min_size=10, max_size=40))
def test_a_claim_always_agrees_with_its_interval(trades):
    found = mean(sample_of(*zip(*trades, strict=True)))

    if found.sign == "too few":
        assert found.count < MIN_TRADES or found.blocks < MIN_BLOCKS
        assert (found.low, found.high) == (None, None)
    else:
        assert found.low <= found.value <= found.high
        assert found.sign != "positive" or found.low >= 0
        assert found.sign != "negative" or found.high <= 0

"""What holds for any alert and any facts."""

import re
from decimal import Decimal
from itertools import pairwise

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from services.committee.phrasing import MAX_SEAT_CHARS
from shared.events.recommendations import RecommendationMade
from shared.trading.regime import defcon_block
from tests.builders import a_regime, known
from tests.committee.builders import bars, call, levels, long, recommend, short, texts
from tests.committee.random_inputs import RandomInputs

PERCENTS = st.integers(1, 10_000).map(lambda hundredths: hundredths / 100)


def test_any_recommendation_is_sound():
    actions = set()
    for seed in range(600):
        print(f"{seed=}")
        inputs = RandomInputs(seed)

        made = recommend(inputs.signal(), inputs.limits(), **inputs.facts())

        levels_are_positive_and_in_order_and_a_take_is_tradable(made)
        it_is_short_plain_text_that_survives_the_wire(made)
        actions.add(made.action)
    assert actions == {"TAKE", "WATCHING", "PASS"}


def test_the_least_atr_that_a_float_holds_makes_no_infinite_stretch():
    made = recommend(technicals=bars(atr=5e-324, averages=(90, 90, 90)))

    levels_are_positive_and_in_order_and_a_take_is_tradable(made)
    it_is_short_plain_text_that_survives_the_wire(made)


def levels_are_positive_and_in_order_and_a_take_is_tradable(made):
    signal, regime, plan = made.signal, made.context.regime, made.plan

    if plan:
        ladder = [plan.stop, plan.entry, *plan.targets]
        rising = ladder if signal.direction == "BULLISH" else ladder[::-1]
        assert plan.targets
        assert all(0 < low < high for low, high in pairwise(rising))
    if made.seats.pivot.action == "TAKE":
        assert plan
        assert signal.stop in (None, plan.stop)
        assert not defcon_block(signal, regime)


def it_is_short_plain_text_that_survives_the_wire(made):
    assert msgspec.json.decode(msgspec.json.encode(made), type=RecommendationMade) == made
    for text in [*texts(made), *made.unknowns]:
        assert 0 < len(text) <= MAX_SEAT_CHARS
        assert text.isprintable()
        assert not re.search(r"\b(none|nan|inf|infinity)\b|\de[+-]\d|[*`#]", text, re.I)


@given(st.integers(2, 500_000), st.integers(1, 2_000), st.integers(1, 10**9), PERCENTS, PERCENTS)
def test_shares_are_the_most_that_both_limits_allow(entry, distance, account, risk_pct, cap_pct):
    distance = min(distance, entry - 1)  # Money is in whole cents here.
    limits = {
        "account_size": account / 100,
        "risk_per_trade_pct": risk_pct,
        "max_position_pct": cap_pct,
    }
    budget, cap = (account * Decimal(str(pct)) / 100 for pct in (risk_pct, cap_pct))

    plan = recommend(long(entry=entry / 100, stop=(entry - distance) / 100), limits).plan

    def allowed(shares):
        return shares * distance <= budget and shares * entry <= cap

    assert allowed(plan.shares)
    assert not allowed(plan.shares + 1)
    assert 0 <= budget - Decimal(str(plan.risk_usd)) * 100 < 1


@given(
    score=st.integers(0, 100),
    bias=st.sampled_from(["MAJOR", "MINOR"]),
    aligned=st.booleans(),
    quote=st.integers(-6, 6),
    stop=st.none() | st.integers(-8, 2),
    targets=st.lists(st.integers(-2, 12), max_size=5),
    averages=st.tuples(*[st.integers(-12, 12)] * 3),
)
def test_a_short_in_a_mirrored_market_gets_the_mirrored_call(
    score, bias, aligned, quote, stop, targets, averages
):
    def mirrored(side, sign):
        def at(offset):
            return None if offset is None else 100.0 + sign * offset

        return recommend(
            side(score=score, price=100, stop=at(stop), targets=tuple(map(at, targets))),
            regime=a_regime(f"{'TORO' if (sign > 0) == aligned else 'URSA'}_{bias}"),
            quote=known(at(quote)),
            technicals=bars(averages=tuple(map(at, averages))),
        )

    bull, bear = mirrored(long, 1), mirrored(short, -1)

    entry, stop, targets = levels(bull)
    assert levels(bear) == (200 - entry, 200 - stop, tuple(200 - each for each in targets))
    assert call(bear) == call(bull)
    assert bear.seats.ursa.conviction == bull.seats.toro.conviction

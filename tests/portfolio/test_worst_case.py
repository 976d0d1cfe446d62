import random
from datetime import date
from decimal import Decimal
from itertools import product

import pytest

from shared.events.contexts import Position
from shared.portfolio.direction import direction_of
from shared.portfolio.file_holdings import file_holdings
from shared.portfolio.holdings import holding_of, value_at_expiry
from shared.portfolio.worst_case import worst_case

APRIL, MAY = "260417", "260515"
LONG, SHORT = "BULLISH", "BEARISH"


def leg(quantity, right, strike, cost, expiry=APRIL):
    symbol = f"XYZ{expiry}{right}{strike * 1000:08d}"
    return holding_of(symbol, Decimal(quantity), Decimal(str(cost)))


def shares(quantity, cost=100):
    return holding_of("XYZ", Decimal(quantity), Decimal(cost))


@pytest.mark.parametrize(
    ("legs", "at_stake", "loss", "direction"),
    [
        ([leg(-5, "P", 602, 4.1)], 301_000, 298_950, LONG),
        ([leg(2, "C", 100, 4)], 800, 800, LONG),
        ([leg(1, "P", 100, 4), leg(-1, "P", 95, 2.5)], 150, 150, SHORT),
        ([leg(-1, "P", 100, 4), leg(1, "P", 95, 2.5)], 500, 350, LONG),
        ([shares(100), leg(-1, "C", 105, 2)], 9800, 9800, LONG),
        ([shares(100), leg(1, "P", 95, 2)], 700, 700, LONG),
        ([shares(-100), leg(1, "C", 105, 2)], 700, 700, SHORT),
        ([leg(-1, "C", 100, 2), leg(1, "C", 100, 3, MAY)], 100, 100, None),
        ([leg(-1, "P", 100, 2), leg(1, "P", 95, 3, MAY)], 600, 600, LONG),
        ([leg(1, "P", 100, 2), leg(-1, "P", 100, 3, MAY)], 10_000, 9900, None),
        # A condor can lose on one side only, but spreads of two expiries can lose in turn.
        ([leg(1, "P", 90, 1), leg(-1, "P", 95, 2), leg(-1, "C", 105, 2), leg(1, "C", 110, 1)],
         500, 300, None),
        ([leg(1, "P", 90, 1), leg(-1, "P", 95, 2), leg(-1, "C", 105, 2, MAY),
          leg(1, "C", 110, 1, MAY)], 1000, 800, None),
    ],
)  # fmt: skip
def test_the_legs_of_an_underlying_are_taken_together(legs, at_stake, loss, direction):
    assert worst_case(legs) == (loss, at_stake, (), ())
    assert direction_of(legs) == direction


@pytest.mark.parametrize(
    "legs",
    [
        [leg(-1, "C", 100, 2)],
        [shares(-1)],
        [shares(99), leg(-1, "C", 100, 2)],
        [leg(1, "C", 100, 2), leg(-1, "C", 100, 3, MAY)],
    ],
)
def test_a_naked_call_or_a_short_sale_has_no_limit(legs):
    assert worst_case(legs).unlimited == ("XYZ",)


def test_no_price_at_expiry_loses_more_and_one_loses_as_much():
    rng = random.Random(19)
    for _ in range(300):
        terms = rng.sample(list(product("CP", range(90, 111, 5))), rng.randint(1, 5))
        legs = [leg(rng.choice([-2, -1, 1, 2]), *each, rng.randint(1, 9)) for each in terms]
        paid = sum(100 * each.quantity * each.cost for each in legs)
        losses = [paid - value_at_expiry(legs, Decimal(p)) for p in (*range(0, 200, 5), 10**6)]

        worst = worst_case(legs)

        assert bool(worst.unlimited) == (losses[-1] > losses[-2])
        assert worst.unlimited or worst.loss_usd == max(*losses, 0)


@pytest.mark.parametrize(
    ("kind", "strike", "quantity", "at_stake", "direction"),
    [
        ("CALL SPREAD", "200/210", 2, 600, LONG),
        ("BEAR PUT SPREAD", "210/200", 2, 600, SHORT),
        ("PUT CREDIT SPREAD", "200/190", 2, 2000, LONG),
        ("PUT SPREAD", "190/200", -2, 2000, LONG),
        ("CCS", "200/205", 1, 500, SHORT),
        ("CSP", "50", 1, 5000, LONG),
        ("IRON CONDOR", "90/95/105/110", 1, 500, None),
        ("STRADDLE", "100", 1, 300, None),
        ("CALL SPREAD", "200", 1, None, LONG),
        ("CALL BUTTERFLY", "90/100/110", 1, None, None),
        ("OPTION", "100", 1, None, None),
    ],
)
def test_a_row_of_the_file_gives_its_legs_or_is_unknown(
    kind, strike, quantity, at_stake, direction
):
    terms = {"strike": strike, "quantity": quantity, "expires_on": date(2026, 4, 17)}
    legs = file_holdings([Position(ticker="XYZ", type=kind, avg_cost=3, **terms)])

    worst = worst_case(legs)

    assert (None if worst.unknown else worst.at_stake_usd) == at_stake
    assert direction_of(legs) == direction

"""The pricer, against a binomial tree that shares no code with it."""

import math
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from shared.events.options import Contract, Dividend
from shared.options.parity import fit_to_quotes
from shared.options.pricing import chance_above, greeks, implied_volatility, value
from shared.options.underlying import Underlying
from tests.options.binomial import NEW_YORK, pairs, tree, tree_price, years_until

TODAY, APRIL = date(2026, 3, 2), date(2026, 4, 17)


def new_york(day, hour, minute=0):
    return datetime.combine(day, time(hour, minute), NEW_YORK).astimezone(UTC)


STOCK = Underlying("XYZ", 100, new_york(TODAY, 11), 0.04)
CALL = Contract(right="call", expiry=APRIL, strike=100)
PUT = replace(CALL, right="put")


def a_market(seed):
    """An underlying, an expiry, a volatility, and the same market as the tree takes it."""
    pick = random.Random(seed)
    days = (0, 1, 3, 7, 14, 30, 60, 120, 252, 365)[seed % 10]
    price, rate = pick.choice([20, 100, 600]), pick.choice([0, 0.02, 0.04, 0.06])
    at = new_york(TODAY, pick.randint(10, 15), pick.randrange(60))
    if seed // 10 % 4 == 0:
        underlying = Underlying("XSP", price, at, rate)
        market = {"american": False, "dividend_yield": pick.choice([0, 0.015])}
    else:
        first, share = pick.randint(1, min(days, 90) or 1), pick.choice([0, 0.001, 0.004, 0.012])
        paid = [
            Dividend(ex_date=TODAY + timedelta(first + 91 * n), amount=price * share)
            for n in range(4)
        ]
        underlying, market = (
            Underlying("XYZ", price, at, rate, tuple(paid)),
            {"dividends": pairs(paid)},
        )
    volatility = pick.choice([0.1, 0.15, 0.25, 0.5, 0.8, 1.2])
    return underlying, TODAY + timedelta(days), volatility, market | {"rate": rate, "steps": 300}


def errors_of_a_chain(seed):
    """Of volatility and of delta, where half a point of volatility is worth at least a cent."""
    underlying, expiry, volatility, market = a_market(seed)
    _, price, at, *_ = underlying
    deviation = volatility * math.sqrt(years_until(at, expiry))
    strikes = (price * np.exp(np.linspace(-2, 2, 9) * min(deviation, 0.5))).round(2)
    quoted = []
    for right in ("call", "put"):
        both = [[volatility], [volatility - 0.005]]
        (values, lower), (deltas, _) = tree(right, strikes, expiry, price, at, both, **market)
        for strike, cents, delta, step in zip(
            strikes.tolist(), values.round(2).tolist(), deltas, values - lower, strict=True
        ):
            contract = Contract(right=right, expiry=expiry, strike=strike, bid=cents, ask=cents)
            quoted.append((contract, delta, step >= 0.0125))
    fitted = fit_to_quotes(underlying, [each for each, *_ in quoted], priced_at=at)
    for contract, delta, is_determined in quoted:
        if is_determined:
            found = implied_volatility(contract, fitted)
            assert found, (seed, contract)
            yield abs(found - volatility), abs(greeks(contract, fitted, found).delta - delta)


def test_volatility_and_delta_come_back_from_quotes_in_cents():
    errors = {seed: list(errors_of_a_chain(seed)) for seed in range(80)}

    assert sum(map(len, errors.values())) > 600
    for seed, found in errors.items():
        assert all(iv <= 0.005 and delta <= 0.01 for iv, delta in found), seed


@pytest.mark.parametrize("contract", [CALL, PUT])
@pytest.mark.parametrize("dividends", [(), (Dividend(ex_date=date(2026, 4, 10), amount=1.5),)])
def test_gamma_theta_and_vega_are_in_a_traders_units(contract, dividends):
    def at(price=100, days=0, volatility=0.3):
        when = STOCK.at + timedelta(days)
        return tree_price(contract, price, when, volatility, dividends=pairs(dividends), steps=600)

    found = greeks(contract, STOCK._replace(dividends=dividends), 0.3)

    assert found.gamma == pytest.approx((at(102) - 2 * at() + at(98)) / 4, rel=0.05)
    assert found.theta == pytest.approx(at(days=1) - at(), rel=0.03)
    assert found.vega == pytest.approx(at(volatility=0.31) - at(), rel=0.01)


def test_theta_on_the_eve_of_a_dividend_is_still_decay():
    eve = STOCK._replace(dividends=(Dividend(ex_date=TODAY + timedelta(1), amount=0.5),))

    assert greeks(CALL, eve, 0.3).theta == pytest.approx(greeks(CALL, STOCK, 0.3).theta, rel=0.05)


def test_a_deep_call_is_exercised_before_a_dividend_and_a_deep_put_after_it():
    eve = STOCK._replace(dividends=(Dividend(ex_date=TODAY + timedelta(1), amount=2),))

    assert value(replace(CALL, strike=70), eve, 0.2) == pytest.approx(30.01, abs=0.005)
    assert value(replace(PUT, strike=140), eve, 0.2) == pytest.approx(41.985, abs=0.005)


def test_a_dividend_counts_until_the_open_of_its_ex_date():
    paying = STOCK._replace(dividends=(Dividend(ex_date=TODAY, amount=1),))
    early = new_york(TODAY, 9, 29)

    assert value(PUT, paying, 0.3) == value(PUT, STOCK, 0.3)
    assert value(PUT, paying._replace(at=early), 0.3) > value(PUT, STOCK, 0.3) + 0.4


@pytest.mark.parametrize(
    ("ticker", "root", "expiry", "settles"),
    [
        ("SPY", None, APRIL, time(16)),
        ("SPY", None, date(2026, 11, 27), time(13)),
        ("SPX", "SPXW", APRIL, time(16)),
        ("SPX", "SPX", APRIL, time(9, 30)),
    ],
)
@pytest.mark.parametrize("minutes", [1, 5, 200, 1500])
def test_time_counts_to_the_minute_of_settlement(ticker, root, expiry, settles, minutes):
    put = Contract(right="put", expiry=expiry, strike=6000, root=root)
    at = new_york(expiry, settles.hour, settles.minute) - timedelta(minutes=minutes)
    price = tree_price(put, 6000, at, 0.2, settles=settles, american=ticker == "SPY")

    found = implied_volatility(put, Underlying(ticker, 6000, at, 0.04), price)

    assert found == pytest.approx(0.2, abs=0.0005)


def test_on_its_last_day_theta_is_all_the_time_value_and_then_only_intrinsic_value_is_left():
    noon, settled = (STOCK._replace(price=100.2, at=new_york(APRIL, hour)) for hour in (12, 16))

    assert greeks(CALL, noon, 0.3).theta == pytest.approx(0.2 - value(CALL, noon, 0.3))
    assert [value(each, settled, 0.3) for each in (CALL, PUT)] == pytest.approx([0.2, 0])
    assert [greeks(each, settled, 0.3) for each in (CALL, PUT)] == [(1, 0, 0, 0), (0, 0, 0, 0)]
    assert implied_volatility(replace(CALL, bid=0.3, ask=0.4), settled) is None


@pytest.mark.parametrize(
    ("right", "strike", "bid", "ask"),
    [
        ("call", 100, None, None),
        ("call", 100, 0, 0.05),
        ("call", 100, 4.2, 4.0),
        ("call", 100, math.nan, 4.0),
        ("call", 80, 19.5, 20.1),  # Below its intrinsic value.
        ("call", 80, 20.1, 20.3),  # Below that plus the interest on the strike.
        ("call", 80, 100, 101),  # Above the shares.
        ("put", 120, 19.7, 19.9),  # A European put could be worth this.
        ("put", 120, 19.9, 20.1),  # Any low volatility gives this.
        ("put", 120, 120, 121),
    ],
)
def test_a_quote_that_implies_no_volatility_gives_none(right, strike, bid, ask):
    contract = Contract(right=right, expiry=APRIL, strike=strike, bid=bid, ask=ask, iv=0.25)

    assert implied_volatility(contract, STOCK) is None


def test_any_terms_give_a_value_within_bounds_whose_volatility_gives_it_back():
    pick = random.Random(18)
    for _ in range(1500):
        right, strike = pick.choice(["call", "put"]), 100 * math.exp(pick.gauss(0, 0.5))
        contract, volatility = (
            replace(CALL, right=right, strike=strike),
            10 ** pick.uniform(-2, 0.9),
        )
        at = new_york(APRIL, 16) - timedelta(minutes=10 ** pick.uniform(0, 6.2))
        paid = pick.choice(
            [(), (Dividend(ex_date=APRIL - timedelta(pick.randrange(9)), amount=3),)]
        )
        yields = pick.choice([(), ((APRIL, pick.uniform(-0.1, 0.5)),)])
        stock = Underlying("XYZ", 100, at, pick.choice([0, 0.04, 0.2]), paid, yields)

        price = value(contract, stock, volatility)
        found = implied_volatility(contract, stock, price)

        assert max((100 - strike) * (1 if right == "call" else -1), 0) <= price < max(strike, 140)
        assert all(map(math.isfinite, greeks(contract, stock, volatility)))
        assert found is None or value(contract, stock, found) == pytest.approx(price, abs=0.005)


def test_threads_that_price_at_once_get_their_own_answers():
    def price(n):
        return value(replace(PUT, strike=90 + n / 100), STOCK, 0.2 + n / 10_000)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(price, range(3000))) == [price(n) for n in range(3000)]


@pytest.mark.parametrize("level", [85, 100, 110])
def test_the_chance_of_ending_above_a_level_is_what_a_narrow_spread_costs(level):
    paid = (Dividend(ex_date=date(2026, 3, 20), amount=1),)
    (low, high), _ = tree(
        "call", [level - 1, level + 1], APRIL, 100, STOCK.at, 0.4,
        dividends=pairs(paid), american=False, steps=600,
    )  # fmt: skip

    chance = chance_above(level, STOCK._replace(dividends=paid), 0.4, new_york(APRIL, 16))

    assert chance == pytest.approx((low - high) / 2 * math.exp(0.04 * 46 / 365), abs=0.003)


def test_no_worker_or_command_loads_the_library_before_it_prices():
    code = """
import importlib, pathlib, sys, services
for path in pathlib.Path(services.__file__).parent.glob("*/worker.py"):
    importlib.import_module(f"services.{path.parent.name}.worker")
import services.cli.chain, services.cli.options
print("shared.options.pricing" in sys.modules, "QuantLib" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)

    assert done.stdout == "True False\n"


def test_a_quote_with_under_a_cent_of_time_value_implies_no_volatility():
    deep = replace(CALL, strike=60)
    cents = math.ceil(tree_price(deep, 100, STOCK.at, 0.3) * 100)

    assert implied_volatility(replace(deep, bid=cents / 100, ask=cents / 100), STOCK) is None
    assert implied_volatility(replace(CALL, strike=130, bid=0.01, ask=0.02), STOCK)

"""Random trades on chains that the binomial tree quotes, and that the tree then judges."""

import math
import os
import random
from collections import Counter
from datetime import timedelta
from fractions import Fraction

from shared.events.options import Chain, Dividend
from shared.trading.holding import default_hold, hold_ends, hold_sessions
from shared.trading.hours import session
from tests.builders import NOW, known
from tests.committee.builders import long, short
from tests.committee.option_builders import card, tree_profit
from tests.options.binomial import tree_chain

TRADES = int(os.environ.get("OPTION_SWEEP_TRADES", "40"))


def random_trade(rng):
    timeframe = rng.choice(["1m", "5m", "15m", "1h", "4h", "1d", "1w"])
    hold, now = default_hold(timeframe), NOW + timedelta(minutes=rng.randrange(-80, 290))
    price, volatility = rng.choice([18, 45, 100, 240, 600]), rng.uniform(0.1, 1.1)
    move = price * volatility * math.sqrt(hold_sessions("stock", hold) / 252)
    sign, risk = rng.choice([1, -1]), min(move * rng.uniform(0.15, 0.8), price / 4)
    stop, target = (round(price + sign * risk * n, 2) for n in (-1, rng.uniform(1, 3)))
    levels = {"price": price, "stop": stop, "targets": (target,), "fired_at": now}
    signal = (long if sign > 0 else short)(score=85, timeframe=timeframe, hold=hold, **levels)

    last_day = hold_ends("stock", now, hold).date()
    later = (last_day + timedelta(n) for n in sorted(rng.sample([0, 1, 2, 3, 7, 14, 28, 49], 4)))
    expiries = [day for day in later if session(day)][:2] or [last_day]
    step = min([0.5, 1, 2.5, 5, 10, 25], key=lambda each: abs(each - move * rng.uniform(0.2, 0.6)))
    strikes = [k for n in range(-6, 7) if (k := (round(price / step) + n) * step) > 0]
    skew = rng.uniform(0, 0.5)
    paid = ((NOW.date() + timedelta(9), round(price * 0.005, 2)),) if rng.random() < 0.3 else ()
    market = {"dividends": paid, "steps": 80}

    def smile(expiry, strike):
        return volatility * (price / strike) ** skew

    spreads = {"spread": rng.choice([0.02, 0.04, 0.1]), "spread_pct": rng.choice([0, 1, 3, 8])}
    contracts = tree_chain(price, now, expiries, strikes, smile, **spreads, **market)
    dividends = tuple(Dividend(ex_date=day, amount=amount) for day, amount in paid)
    chain = known(Chain(contracts=contracts, price=price, dividends=dividends), at=now)
    rules = {
        "risk": {
            "account_size": rng.choice([5_000, 25_000, 100_000, 1_000_000]),
            "risk_per_trade_pct": rng.choice([0.5, 1, 2]),
            "max_position_pct": rng.choice([1.5, 5]),
            "max_contracts": rng.choice([1, 3, 50]),
        },
        "options": {"fee_usd": rng.choice([0, 0.65, 1.5])},
    }
    made = card(signal, price=price, now=now, rules=rules, chain=chain)
    judged = {"volatility": lambda leg: smile(leg.expiry, leg.strike), **market}
    return made, rules["risk"], judged | {"fee": rules["options"]["fee_usd"]}


def test_no_proposal_loses_at_its_target_or_risks_more_than_the_limit():
    seen = Counter()
    for seed in range(TRADES):
        made, risk, market = random_trade(random.Random(seed))
        idea, plan = made.options, made.plan
        if idea.structure is None:
            assert idea.inputs, (seed, idea.reason)
            assert (bool(idea.reason), idea.contracts) == (True, None), seed
            assert made.action != "TAKE", seed
            seen["none"] += 1
        pct = min(risk["risk_per_trade_pct"], risk["max_position_pct"])
        limit = risk["account_size"] * Fraction(str(pct)) / 100
        for candidate in idea.candidates:
            found, count = candidate.structure, candidate.contracts
            valuation = found.valuation
            seen[found.kind] += 1

            times = (valuation.valued_at, made.at, valuation.hold_ends)
            gains = [tree_profit(found, plan.targets[0], at, **market) for at in times]
            assert min(gains) > 0, seed
            tolerance = max(0.03 * abs(found.cost_usd), 2)
            assert abs(valuation.at_target_usd - gains[0]) <= tolerance, seed
            at_stop = tree_profit(found, plan.stop, valuation.valued_at, **market)
            assert abs(valuation.at_stop_usd - at_stop) <= tolerance, seed

            expired = valuation.hold_ends + timedelta(days=400)
            worst = -min(tree_profit(found, far, expired, **market) for far in (0.01, 1e5))
            assert round(worst, 2) == found.max_loss_usd, seed
            assert 1 <= count <= risk["max_contracts"], seed
            assert count * Fraction(str(found.max_loss_usd)) <= limit, seed
    assert min(seen[each] for each in ("none", "long", "debit_spread", "credit_spread")) >= 5, seen

"""Cards on chains that the binomial tree quotes, and the tree's own view of their dollars."""

from datetime import timedelta
from functools import cache

from services.committee.analysis.prepare import prepare
from services.committee.decide import build_recommendation
from shared.config.rules import Rules
from shared.config.rules_file import overlay
from shared.events.contexts import Technicals
from shared.events.options import Chain
from tests.builders import NOW, a_context, built, known
from tests.committee.builders import due, long
from tests.options.binomial import tree_chain, tree_price

FEE = 0.65


def days(*counts):
    """Expiries. NOW is a Tuesday, so 3, 10, 17 and so on are Fridays."""
    return tuple(NOW.date() + timedelta(count) for count in counts)


MARCH_AND_APRIL = days(17, 38)


@cache
def quoted(volatility=0.25, expiries=MARCH_AND_APRIL, price=100, step=2.5, at=NOW, **keywords):
    strikes = [round(price / step + n) * step for n in range(-7, 8)]
    return tree_chain(price, at, expiries, strikes, volatility, steps=60, **keywords)


def analysis(signal=None, contracts=None, *, price=100, now=NOW, rules=None, **facts):
    """By default AMD at 100 with an ATR of 2: a long stops at 97, and its first target is 106."""
    trend = {"sma_20": price * 0.98, "sma_50": price * 0.95, "sma_200": price * 0.9}
    usual = {
        "quote": known(float(price), at=now),
        "chain": known(Chain(contracts=tuple(contracts or quoted())), at=now),
        "technicals": known(Technicals(close=price, atr_14=2, realised_vol_20=0.24, **trend)),
        "sector": known("Technology"),
        "next_earnings": due(300),
    }
    context = built(signal or long(score=85), a_context(**usual | facts))
    return prepare(context, overlay(Rules(), rules or {}), now)


def card(*arguments, **keywords):
    return build_recommendation(analysis(*arguments, **keywords))


def tree_profit(structure, price, at, volatility, fee=FEE, **market):
    """One contract's dollars by the manual's method. `volatility` may be a function of a leg."""
    legs = [(structure.long, 1), (structure.short, -1)][: 2 if structure.short else 1]
    proceeds = 0
    for leg, quantity in legs:
        iv = volatility(leg) if callable(volatility) else volatility
        proceeds += quantity * tree_price(leg, price, at, iv, **market) - (leg.ask - leg.bid) / 2
    least = -abs(structure.long.strike - structure.short.strike) if structure.debit < 0 else 0
    return max(proceeds, least) * 100 - structure.cost_usd - 2 * fee * len(legs)

"""A Cox-Ross-Rubinstein tree, and chains quoted from it. It shares no code with the pricer."""

import math
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from shared.events.options import Contract

NEW_YORK = ZoneInfo("America/New_York")


def years_until(at, day, clock=time(16)):
    seconds = datetime.combine(day, clock, NEW_YORK).timestamp() - at.timestamp()
    return seconds / timedelta(days=365).total_seconds()


def pairs(dividends):
    return [(each.ex_date, each.amount) for each in dividends]


def tree(
    right, strike, expiry, price, at, volatility, *,
    rate=0.04, dividends=(), dividend_yield=0.0, american=True, settles=time(16), steps=100,
):  # fmt: skip
    """The value and the delta of one share. `strike` and `volatility` may be arrays.

    `dividends` are (ex-date, amount). The tree is of the price less their present value.
    """
    sign, years = 1 if right == "call" else -1, years_until(at, expiry, settles)
    strike, volatility = (np.asarray(each, float)[..., None] for each in (strike, volatility))
    if years <= 0:
        intrinsic = np.maximum(sign * (price - strike[..., 0]), 0)
        return intrinsic, sign * (intrinsic > 0)
    cash = [(years_until(at, day, time(9, 30)), amount) for day, amount in dividends]

    def unpaid(t):
        return sum(each * math.exp(rate * (t - due)) for due, each in cash if t < due <= years)

    def roll_back(count):
        dt = years / count
        up = np.exp(volatility * math.sqrt(dt))
        p = (math.exp((rate - dividend_yield) * dt) - 1 / up) / (up - 1 / up)
        levels = (price - unpaid(0)) * up ** np.arange(-count, count + 1)
        values = np.maximum(sign * (levels[..., ::2] - strike), 0)
        for step in reversed(range(count)):
            if step == 0:
                delta = np.diff(values) / np.diff(levels[..., count - 1 : count + 2 : 2])
            values = math.exp(-rate * dt) * (p * values[..., 1:] + (1 - p) * values[..., :-1])
            if american:
                prices = levels[..., count - step : count + step + 1 : 2] + unpaid(step * dt)
                values = np.maximum(values, sign * (prices - strike))
        return np.array([values[..., 0], delta[..., 0]])

    return tuple((roll_back(steps) + roll_back(steps + 1)) / 2)  # Odd and even trees err apart.


def tree_price(contract, price, at, volatility, **market):
    """A contract's value for one share. `market` is any keyword of `tree`."""
    terms = contract.right, contract.strike, contract.expiry
    return float(tree(*terms, price, at, volatility, **market)[0])


def tree_chain(
    price, at, expiries, strikes, volatility, *,
    spread=0.02, spread_pct=0.0, open_interest=1000, root=None, **market,
):  # fmt: skip
    """Calls and puts quoted in cents, `spread` dollars or `spread_pct` of their value wide.

    `volatility` is a number, or a function of the expiry and the strike.
    """
    strikes, contracts = [float(strike) for strike in strikes], []
    for expiry in expiries:
        smile = [volatility(expiry, k) if callable(volatility) else volatility for k in strikes]
        for right in ("call", "put"):
            values, _ = tree(right, strikes, expiry, price, at, smile, **market)
            for strike, value in zip(strikes, values.tolist(), strict=True):
                half = max(spread, value * spread_pct / 100) / 2
                bid, ask = round(value - half, 2), round(value + half, 2)
                quote = {"bid": bid, "ask": ask} if bid > 0 else {}
                terms = {"right": right, "expiry": expiry, "strike": strike, "root": root}
                contracts.append(Contract(**terms, **quote, open_interest=open_interest))
    return tuple(contracts)


def chain_csv(ticker, *snapshots):
    """A data folder's chain file. Each snapshot is (the time of its quotes, its contracts)."""
    lines = ["quoted_at,symbol,expiry,type,strike,bid,ask,open_interest"]
    for at, contracts in snapshots:
        for each in contracts:
            symbol = f"{each.root or ticker}{each.expiry:%y%m%d}{each.right[0].upper()}"
            symbol += f"{round(each.strike * 1000):08}"
            lines.append(
                f"{at.isoformat()},{symbol},{each.expiry},{each.right},"
                f"{each.strike},{each.bid or 0},{each.ask or 0},{each.open_interest}"
            )
    return "\n".join(lines) + "\n"

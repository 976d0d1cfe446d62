"""An expiry's implied volatility and expected move, compared with realised volatility."""

from collections.abc import Sequence
from statistics import fmean

from services.committee.evaluation import Evaluation, usable
from shared.events.options import Contract, Volatility

RICH_RATIO = 1.25  # Implied volatility is normally somewhat above realised.
AT_THE_MONEY_PCT = 7  # Strikes $5 apart, on a $40 stock, still have one this near.


def measure_volatility(
    evaluation: Evaluation, series: Sequence[Contract], price: float
) -> Volatility:
    """`series` is the quoted contracts of one expiry."""
    technicals = usable(evaluation.context.technicals)
    realised = technicals.realised_vol_20 if technicals else None
    nearest = min(series, key=lambda each: abs(each.strike - price)).strike
    ivs = [c.iv for c in series if c.iv and c.strike == nearest and is_at_the_money(c, price)]
    implied = round(fmean(ivs), 4) if ivs else None
    pair = straddle(series, price)
    move = sum(map(middle, pair)) if pair and is_at_the_money(pair[0], price) else None
    return Volatility(
        expiry=series[0].expiry,
        implied=implied,
        realised=realised,
        rich=bool(implied and realised and implied >= RICH_RATIO * realised),
        expected_move=move and round(move, 2),
    )


def straddle(series: Sequence[Contract], price: float) -> tuple[Contract, Contract] | None:
    """The call and the put of the nearest strike that has both."""
    puts = {each.strike: each for each in series if each.right == "put"}
    pairs = [(c, puts[c.strike]) for c in series if c.right == "call" and c.strike in puts]
    return min(pairs, key=lambda pair: abs(pair[0].strike - price), default=None)


def is_at_the_money(contract: Contract, price: float) -> bool:
    return abs(contract.strike - price) <= price * AT_THE_MONEY_PCT / 100


def middle(contract: Contract) -> float:
    return fmean((contract.bid or 0, contract.ask or 0))

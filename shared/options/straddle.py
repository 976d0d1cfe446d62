"""The straddle at the money, whose price is the move that an expiry's options expect."""

from collections.abc import Sequence
from typing import NamedTuple

from shared.events.options import Contract
from shared.options.quotes import is_quoted, middle

AT_THE_MONEY_PCT = 7  # Strikes $5 apart, on a $40 stock, still have one this near.


class Straddle(NamedTuple):
    price: float
    forward: float  # The call less the put, plus the strike: about the underlying's price.


def straddle(series: Sequence[Contract], price: float) -> Straddle | None:
    """Of one expiry's contracts, at the nearest strike that has both a call and a put."""
    quoted = list(filter(is_quoted, series))
    puts = {each.strike: each for each in quoted if each.right == "put"}
    calls = (each for each in quoted if each.right == "call" and each.strike in puts)
    call = min(calls, key=lambda each: abs(each.strike - price), default=None)
    if call is None or abs(call.strike - price) > price * AT_THE_MONEY_PCT / 100:
        return None
    up, down = middle(call), middle(puts[call.strike])
    return Straddle(round(up + down, 2), call.strike + up - down)

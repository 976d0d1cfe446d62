"""A contract's bid and ask: whether it has both, their middle and their spread."""

import math

from shared.events.options import Contract


def is_quoted(contract: Contract) -> bool:
    """False if the quote is one-sided or crossed."""
    return 0 < (contract.bid or 0) <= (contract.ask or 0) < math.inf


def middle(contract: Contract) -> float:
    """Of a contract that `is_quoted`."""
    return ((contract.bid or 0) + (contract.ask or 0)) / 2


def bid_ask(contract: Contract) -> float:
    return round((contract.ask or 0) - (contract.bid or 0), 4)

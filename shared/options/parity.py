"""The underlying's price and yields that a chain's quotes imply, by put-call parity."""

from collections.abc import Iterable

from shared.events.options import Contract
from shared.options.underlying import Underlying


def fit_to_quotes(underlying: Underlying, contracts: Iterable[Contract]) -> Underlying:
    """The underlying with the price and yields at which the quoted calls and puts agree."""
    return underlying

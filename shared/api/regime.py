"""The regime on record, for whoever judges by it or shows it."""

from shared.bus import Transaction
from shared.views.regime import REGIME_TRAILS, RegimeView, regime_view


async def read_regime(transaction: Transaction) -> RegimeView:
    """It guards the turn's commit: a measurement or a pin that lands before that wins."""
    return regime_view(await transaction.trails(REGIME_TRAILS, last=1))

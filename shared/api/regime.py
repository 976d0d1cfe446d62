"""Reading the market regime, and pinning it by hand."""

from shared.bus import Bus, Transaction, transact
from shared.events.base import Event
from shared.events.regime import PIN_TRAIL, Bias, Defcon, RegimePinned, RegimeUnpinned
from shared.trading.hours import next_close
from shared.views.regime import REGIME_TRAILS, RegimeView, regime_view


async def read_regime(transaction: Transaction) -> RegimeView:
    """The transaction then commits only if no new reading or pin was stored meanwhile."""
    return regime_view(await transaction.trails(REGIME_TRAILS, last=1))


async def pin_regime(bus: Bus, bias: Bias | None, defcon: Defcon | None) -> None:
    """Pin either value until the next close, keeping any pin on the other. With neither, unpin."""

    async def decide(transaction: Transaction) -> list[Event]:
        now = transaction.now()
        current = regime_view(await transaction.trails([PIN_TRAIL], last=1)).active_pin(now)
        if not (bias or defcon):
            return [RegimeUnpinned(at=now)] if current else []
        pin = RegimePinned(
            at=now,
            bias=bias or (current.bias if current else None),
            defcon=defcon or (current.defcon if current else None),
            until=next_close(now),
        )
        return [pin]

    await transact(bus, decide)

"""A short hash of the state on which an approval depends."""

import hashlib

import msgspec

from shared.api.open_cards import open_cards
from shared.bus import Bus, Transaction
from shared.config.rules import Rules
from shared.events.control import HALT_TRAIL
from shared.views.halt import active_halt
from shared.views.regime import REGIME_TRAILS, regime_view

_HASH_CHARS = 12


async def state_hash(bus: Bus, rules: Rules) -> str:
    """It changes with the halt, the bias, DEFCON, and any open card's revision or decision."""
    trails = await Transaction(bus).trails([HALT_TRAIL, *REGIME_TRAILS], last=1)
    regime = regime_view(trails).in_force(bus.clock())
    cards = await open_cards(bus, rules)
    state = (
        active_halt(trails[HALT_TRAIL]) is not None,
        regime.bias,
        regime.defcon,
        sorted((signal_id, card.revision, card.outcome) for signal_id, card in cards.items()),
    )
    return hashlib.sha256(msgspec.json.encode(state)).hexdigest()[:_HASH_CHARS]

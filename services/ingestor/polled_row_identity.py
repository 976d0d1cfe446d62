"""Recognises a polled row with no id that was stored under an identity other than its trade.

Its copy in another list may have had an id, and earlier versions stored it under its content.
"""

from datetime import timedelta

from services.ingestor.parsing import Patterns, read_alert
from shared.bus import Bus
from shared.bus.history import cursor_before, history
from shared.events.alerts import SignalReceived

LOOKBACK = timedelta(days=7)
MAX_ROWS = 10_000

_STREAMS = (SignalReceived.stream,)


class PolledRows:
    """A cache of the alerts stream: the identity under which each trade was stored."""

    def __init__(self, bus: Bus, patterns: Patterns) -> None:
        self._bus, self.patterns = bus, patterns
        self._identities: dict[str, str] = {}
        self._loaded = False

    def add(self, trade: str, identity: str) -> str | None:
        """Return the first other identity under which this trade was stored, if any."""
        if identity != trade:
            self._identities.setdefault(trade, identity)
        if len(self._identities) > MAX_ROWS:
            del self._identities[next(iter(self._identities))]
        return self._identities.get(trade)

    async def load(self) -> None:
        """Load recent rows, on the first call only."""
        if self._loaded:
            return
        cursor = cursor_before(self._bus.clock() - LOOKBACK, _STREAMS)
        async for page in history(self._bus, cursor, _STREAMS):
            for event in page:
                if isinstance(event, SignalReceived) and event.receipt.origin == "poll":
                    body = event.receipt.body.encode()
                    trade = read_alert(body, event.at, polled=True, patterns=self.patterns).trade
                    if trade and event.receipt.identity:
                        self.add(trade, event.receipt.identity)
        self._loaded = True

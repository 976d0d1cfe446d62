"""Tradier's limit on requests a minute, which every process that has the token shares.

Each reply says how many are left, so the processes need no other way to agree.
"""

import threading
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from shared.core.clock import Clock
from shared.market.priority import Priority
from shared.market.source import SourceFailed

WINDOW = timedelta(minutes=1)
LIVE_LIMIT, SANDBOX_LIMIT = 120, 60
USED_UP = "Tradier's requests for this minute are used up"
# The share of each minute's requests that a read must leave for more urgent ones.
_RESERVE: dict[Priority, float] = {"click": 0, "card": 0.1, "background": 0.6}
_LEAST_WAIT = timedelta(seconds=5)  # If Tradier's clock is behind ours.


class RateLimit:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self.allowed = self._available = LIVE_LIMIT
        self._resets_at = datetime.min.replace(tzinfo=UTC)
        self._expiry = 0  # Of the latest window that a reply named, in Tradier's milliseconds.

    def take(self, priority: Priority) -> None:
        """Count a request that is about to be sent, or raise SourceFailed if it must not be."""
        with self._lock:
            if (now := self._clock()) >= self._resets_at:
                self._available, self._resets_at = self.allowed, now + WINDOW
            if self._available <= self.allowed * _RESERVE[priority]:
                raise SourceFailed(USED_UP)
            self._available -= 1

    def update(self, headers: Mapping[str, str], *, was_refused: bool) -> None:
        """Replies arrive in any order, so within one window the count only falls."""
        allowed, available, expiry = (
            _number(headers.get(f"X-Ratelimit-{name}", ""))
            for name in ("Allowed", "Available", "Expiry")
        )
        with self._lock:
            now, self.allowed = self._clock(), allowed or self.allowed
            if expiry and available is not None:
                if expiry > self._expiry:
                    left = min(expiry / 1000 - now.timestamp(), WINDOW.total_seconds())
                    self._resets_at = now + timedelta(seconds=max(left, 0))
                    self._expiry, self._available = expiry, available
                elif expiry == self._expiry:
                    self._available = min(self._available, available)
            if was_refused:
                self._available, self._resets_at = 0, max(self._resets_at, now + _LEAST_WAIT)


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 16 else None

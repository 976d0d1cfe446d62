"""Browser sessions. A cookie is signed, and Redis lists those that were signed out early."""

import asyncio
import hmac
import re
import secrets
from contextlib import suppress

from shared.bus import Bus
from shared.core.clock import Clock, wall_clock
from shared.core.errors import Outage

SESSION_SECONDS = 30 * 24 * 3600

_COOKIE = re.compile(r"([0-9]{1,12}\.[0-9a-f]{32})\.([0-9a-f]{64})")  # Expiry, id and signature.
_REDIS_TIMEOUT_SECONDS = 1


class Sessions:
    def __init__(self, bus: Bus, secret: str, clock: Clock = wall_clock) -> None:
        self._bus, self._secret, self._clock = bus, secret.encode(), clock
        self._key = bus.connection.prefix + "signed-out"
        self._last_known: dict[str, bool] = {}  # Whether each is active, for when Redis is down.
        self._unsaved: set[str] = set()

    def start(self) -> str:
        """The new session's cookie."""
        session = f"{self._now() + SESSION_SECONDS}.{secrets.token_hex(16)}"
        self._last_known[session] = True
        return f"{session}.{self._sign(session)}"

    async def is_active(self, cookie: str) -> bool:
        """Raises Outage if only Redis could tell, and it is unreachable."""
        session = self._verified(cookie)
        if session is None or self._last_known.get(session) is False:
            return False
        try:
            async with asyncio.timeout(_REDIS_TIMEOUT_SECONDS):
                ended = await self._bus.connection.call("ZSCORE", self._key, session)
        except (Outage, TimeoutError):
            if session not in self._last_known:
                raise Outage("Redis is unreachable, so the session cannot be checked") from None
        else:  # It may have been ended here during that call.
            self._last_known[session] = ended is None and self._last_known.get(session, True)
        return self._last_known[session]

    def was_active(self, cookie: str) -> bool:
        return self._last_known.get(self._verified(cookie) or "", False)

    async def end(self, cookie: str) -> None:
        """It ends here at once, and for other replicas as soon as Redis can be written."""
        if session := self._verified(cookie):
            self._last_known[session] = False
            self._unsaved.add(session)
            await self._save()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(1)
            await self._save()

    async def _save(self) -> None:
        call = self._bus.connection.call
        with suppress(Outage, TimeoutError):
            async with asyncio.timeout(_REDIS_TIMEOUT_SECONDS):
                for session in list(self._unsaved):
                    await call("ZADD", self._key, _expiry(session), session)
                    await call("ZREMRANGEBYSCORE", self._key, "-inf", self._now())
                    self._unsaved.discard(session)

    def _verified(self, cookie: str) -> str | None:
        match = _COOKIE.fullmatch(cookie)
        if not (match and hmac.compare_digest(match[2], self._sign(match[1]))):
            return None
        return match[1] if self._now() < _expiry(match[1]) else None

    def _sign(self, session: str) -> str:
        return hmac.new(self._secret, session.encode(), "sha256").hexdigest()

    def _now(self) -> int:
        return int(self._clock().timestamp())


def _expiry(session: str) -> int:
    return int(session.partition(".")[0])

"""The HTTP client for the upstream API, which provides signals and market context."""

import json
from typing import Any

from shared.config.external_services import UpstreamSettings
from shared.net.http_client import read_body

MAX_REPLY_BYTES = 4 * 1024 * 1024
TIMEOUT_SECONDS = 10


class UpstreamError(Exception):
    """The upstream API gave no usable answer."""


class NoSuchRoute(UpstreamError):
    """A 404 or 405: the API is up, but may be the other variant, with different routes."""


class Upstream:
    """An async context manager that holds the connections."""

    def __init__(self, settings: UpstreamSettings) -> None:
        self._settings = settings

    async def __aenter__(self) -> "Upstream":
        import aiohttp  # Slow to load, and a backtest needs only this module's errors.

        key = self._settings.key
        self._session = aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {key}"} if key else None,
            timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS),
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def get(self, path: str) -> Any:
        """The JSON at `path`. Bare NaN and Infinity, which this API does send, read as None."""
        body = await self._request("GET", path)
        try:
            return json.loads(body, parse_constant=lambda _: None)
        except (ValueError, RecursionError):
            raise UpstreamError(f"GET {path} did not answer with JSON") from None

    async def post(self, path: str) -> None:
        await self._request("POST", path)

    async def _request(self, method: str, path: str) -> bytes:
        from aiohttp import ClientError

        try:
            async with self._session.request(method, self._settings.url + path) as reply:
                if reply.status >= 300:
                    kind = NoSuchRoute if reply.status in (404, 405) else UpstreamError
                    raise kind(f"{method} {path} answered {reply.status}")
                too_large = UpstreamError(f"{method} {path} answered with over 4 MiB")
                return await read_body(reply, MAX_REPLY_BYTES, too_large)
        except (ClientError, TimeoutError, ValueError) as error:
            # Only the kind of error: its text can hold the URL, and a URL can hold a password.
            raise UpstreamError(f"{method} {path} failed: {type(error).__name__}") from None

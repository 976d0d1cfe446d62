"""The version of the stored data, and a connection that refuses data of a newer version."""

from collections.abc import Awaitable, Callable
from typing import Any

from redis.exceptions import ResponseError

from shared.bus.connection import RedisConnection
from shared.core.errors import Outage, UserError

FORMAT = 1  # Data with no format key is of format 1.


class NewerFormat(UserError):
    def __init__(self, source: str, found: object) -> None:
        super().__init__(
            f"{source} holds data of format {found}, and this version of Committee reads only up "
            f"to format {FORMAT}: upgrade it"
        )


class FormatCheckedConnection(RedisConnection):
    """Checks the format before its first command, and again after every outage."""

    _checked = False

    async def check_format(self) -> None:
        found = await super()._request(self._send, ("GET", self.prefix + "format")) or b"1"
        self._checked = found.isdigit() and int(found) <= FORMAT
        if not self._checked:
            raise NewerFormat("Redis", found[:20].decode(errors="replace"))

    async def _request(self, send: Callable[..., Awaitable[Any]], *arguments: object) -> Any:
        if not self._checked:
            await self.check_format()
        try:
            return await super()._request(send, *arguments)
        except Outage:
            self._checked = False
            raise
        except ResponseError as error:
            if "NEWERFORMAT" in str(error):  # A newer version has taken over while we ran.
                await self.check_format()
            raise

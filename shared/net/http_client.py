"""A size limit for replies, which aiohttp's client lacks."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import aiohttp


async def read_body(reply: "aiohttp.ClientResponse", max_bytes: int, too_large: Exception) -> bytes:
    """Raises `too_large` as soon as the unpacked body passes the limit."""
    body = bytearray()
    async for chunk in reply.content.iter_any():
        body += chunk
        if len(body) > max_bytes:
            raise too_large
    return bytes(body)

"""Downloads a reply's image from Discord, before its link expires."""

from collections.abc import Sequence

import aiohttp
import discord

from shared.core.errors import Outage, UserError
from shared.store.images import MAX_IMAGE_BYTES, TOO_LARGE

DOWNLOAD_SECONDS = 30

NOT_DOWNLOADED = "the image could not be downloaded from Discord"

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_TRY_LATER = (408, 429)


class ImageDelayed(Outage):
    """An image cannot be downloaded yet. The message is written for the trader."""


async def download(files: Sequence[discord.Attachment]) -> bytes:
    """The first image, or else the first file, in case its label is wrong.

    Raises UserError if it is too large or gone, and ImageDelayed if a retry may succeed.
    """
    file = next((each for each in files if each.content_type in _IMAGE_TYPES), files[0])
    if file.size > MAX_IMAGE_BYTES:
        raise UserError(TOO_LARGE)
    try:
        return await _get(file.url)
    except aiohttp.ClientResponseError as error:
        if 400 <= error.status < 500 and error.status not in _TRY_LATER:
            raise UserError(NOT_DOWNLOADED) from None
        raise ImageDelayed(NOT_DOWNLOADED) from None
    except (aiohttp.ClientError, OSError):
        raise ImageDelayed(NOT_DOWNLOADED) from None


async def _get(url: str) -> bytes:
    """`Attachment.read` is not used because it has no size limit."""
    timeout = aiohttp.ClientTimeout(total=DOWNLOAD_SECONDS)
    async with aiohttp.request("GET", url, timeout=timeout, raise_for_status=True) as reply:
        data = bytearray()
        async for chunk in reply.content.iter_any():
            data += chunk
            if len(data) > MAX_IMAGE_BYTES:
                raise UserError(TOO_LARGE)
        return bytes(data)

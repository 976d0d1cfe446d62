"""Downloads a reply's image from Discord, before its link expires."""

from collections.abc import Sequence

import aiohttp
import discord

from shared.core.errors import Outage, UserError
from shared.net.http_client import read_body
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
    timeout = aiohttp.ClientTimeout(total=DOWNLOAD_SECONDS)
    try:  # `Attachment.read` has no size limit.
        async with aiohttp.request("GET", file.url, timeout=timeout) as reply:
            reply.raise_for_status()
            return await read_body(reply, MAX_IMAGE_BYTES, UserError(TOO_LARGE))
    except aiohttp.ClientResponseError as error:
        if 400 <= error.status < 500 and error.status not in _TRY_LATER:
            raise UserError(NOT_DOWNLOADED) from None
        raise ImageDelayed(NOT_DOWNLOADED) from None
    except (aiohttp.ClientError, OSError):
        raise ImageDelayed(NOT_DOWNLOADED) from None

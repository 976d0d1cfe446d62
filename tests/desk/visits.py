"""Helpers that fetch the desk's pages."""

from tests.support import eventually

TOKEN = "open-sesame"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
MARKUP = "<script>alert(1)</script>"


async def text_of(visitor, path):
    return await (await visitor.get(path)).text()


async def showing(visitor, path, words):
    """The page, once it has those words."""

    async def fetch():
        return words in (text := await text_of(visitor, path)) and text

    return await eventually(fetch)

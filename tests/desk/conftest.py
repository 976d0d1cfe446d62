import re
from functools import partial

import aiohttp
import pytest

from services.cli.wiring import Wiring
from tests.builders import admitted, received, recommended
from tests.desk.visits import TOKEN, showing, text_of
from tests.support import eventually


@pytest.fixture
def variables():
    return {}


@pytest.fixture
def history():
    """What has happened by the time that the desk starts."""
    return [received(), admitted(), recommended()]


@pytest.fixture
async def wiring(real_bus, make_settings, start, variables, history):
    settings = make_settings(COMMITTEE_DESK_TOKEN=TOKEN, COMMITTEE_LISTEN=0, **variables)
    wiring = Wiring(real_bus, settings)
    await real_bus.append(*history)
    await start(wiring.run("desk"))
    return wiring


@pytest.fixture
async def visitor(wiring):
    jar = aiohttp.CookieJar(unsafe=True)
    async with aiohttp.ClientSession(f"http://{await wiring.desk_at}", cookie_jar=jar) as session:
        yield session


@pytest.fixture
async def form_key(visitor):
    """Signs the visitor in, and waits until the desk has read its history."""
    await visitor.get(f"/login?token={TOKEN}")

    async def loaded():
        return 'id="loading"' not in await text_of(visitor, "/history")

    await eventually(loaded)
    return re.search(r'name="form_key" value="(\w+)"', await text_of(visitor, "/setup"))[1]


@pytest.fixture
def post(visitor, form_key):
    return lambda path, **fields: visitor.post(path, data={"form_key": form_key} | fields)


@pytest.fixture
def shows(visitor, form_key):
    return partial(showing, visitor)

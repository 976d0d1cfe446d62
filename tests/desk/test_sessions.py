from datetime import timedelta

import aiohttp
import pytest

from services.desk.sessions import Sessions
from shared.bus import Bus
from shared.core.errors import Outage
from tests.builders import NOW


async def test_a_copy_of_the_cookie_is_useless_after_signing_out(visitor, post, wiring):
    copied = {cookie.key: cookie.value for cookie in visitor.cookie_jar}
    async with aiohttp.ClientSession(f"http://{await wiring.desk_at}", cookies=copied) as other:
        assert (await other.get("/setup")).status == 200
        await post("/logout")
        assert (await other.get("/setup")).status == 401


async def test_signing_out_ends_one_session_on_every_replica(real_bus):
    here, there = Sessions(real_bus, "secret"), Sessions(real_bus, "secret")
    laptop, phone = here.start(), here.start()
    assert await there.is_active(laptop)

    await here.end(laptop)

    for replica in (here, there, Sessions(real_bus, "secret")):
        assert (await replica.is_active(laptop), await replica.is_active(phone)) == (False, True)


async def test_a_session_ends_after_30_days_or_with_a_new_token(real_bus):
    def on_day(days, secret="secret"):
        return Sessions(real_bus, secret, lambda: NOW + timedelta(days=days))

    cookie = on_day(0).start()

    assert await on_day(29).is_active(cookie)
    assert not await on_day(30).is_active(cookie)
    assert not await on_day(0, "another").is_active(cookie)


async def test_without_redis_only_a_known_session_is_let_in(tmp_path):
    async with Bus(f"unix://{tmp_path}/none") as bus:
        sessions = Sessions(bus, "secret")
        cookie = sessions.start()
        assert await sessions.is_active(cookie)

        await sessions.end(cookie)

        assert not await sessions.is_active(cookie)
        with pytest.raises(Outage):
            await Sessions(bus, "secret").is_active(cookie)

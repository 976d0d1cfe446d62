import asyncio
import json
from functools import partial

from services.cli.wiring import Wiring
from shared.bus import Bus
from shared.bus.consumer import hosts_running
from tests.builders import recommended
from tests.processes import committee
from tests.support import eventually, in_background


async def test_an_objection_brings_a_revision_and_the_old_one_can_no_longer_be_decided(
    redis_url, namespace, make_settings
):
    def run(*words):
        env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
        return asyncio.to_thread(committee, *words, **env)

    async with Bus(redis_url, namespace) as bus:
        await bus.append(recommended(at=bus.clock()))
        wiring = Wiring(bus, make_settings())
        async with in_background(wiring.run("context")), in_background(wiring.run("committee")):
            for group in ("context", "committee"):
                await eventually(partial(hosts_running, bus, group))

            blank = await run("reevaluate", "sig_SPY", " ")
            answer = json.loads((await run("reevaluate", "sig_SPY", "CPI is due", "--json")).stdout)
            stale = await run("decide", "sig_SPY", "take", "--revision", "1")

    assert (blank.returncode, "1 to 500 characters" in blank.stderr) == (1, True)
    assert (answer["revision"], answer["rethink"]["objection"]["text"]) == (2, "CPI is due")
    assert (stale.returncode, "has replaced revision 1" in stale.stderr) == (1, True)

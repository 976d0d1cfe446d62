import asyncio
import json

from shared.bus import Bus
from tests.option_cards import option_card
from tests.processes import committee


async def test_decide_takes_the_choice_that_it_names(redis_url, namespace):
    def take(*words):
        env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
        return asyncio.to_thread(committee, "decide", "sig_SPY", "take", *words, **env)

    async with Bus(redis_url, namespace) as bus:
        await bus.append(option_card(at=bus.clock()))

    unknown = await take("--choice", "4")
    answer = json.loads((await take("--choice", "3", "--json")).stdout)

    assert (unknown.returncode, "from 1 to 3" in unknown.stderr) == (1, True)
    assert (answer["choice"], answer["recheck"]["option"]["status"]) == (3, "unchecked")

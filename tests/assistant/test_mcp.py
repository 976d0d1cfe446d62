import os
import uuid

from services.cli.wiring import Wiring
from shared.bus import Bus
from shared.bus.consumer import hosts_running
from shared.events.intents import IntentAnswered
from shared.events.sessions import SessionOpened
from shared.views.worker_health import MCP_GROUP
from tests.processes import COMMITTEE
from tests.support import arrival, eventually, stored


async def test_the_official_client_gets_the_briefing_and_the_answer_to_a_file(
    redis_url, namespace, make_settings, start
):
    from mcp import Client, StdioServerParameters  # Too slow to load in every xdist worker.

    env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    settings = make_settings(**env)
    chat = StdioServerParameters(command=str(COMMITTEE), args=["mcp"], env=os.environ | env)
    async with Bus(redis_url, namespace) as bus:
        wiring = Wiring(bus, settings)
        await start(wiring.run("assistant"))
        await start(wiring.run("monitor"))
        await eventually(lambda: hosts_running(bus, "assistant"))
        async with Client(chat) as client:
            brief = await client.call_tool("desk", {"type": "DISPATCH", "subtype": "MORNING_BRIEF"})
            [session], intent_id = await stored(bus, SessionOpened), uuid.uuid4()
            (settings.data_dir / "intents" / "acting" / "intent.yaml").write_text(
                f"intent_id: {intent_id}\ntype: READ\nsubtype: CARDS\n"
                f"timestamp: {bus.clock().isoformat()}\nsession_id: {session.session_id}\n"
            )
            briefing, cards = await arrival(bus, IntentAnswered, 2)
            status = await client.call_tool("desk", {"type": "READ", "subtype": "STATUS"})
            whole = await client.call_tool("detail", {"id": briefing.intent_id})
            assert await hosts_running(bus, MCP_GROUP)

        assert not await hosts_running(bus, MCP_GROUP)

    assert not brief.is_error
    assert briefing.response.summary in brief.content[0].text
    [file] = (settings.data_dir / "briefings").glob("morning_*")
    assert whole.structured_content["items"] == [*filter(None, file.read_text().splitlines())]
    assert str(settings.data_dir) not in brief.content[0].text
    assert status.content[0].text.startswith(f"Meanwhile, intent {intent_id}: COMPLETE")
    assert cards.response.summary in status.content[0].text

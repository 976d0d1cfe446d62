"""How long a card takes when each model call takes a second, and how many calls it takes.

`committee up` is a process of its own. The model and Discord are servers on loopback, and the time
is from sending the webhook to Discord's receiving the card.
"""

import statistics
import tempfile
import time

from ops.bench.measuring import SECRET, environment
from tests.committee.scripts import says
from tests.fakes.discord import FakeDiscord
from tests.fakes.models import Reply, fake_models
from tests.processes import Running, post
from tests.support import eventually, free_port

CALL_SECONDS = 1


async def measure(model: str, folder: str, cards: int) -> None:
    script, address = says(), f"127.0.0.1:{free_port()}"
    async with (
        fake_models(lambda asked: Reply(script(asked), delay=CALL_SECONDS)) as server,
        FakeDiscord() as discord,
    ):
        env = environment(folder) | server.env | discord.env
        env |= {"COMMITTEE_LLM": model, "COMMITTEE_LISTEN": address}

        async def time_card(n: int) -> float:
            alert = {"ticker": f"T{n}", "direction": "LONG", "price": 100, "stop": 97}
            began = time.perf_counter()
            await post(f"http://{address}/api/signals/webhook?secret={SECRET}", alert)
            await eventually(lambda: len(discord.cards()) > n)
            return time.perf_counter() - began

        with Running("up", **env) as desk:
            await desk.says("/api/signals/webhook")
            times = [await time_card(n) for n in range(cards)]
            await desk.stop()
    print(
        f"{model}: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s, "
        f"{len(server.requests) / cards:g} calls a card, over {cards} cards"
    )


async def main(*, cards: int = 10) -> None:
    for model in "anthropic:bench", "openai:bench":
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            await measure(model, folder, cards)

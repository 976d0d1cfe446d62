from contextlib import AsyncExitStack

import pytest

from tests.fakes.models import fake_models
from tests.llm.questions import GOOD, card_client


@pytest.fixture
async def server():
    async with fake_models(lambda _: GOOD) as server:
        yield server


@pytest.fixture
def settings_for(server, make_settings, tmp_path):
    def settings_for(provider="openai", rules="", **variables):
        (tmp_path / "rules.toml").write_text(rules)
        usual = {"COMMITTEE_LLM": f"{provider}:small", "COMMITTEE_RULES": tmp_path / "rules.toml"}
        return make_settings(**server.env | usual | variables)

    return settings_for


@pytest.fixture
async def replica(real_bus, settings_for):
    """`ask = await replica(provider, rules)` is one worker's way to ask the fake server."""
    async with AsyncExitStack() as stack:
        yield lambda *args, **variables: stack.enter_async_context(
            card_client(real_bus, settings_for(*args, **variables))
        )

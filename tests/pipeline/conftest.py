import asyncio

import pytest

from services.cli.wiring import Wiring
from shared.core.clock import wall_clock
from tests.fakes.discord import FakeDiscord


@pytest.fixture
async def discord():
    async with FakeDiscord(forgets_nonces=True) as fake:
        yield fake


@pytest.fixture
def at_midday(tmp_path):
    """For a desk on the real clock: its day cannot end during the test, nor a briefing fall due."""
    zone = f"Etc/GMT{wall_clock().hour - 12:+d}"
    (data := tmp_path / "data").mkdir(exist_ok=True)
    (data / "rules.toml").write_text(f'gates.day_timezone = "{zone}"\nbriefing.time = "off"')


@pytest.fixture
def open_desk(discord, make_settings, start):
    """`await open_desk(bus)` starts every worker as `up` does, and gives the webhook's URL."""

    async def open_desk(bus, **variables):
        variables |= {"COMMITTEE_LISTEN": "127.0.0.1:0", "WEBHOOK_SECRET": "open-sesame"}
        wiring = Wiring(bus, make_settings(**discord.env | variables))
        await start(wiring.run_all())
        await asyncio.gather(wiring.regime_measured.wait(), wiring.webhook_at)
        return wiring.webhook_url()

    return open_desk

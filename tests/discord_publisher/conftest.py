from dataclasses import replace

import pytest
from structlog.testing import capture_logs

from services.approvals.worker import worker as approvals
from services.discord_publisher.worker import run
from shared.config.rules import Rules
from shared.events.posts import CardPosted
from shared.store.images import Images
from tests.builders import recommended
from tests.fakes.discord import FakeDiscord
from tests.support import QUICK, arrival


@pytest.fixture
async def discord(clock):
    """The least helpful Discord: it has forgotten every nonce by the time it is sent again."""
    async with FakeDiscord(forgets_nonces=True, clock=clock) as fake:
        fake.acknowledge_seconds = 20  # A busy machine is not a slow bot.
        yield fake


@pytest.fixture
def settings(make_settings):
    """Those of a desk with no Discord, to which `publish` adds one."""
    return make_settings(COMMITTEE_DESK_TOKEN="open-sesame")


@pytest.fixture
def images(settings):
    return Images(settings.data_dir)


@pytest.fixture
def publish(discord, settings, start):
    """`await publish(bus)` runs a publisher against that Discord, with any settings changed."""

    def publish(bus, consumer_config=QUICK, **changes):
        bot = replace(discord.settings, **changes)
        return start(run(bus, replace(settings, discord=bot), consumer_config))

    return publish


@pytest.fixture
def logs():
    with capture_logs() as lines:
        yield lines


@pytest.fixture
def card_of(real_bus, discord, publish, start):
    """`await card_of(made)` is its message, on a desk that listens and has approvals running."""

    async def card_of(made=None, **changes):
        await real_bus.append(made or recommended())
        await start(real_bus, approvals(Rules()))
        await publish(real_bus, **changes)
        await arrival(real_bus, CardPosted)
        await discord.connected()
        return discord.cards()[0]

    return card_of

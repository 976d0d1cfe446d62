from datetime import timedelta

import pytest

from shared.bus import Bus
from shared.bus.archiver.run import archive
from shared.core.database import FILE_NAME
from shared.events.base import Timer
from shared.events.decisions import CardDue
from shared.events.whales import WhaleDue
from shared.views import retention
from tests.builders import NOW, a_signal, admitted, received, recommended
from tests.bus.test_archive import GROUPS, read_by
from tests.desk.test_whale_prompts import prompted
from tests.desk.visits import BEARER, TOKEN, showing, text_of

OLD, OPEN, NEW = (a_signal(id=name) for name in ("old", "open", "new"))


@pytest.fixture
def history():
    return []


@pytest.fixture
async def real_bus(redis_url, namespace, clock, tmp_path):
    """One signal starts in an archive that is missing for now. An open card is in Redis."""
    async with Bus(redis_url, namespace, clock, archive=tmp_path / "archive") as bus:
        await bus.append(received(OLD, NOW - timedelta(days=40)))
        card = recommended(OPEN)
        deadline = Timer(CardDue(at=card.expires_at, signal_id=OPEN.id))  # As approvals sets it.
        await bus.append(admitted(OLD), received(OPEN), admitted(OPEN), card, deadline)
        await read_by(bus, *GROUPS)
        assert (await archive(bus, retention, NOW - timedelta(days=35))).released == 1
        bus.archive_reader.folder.rename(tmp_path / "moved")
        yield bus


async def test_open_cards_and_prompts_do_not_wait_for_a_rebuild(real_bus, visitor, tmp_path):
    await visitor.get(f"/login?token={TOKEN}")
    await real_bus.append(received(NEW), admitted(NEW), recommended(NEW))
    whale = prompted()
    await real_bus.append(whale, Timer(WhaleDue(at=whale.deadline, signal_id="w")))

    today = await text_of(visitor, "/")
    assert all(part in today for part in ("/open/decision", "/new/decision", 'id="loading"'))
    assert "/w/confirm" in today
    assert (await visitor.get("/api/scorecard", headers=BEARER)).status == 503

    (tmp_path / "moved").rename(real_bus.archive_reader.folder)
    await showing(visitor, "/history", "/signals/old")

    (tmp_path / FILE_NAME).unlink()
    assert "/new/decision" in await text_of(visitor, "/")
    await showing(visitor, "/history", "/signals/old")

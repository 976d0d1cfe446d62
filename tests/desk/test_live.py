from datetime import timedelta

import pytest

from services.desk.live_updates import Live
from shared.bus import Bus
from shared.bus.archive.archiver import archive
from shared.views.signal_history import Query
from tests.builders import NOW, a_signal, admitted, received, recommended
from tests.bus.test_archive import GROUPS, read_by
from tests.support import eventually

OLD, OPEN, NEW = (a_signal(id=name) for name in ("old", "open", "new"))


@pytest.fixture
async def bus(redis_url, namespace, clock, tmp_path):
    """The start of one story is in the archive, and its end and an open card are in Redis."""
    async with Bus(redis_url, namespace, clock, archive=tmp_path / "archive") as bus:
        await bus.append(received(OLD, NOW - timedelta(days=40)))
        await bus.append(admitted(OLD), received(OPEN), admitted(OPEN), recommended(OPEN))
        await read_by(bus, *GROUPS)
        assert (await archive(bus, NOW - timedelta(days=35))).released == 1
        yield bus


def listed(live):
    return [row.id for row in live.signal_history.search(Query())[0]]


async def test_open_cards_are_shown_and_kept_up_before_the_archive_is_read(bus, start, tmp_path):
    away = bus.archive_reader.folder.rename(tmp_path / "away")
    live = Live(bus)
    await start(live.keep_up())

    await eventually(lambda: live.signal_history.open_ids() == ["open"])
    await bus.append(received(NEW), admitted(NEW), recommended(NEW))
    await eventually(lambda: live.signal_history.open_ids() == ["new", "open"])
    assert (listed(live), live.caught_up) == (["new", "open"], False)

    away.rename(bus.archive_reader.folder)

    await eventually(lambda: live.caught_up)
    assert listed(live) == ["new", "open", "old"]
    assert live.signal_history.open_ids() == ["new", "open"]
    assert live.totals.alerts["admitted", ""] == 3

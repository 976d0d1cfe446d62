import asyncio
import random
import resource
import sqlite3
from contextlib import closing, contextmanager
from datetime import timedelta

import fakeredis
import pytest
from structlog.testing import capture_logs

from shared.bus import Bus
from shared.bus.archiver.run import archive
from shared.bus.recovery.watermark import monitor_data_loss
from shared.core.database import FILE_NAME
from shared.store import queries
from shared.store.read_models import ReadModels
from shared.views import lost_history, retention
from shared.views.signal_history import Query
from tests.builders import NOW, a_signal, admitted, received
from tests.bus.test_archive import GROUPS, read_by
from tests.desk.test_history_search import DAY
from tests.shared.graded import carded, filled, scorecard_of, stopped
from tests.shared.test_scorecard import A_WEEK


def many_signals():
    luck, events = random.Random(7), []
    for n in range(120):
        r, at = luck.choice((luck.uniform(-1, 3), -1.0, None)), NOW - timedelta(days=120 - n)
        if n % 3:
            events += stopped(r, luck.choice(("score", "defcon")), at=at)
        else:
            events += carded(r, answer=luck.choice(("TAKE", "PASS", None)), at=at)
        if n % 10 == 0:
            events.append(filled(events[-1].subject, 1.0, 2.0))
    return events


EVENTS = [*many_signals(), *A_WEEK, *DAY]


def everything(store):
    return (
        [queries.search(store, Query(), page) for page in (1, 2, 3, 4)],
        queries.today(store, NOW),
        queries.scorecard(store),
        queries.totals(store),
    )


@pytest.fixture
def file(tmp_path):
    return tmp_path / FILE_NAME


@pytest.fixture
async def bus(redis_url, namespace, clock, tmp_path):
    async with (
        Bus(redis_url, namespace, clock, archive=tmp_path / "archive") as bus,
        monitor_data_loss(bus, tmp_path, "test", lost_history, may_move=True),
    ):
        yield bus


@pytest.fixture
def rebuilt(real_bus):
    """The same history, folded in one go and with no file."""
    return lambda: ReadModels(real_bus).read(everything)


async def listed(bus):
    rows, _ = await ReadModels(bus).read(queries.search, Query())
    return [row.id for row in rows]


def run_sql(file, script):
    with closing(sqlite3.connect(file)) as db:
        db.executescript(script)


def table(bus, name):
    return f"{name}_{bus.connection.prefix.encode().hex()}"


@contextmanager
def files_limited_to(size):
    """Writes past this size fail, as they do on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


async def test_tables_updated_by_several_writers_equal_those_rebuilt_from_the_events(bus, rebuilt):
    writers = [ReadModels(bus) for _ in range(3)]
    for first in range(0, len(EVENTS), 37):
        await bus.append(*EVENTS[first : first + 37])
        await asyncio.gather(*(writer.update() for writer in writers))

    assert await ReadModels(bus).read(everything) == await rebuilt()
    for since in (None, NOW - timedelta(days=70), NOW):
        stored = await ReadModels(bus).read(queries.scorecard, since)
        assert stored.graded
        assert stored == scorecard_of(*EVENTS, since=since)


async def test_a_new_process_reads_no_old_events(bus, tmp_path):
    old = a_signal(id="old")
    await bus.append(received(old, NOW - timedelta(days=40)), received())
    await ReadModels(bus).update()
    await read_by(bus, *GROUPS)
    await archive(bus, retention, NOW - timedelta(days=35))
    bus.archive_reader.folder.rename(tmp_path / "moved")

    assert await listed(bus) == ["sig_SPY", "old"]


@pytest.mark.parametrize("fault", ["deleted", "overwritten", "cut short", "bad row", "no table"])
async def test_a_deleted_or_damaged_file_is_rebuilt(bus, file, rebuilt, fault):
    await bus.append(*DAY)
    models = ReadModels(bus)
    await models.update()
    {
        "deleted": file.unlink,
        "overwritten": lambda: file.write_bytes(b"no database" * 999),
        "cut short": lambda: file.write_bytes(file.read_bytes()[:9000]),
        "bad row": lambda: run_sql(file, f"UPDATE {table(bus, 'signals')} SET data = '[1]'"),
        "no table": lambda: run_sql(file, f"DROP TABLE {table(bus, 'ideas')}"),
    }[fault]()

    assert await models.read(everything) == await rebuilt()
    run_sql(file, f"SELECT * FROM {table(bus, 'ideas')}")  # It is on the disk again.


async def test_another_versions_tables_are_replaced_but_not_fought_over(bus, file):
    await bus.append(received())
    running = ReadModels(bus)
    await running.update()
    other_version = "json_set(CAST(data AS TEXT), '$.version', -1)"
    run_sql(file, f"UPDATE positions SET data = {other_version}")
    run_sql(file, f"DELETE FROM {table(bus, 'signals')}")
    theirs = file.read_bytes()

    assert (await running.read(queries.search, Query()))[1] == 1
    assert file.read_bytes() == theirs
    assert await listed(bus) == ["sig_SPY"]
    assert file.read_bytes() != theirs


async def test_an_update_that_fails_midway_changes_nothing(bus, file, rebuilt):
    await ReadModels(bus).update()
    await bus.append(*DAY)
    fail = "BEFORE INSERT ON positions BEGIN SELECT RAISE(FAIL, 'stopped'); END"
    run_sql(file, f"CREATE TRIGGER fail {fail}")
    await ReadModels(bus).update()
    run_sql(file, "DROP TRIGGER fail")

    assert await ReadModels(bus).read(everything) == await rebuilt()


async def test_a_full_disk_is_reported_and_the_answers_stay_right(bus, file, rebuilt):
    await ReadModels(bus).update()
    await bus.append(*EVENTS)
    await bus.watermark.check()

    with capture_logs() as logs, files_limited_to(file.stat().st_size):
        answers = await ReadModels(bus).read(everything)

    assert [each["file"] for each in logs] == [str(file)]
    assert answers == await ReadModels(bus).read(everything) == await rebuilt()


async def test_two_namespaces_share_the_file_and_not_their_rows(bus, redis_url, namespace):
    async with Bus(redis_url, namespace.upper(), archive=bus.archive_reader.folder) as other:
        await bus.append(received(a_signal(id="ours")))
        await other.append(received(a_signal(id="theirs")))

        with capture_logs() as logs:
            found = [await listed(each) for each in (bus, other, bus)]

    assert (found, logs) == ([["ours"], ["theirs"], ["ours"]], [])


async def test_lost_events_leave_the_tables(bus):
    await bus.append(received(a_signal(id="lost")), admitted())
    await bus.watermark.check()
    assert await listed(bus) == ["sig_SPY", "lost"]

    await bus.connection.call("XTRIM", bus.connection.prefix + received().stream, "MAXLEN", 0)
    await bus.watermark.check()

    assert await listed(bus) == ["sig_SPY"]


async def test_a_command_on_another_server_leaves_the_file_alone(bus, file, namespace):
    await bus.append(received())
    await ReadModels(bus).update()
    before = file.read_bytes()
    server = fakeredis.FakeAsyncRedis(server=fakeredis.FakeServer(), protocol=2)

    async with Bus(server, namespace, archive=bus.archive_reader.folder) as elsewhere:
        assert await listed(elsewhere) == []

    assert file.read_bytes() == before


async def test_the_released_archive_index_is_imported_without_reading_the_segments(bus, file):
    await bus.append(received(at=NOW - timedelta(days=40)))
    await bus.append(received(a_signal(id="recent")))
    await read_by(bus, *GROUPS)
    await archive(bus, retention, NOW - timedelta(days=35))
    old = file.rename(file.with_name("archive.index"))  # Its two tables have not changed.
    bus.archive_reader.folder.rename(file.with_name("moved"))

    await bus.archive_reader.sync_index()

    assert not old.exists()
    file.with_name("moved").rename(bus.archive_reader.folder)
    assert await bus.trail("sig_SPY") == [received(at=NOW - timedelta(days=40))]

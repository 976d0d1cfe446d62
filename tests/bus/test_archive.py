import asyncio
import itertools
import os
import signal
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from services.approvals.worker import settle_card
from services.ingestor.store_alerts import Intake
from services.projector.worker import catch_up, project
from shared.api.requests import submit
from shared.bus import Bus, Transaction, Worker, transact
from shared.bus.archive.segments import ArchiveUnreadable
from shared.bus.archiver import next_segment
from shared.bus.archiver import run as archiver
from shared.bus.archiver.run import archive, run_archiver
from shared.bus.consumer import Consumer
from shared.bus.format_version import FORMAT, NewerFormat
from shared.bus.health_data import read_health_data
from shared.bus.history import StreamPosition, end_cursor, history, is_valid_cursor, last_events
from shared.bus.sequential_runner import SequentialRunner
from shared.config.rules import Rules
from shared.core.errors import Outage
from shared.events.base import Event, Requester
from shared.events.decisions import DecisionMade
from shared.events.health_records import Heartbeat
from shared.events.outcomes import FillRecorded
from shared.events.requests import DecisionRequested
from shared.views import retention
from tests.builders import NOW, a_signal, admitted, built, observed, received, recommended
from tests.bus.toys import TOYS, echo, ping, pong
from tests.processes import ROOT, committee, committee_json
from tests.support import drained, eventually, rewind, stored

TRADER = Requester(surface="cli", user_id="trader")
GROUPS = ("gatekeeper", "context", "committee", "discord-publisher", "approvals")
SUBJECTS = ("s0", "s1", "s2", "@regime", f"@day/{NOW.date()}")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data" / "archive"


@pytest.fixture
async def bus(redis_url, namespace, clock, folder):
    async with Bus(redis_url, namespace, clock, archive=folder) as bus:
        yield bus


@pytest.fixture
async def toy_bus(redis_url, namespace, clock, folder):
    async with Bus(redis_url, namespace, clock, TOYS, folder) as bus:
        yield bus


@pytest.fixture(autouse=True)
def _small_segments(monkeypatch):
    monkeypatch.setattr(next_segment, "PAGE", 2)


async def nothing(step):
    return []


async def read_by(bus, *groups):
    runner = SequentialRunner(
        bus, [Worker(each, bus.event_registry.kinds, nothing) for each in groups]
    )
    await runner.join()
    await runner.drain()
    for group, stream in itertools.product(groups, bus.event_registry.streams):
        await Consumer(bus, group, [stream], 1).advance_floor(stream)


async def store_signals(bus, count=3):
    for n in range(count):
        idea = a_signal(id=f"s{n}")
        await bus.append(observed(), received(idea), admitted(idea), built(idea), recommended(idea))
    await read_by(bus, *GROUPS)


async def read_everything(bus):
    return await stored(bus), await bus.trails(SUBJECTS), await bus.trails(SUBJECTS, last=2)


async def in_streams(bus):
    keys = (bus.connection.prefix + stream for stream in bus.event_registry.streams)
    return sum([await bus.connection.call("XLEN", key) for key in keys])


async def archive_a_year_on(bus):
    bus.clock.advance(days=365)
    return await archive(bus, retention, bus.clock())


def logs_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.jsonl")}


async def test_history_trails_and_logs_are_the_same_after_archiving(bus, tmp_path):
    await store_signals(bus)
    before = await read_everything(bus)
    await project(bus, tmp_path / "before")

    report = await archive_a_year_on(bus)

    assert (report.archived, report.released, await in_streams(bus)) == (15, 15, 0)
    assert await bus.connection.call("KEYS", f"{bus.connection.prefix}*:s[0-9]") == []
    assert await read_everything(bus) == before
    await project(bus, tmp_path / "after")
    assert logs_in(tmp_path / "after") == logs_in(tmp_path / "before")
    assert any(logs_in(tmp_path / "after").values())


async def test_archiving_stops_at_the_first_young_event_of_any_stream(toy_bus):
    later = NOW + timedelta(days=1)
    await toy_bus.append(ping("a"), pong("b", later), ping("c"))
    await read_by(toy_bus, "reader")

    assert (await archive(toy_bus, retention, NOW)).archived == 1
    assert [event.name for event in await stored(toy_bus)] == ["a", "b", "c"]


async def test_an_alert_waits_in_its_stream_for_a_gatekeeper_that_has_never_run(bus):
    await bus.append(received())
    await read_by(bus, "projector")

    report = await archive_a_year_on(bus)

    assert (report.archived, report.held_by) == (1, {"alerts": ["gatekeeper"]})
    assert (await in_streams(bus), len(await stored(bus))) == (1, 1)
    await read_by(bus, "gatekeeper")
    assert (await archive_a_year_on(bus)).released == 1


async def test_a_group_that_a_setting_has_switched_off_no_longer_blocks_trimming(toy_bus, clock):
    await toy_bus.append(ping("seen"))
    await read_by(toy_bus, "filings")
    await toy_bus.append(ping("unseen"))
    await read_by(toy_bus, "earnings")
    assert (await archive_a_year_on(toy_bus)).held_by == {"pings": ["filings"]}

    worker = Consumer(toy_bus, "earnings", (), 1)
    clock.advance(minutes=5)
    await worker.beat()
    report = await archive(toy_bus, retention, clock())

    assert (report.held_by, await in_streams(toy_bus)) == ({}, 0)


def beat(group, started=60, last=0):
    ago = {"started": started, "at": last}
    return Heartbeat(group, "host", **{name: NOW - timedelta(minutes=n) for name, n in ago.items()})


@pytest.mark.parametrize(
    ("group", "beats", "is_off"),
    [
        ("alarms-telegram", [beat("watchdog")], True),
        ("filings", [beat("earnings"), beat("filings", started=99, last=61)], True),
        ("filings", [beat("earnings"), beat("filings", last=10)], False),
        ("filings", [beat("earnings", started=1)], False),
        ("filings", [beat("earnings", last=10)], False),
        ("filings", [beat("watchdog")], False),
        ("study-files", [beat("earnings")], False),
    ],
)
def test_a_group_is_switched_off_only_if_its_worker_has_run_for_a_while_without_it(
    group, beats, is_off
):
    assert retention.is_group_disabled(group, beats, NOW) == is_off


async def test_a_failure_at_any_step_loses_and_duplicates_nothing(
    redis_url, namespace, clock, tmp_path, monkeypatch
):
    class Killed(BaseException):
        pass

    def failing(step, is_async):
        def count_down():
            nonlocal steps_left
            if (steps_left := steps_left - 1) == 0:
                raise Killed

        async def later(name, *arguments):
            reply = await step(name, *arguments)
            if name in ("record_segment", "trim_stream", "evict_trails"):
                count_down()
            return reply

        return later if is_async else lambda *arguments: (count_down(), step(*arguments))[1]

    monkeypatch.setattr(os, "fsync", failing(os.fsync, is_async=False))
    for steps in itertools.count(1):
        clock.now, steps_left = NOW, -1
        folder = tmp_path / str(steps) / "archive"
        async with Bus(redis_url, f"{namespace}-{steps}", clock, TOYS, folder) as bus:
            await bus.append(*(make(f"s{n}") for n in range(3) for make in (ping, pong)))
            await read_by(bus, "reader")
            before = await read_everything(bus)
            bus.connection.script, steps_left = failing(bus.connection.script, is_async=True), steps
            try:
                await archive_a_year_on(bus)
            except Killed:
                assert await read_everything(bus) == before
            else:
                break
            await archive_a_year_on(bus)
            assert (await read_everything(bus), await in_streams(bus)) == (before, 0)
            assert sum(each.entries for each in await bus.archive_reader.recorded()) == 6
    assert steps > 12


async def test_the_command_finishes_what_a_killed_archiver_began(bus, redis_url, namespace, folder):
    await store_signals(bus)
    before = await read_everything(bus)
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-m", __name__, redis_url, namespace, folder, cwd=ROOT
    )
    assert await child.wait() == -signal.SIGKILL
    assert 0 < await in_streams(bus) < 15
    assert await read_everything(bus) == before

    said = committee_json(
        "archive", "--days", 0, REDIS_URL=redis_url, COMMITTEE_NAMESPACE=namespace
    )

    assert (said["entries"], await in_streams(bus)) == (15, 0)
    assert await read_everything(bus) == before


async def test_the_hourly_run_takes_whole_days_and_reports_its_failures(toy_bus, start):
    bus, faults = toy_bus, [Outage("the disk is full"), ValueError("a bug")]

    class FailingRules:
        retention_of = staticmethod(retention.retention_of)
        required_groups = staticmethod(retention.required_groups)

        def is_group_disabled(self, *_):
            if faults:
                raise faults[-1]

    async def reported(cause):
        failures = (await read_health_data(bus)).archiving
        return failures if failures and failures.cause == cause else None

    async def has_recovered():
        return (await read_health_data(bus)).archiving is None

    next_morning = NOW.replace(hour=1) + timedelta(days=1)
    await bus.append(ping("old"), replace(ping("old enough, but its day is not"), at=next_morning))
    await read_by(bus, "echo")
    bus.clock.advance(days=3)

    await start(run_archiver(bus, FailingRules(), after_days=2, interval=0.01))
    first = await eventually(lambda: reported("ValueError: a bug"))
    faults.pop()
    second = await eventually(lambda: reported("the disk is full"))
    faults.pop()
    await eventually(has_recovered)

    assert 0 < first.rounds < second.rounds
    assert (
        [each.entries for each in await bus.archive_reader.recorded()]
        == [await in_streams(bus)]
        == [1]
    )


@pytest.mark.parametrize("holder", ["newcomer", "reader"])
async def test_an_entry_that_a_group_needs_just_as_it_is_trimmed_stays(
    proxy, proxied_bus, toy_bus, holder
):
    """A new group joins, or a retried dead letter lowers a floor, after the archiver's check."""
    connection = toy_bus.connection
    await toy_bus.append(ping("a"))
    await read_by(toy_bus, "reader")

    async def race(command):
        if any(b'"first_to_stay":' in word for word in command):
            await Consumer(toy_bus, holder, ["pings"], 1).join()
            await connection.call("DEL", f"{connection.prefix}floor:pings:{holder}")

    proxy.intercept = race
    report = await archive_a_year_on(proxied_bus)

    assert (report.held_by, await in_streams(toy_bus)) == ({"pings": [holder]}, 1)


async def test_two_archivers_archive_each_event_once(bus):
    await store_signals(bus)
    reports = await asyncio.gather(archive_a_year_on(bus), archive_a_year_on(bus))
    assert sum(report.archived for report in reports) == len(await stored(bus)) == 15


async def test_a_rewound_group_and_a_new_one_change_nothing(toy_bus, start):
    await toy_bus.append(ping("a"), ping("b"))
    await start(toy_bus, echo())
    await drained(toy_bus)
    await read_by(toy_bus, "reader")
    assert (await archive_a_year_on(toy_bus)).released == 4
    await toy_bus.append(ping("c"))
    await read_by(toy_bus, "reader", "newcomer")
    await toy_bus.connection.call(
        "XGROUP", "DESTROY", toy_bus.connection.prefix + "pongs", "reader"
    )
    await toy_bus.connection.call(
        "XGROUP", "DESTROY", toy_bus.connection.prefix + "pongs", "newcomer"
    )
    await drained(toy_bus)
    before = await stored(toy_bus)

    await rewind(toy_bus)
    await read_by(toy_bus, "reader", "newcomer")
    await drained(toy_bus)

    assert await stored(toy_bus) == before
    assert len(before) == 6


async def test_an_open_card_blocks_no_trimming_and_is_taken_where_there_is_no_archive(
    bus, redis_url, namespace, clock
):
    await store_signals(bus)
    before = await bus.trails(SUBJECTS, last=1)
    await archive(bus, retention, NOW)
    assert await in_streams(bus) == 0

    async with Bus(redis_url, namespace, clock) as far:
        assert await far.trails(SUBJECTS, last=1) == before
        take = DecisionRequested(at=NOW, request_id="r", by=TRADER, signal_id="s1", decision="TAKE")
        await submit(far, take)
        await transact(
            far, lambda transaction: settle_card(transaction, "s1", Rules(), expect_quote=False)
        )
        assert any(isinstance(event, DecisionMade) for event in await far.trail("s1"))
        with pytest.raises(ArchiveUnreadable, match="in the archive"):
            await far.trail("@regime")


async def test_a_guard_outlasts_archiving_and_an_old_signal_still_gets_a_fill(bus):
    await store_signals(bus)
    transaction, fill = Transaction(bus), FillRecorded(at=NOW, signal_id="s0", by=TRADER, entry=1.5)
    story = await transaction.trail("s0")
    await archive_a_year_on(bus)

    assert not await bus.commit([fill], guards={"s0": 0})
    assert await bus.commit([fill], guards=transaction.guards)
    assert not await bus.commit([fill], guards=transaction.guards)
    await read_by(bus, *GROUPS)
    assert await bus.trail("s0", last=2) == [story[-1], fill]
    await archive_a_year_on(bus)
    assert await bus.trail("s0") == [*story, fill]


async def test_ids_stay_used_and_resends_stay_resends_with_no_file_to_read(
    bus, redis_url, namespace, clock
):
    row = b'{"id": "row-1", "ticker": "SPY", "direction": "LONG"}'
    keyed = b'{"idempotency_key": "k", "ticker": "IWM", "direction": "LONG"}'
    async with Bus(redis_url, namespace, clock) as far:
        intake = Intake(far, None)
        await intake.submit(row, "poll")
        first = await intake.submit(keyed)
        await read_by(bus, *GROUPS)
        clock.advance(days=29)
        await archive(bus, retention, clock())
        assert await intake.submit(keyed) == first._replace(duplicate=True)
        await archive_a_year_on(bus)

        assert await intake.submit(row, "poll") == ("row-1", True, None)
        assert not (await intake.submit(keyed)).duplicate
        assert (await intake.submit(row.replace(b"SPY", b"QQQ"))).signal_id.startswith("sig_")


async def test_entries_added_by_hand_keep_their_bytes_and_their_place_on_a_trail(toy_bus):
    key, data = toy_bus.connection.prefix + "pings", f'{{"at": "{NOW.isoformat()}", "name": "a"}}'
    junk = await toy_bus.connection.call("XADD", key, "*", "data", b"\xff\x00", "note", "mine")
    await toy_bus.connection.call("XADD", key, "*", "type", "ping.v1", "data", data)
    await toy_bus.append(pong("a"))
    await archive(toy_bus, retention, NOW)  # Before any worker has taken them.
    await read_by(toy_bus, "reader")
    before = await toy_bus.trail("a"), await stored(toy_bus)

    await archive_a_year_on(toy_bus)

    assert await in_streams(toy_bus) == 0
    assert (await toy_bus.trail("a"), await stored(toy_bus)) == before
    assert before[0] == [pong("a"), ping("a")]
    assert (await toy_bus.entry("pings", junk.decode())).data == b"\xff\x00"


async def test_a_reader_of_history_misses_nothing_that_is_archived_meanwhile(bus, monkeypatch):
    monkeypatch.setattr("shared.bus.history._PAGE", 2)
    start = await end_cursor(bus)
    await store_signals(bus, 6)
    events, cursor = await stored(bus), {}
    reader = history(bus, cursor)
    seen = await anext(reader)

    await archive_a_year_on(bus)

    assert await is_valid_cursor(bus, cursor)
    assert not await is_valid_cursor(bus, {"alerts": StreamPosition("1-2", 2)})
    assert seen + [event async for page in reader for event in page] == events
    assert [event async for page in history(bus, start) for event in page] == events
    by_id_alone = {"alerts": StreamPosition(cursor["alerts"].entry_id)}
    assert [page async for page in history(bus, by_id_alone, ["alerts"])] == []


@pytest.mark.parametrize(
    ("damage", "cause"),
    [(os.unlink, "cannot be read"), (lambda path: os.truncate(path, 99), "is damaged")],
)
async def test_a_damaged_segment_is_an_error_and_never_a_shorter_history(
    bus, folder, tmp_path, damage, cause
):
    await store_signals(bus)
    await catch_up(bus, tmp_path / "logs")
    logs = logs_in(tmp_path / "logs")
    await archive_a_year_on(bus)
    damage(last := max(folder.iterdir()))

    for reading in (stored(bus), bus.trail("s2"), project(bus, tmp_path / "logs")):
        with pytest.raises(Outage, match=f"{last.name} {cause}"):
            await reading
    await catch_up(bus, tmp_path / "logs")
    assert logs_in(tmp_path / "logs") == logs


async def test_a_folder_without_the_segments_does_not_add_to_them(bus, redis_url, tmp_path):
    await store_signals(bus)
    await archive(bus, retention, NOW)
    async with Bus(
        redis_url, bus.connection.prefix[:-1], archive=tmp_path / "far" / "archive"
    ) as far:
        with pytest.raises(ArchiveUnreadable, match="where the archive folder is"):
            await archive(far, retention, NOW)


async def test_a_damaged_index_is_rebuilt(bus, folder):
    await store_signals(bus)
    story = await bus.trail("s1")
    await archive_a_year_on(bus)
    folder.with_name(".store.sqlite").write_bytes(b"no database" * 99)
    assert await bus.trail("s1") == story


async def test_an_entry_deleted_by_hand_is_marked_on_its_own_trail_alone(toy_bus):
    await toy_bus.append(ping("a"), pong("a"), pong("b"))
    await read_by(toy_bus, "reader")
    await toy_bus.connection.call("XTRIM", toy_bus.connection.prefix + "pings", "MAXLEN", 0)
    await archive_a_year_on(toy_bus)

    lost, kept = await toy_bus.trail("a")
    assert (lost.source, kept) == ("pings", pong("a"))
    assert (await toy_bus.redis_trails(["b"]))["b"] == (1, 1, [])


async def test_data_of_a_newer_format_is_refused_before_anything_is_written(
    bus, redis_url, namespace
):
    await bus.append(observed())
    key = bus.connection.prefix + "format"
    assert int(await bus.connection.call("GETSET", key, FORMAT + 1)) == FORMAT

    with pytest.raises(NewerFormat):
        await bus.append(observed())
    refused = committee("run", "gatekeeper", REDIS_URL=redis_url, COMMITTEE_NAMESPACE=namespace)

    assert (refused.returncode, f"format {FORMAT + 1}" in refused.stderr) == (1, True)
    async with Bus(redis_url, "outsider") as outsider:
        keys = await outsider.connection.call("KEYS", f"{namespace}:*")
        await outsider.connection.call("DEL", key)
    assert (len(keys), len(await stored(bus, Event))) == (4, 1)


async def _die_while_releasing(url, namespace, folder):
    async def die(*_):
        os.kill(os.getpid(), signal.SIGKILL)

    next_segment.PAGE, archiver.evict_trails = 2, die
    async with Bus(url, namespace, archive=Path(folder)) as bus:
        await archive(bus, retention, NOW)


if __name__ == "__main__":
    asyncio.run(_die_while_releasing(*sys.argv[1:]))


async def test_the_last_events_of_a_stream_may_reach_into_the_archive(toy_bus):
    pings = [ping(f"p{n}", NOW + timedelta(days=n)) for n in range(12)]
    await toy_bus.append(*pings)
    await read_by(toy_bus, "reader")
    for days in (1, 3, 5, 7):
        await archive(toy_bus, retention, NOW + timedelta(days=days))

    assert await in_streams(toy_bus) == 4
    for count in range(1, 15):
        assert await last_events(toy_bus, pings[0].stream, count) == pings[-count:]

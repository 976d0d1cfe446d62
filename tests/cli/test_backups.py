import asyncio
import itertools
import json
import os
import resource
import zipfile
from datetime import timedelta
from functools import partial

import pytest
from redis import Redis

from services.projector.backup.contents import contents_of
from services.projector.backup.create import back_up
from services.projector.backup.file import open_backup
from services.projector.backup.restore import restore_backup
from services.projector.worker import project
from shared.bus import Bus, Worker, consume
from shared.bus.archiver.run import archive
from shared.bus.consumer import Consumer
from shared.bus.health_data import record_archive_result
from shared.core.errors import Outage, UserError
from shared.events import EVENTS
from shared.events.base import Timer
from shared.events.recommendations import RecommendationMade
from shared.events.verdicts import SignalAdmitted
from shared.views import retention
from shared.views.card import card_view
from tests.approvals.cards import click, played, shown
from tests.builders import NOW, a_signal, admitted, recommended
from tests.fakes.redis_proxy import LOADING
from tests.processes import committee, committee_json
from tests.support import QUICK, arrival, drained, eventually, in_background, rewind, stored

LATER = NOW + timedelta(days=40)


@pytest.fixture
def old(make_settings, tmp_path):
    return make_settings(COMMITTEE_DATA_DIR=tmp_path / "old")


@pytest.fixture
def new(make_settings, tmp_path):
    return make_settings(COMMITTEE_DATA_DIR=tmp_path / "new")


@pytest.fixture
async def real_bus(redis_url, namespace, clock, old):
    async with Bus(redis_url, namespace, clock, archive=old.data_dir / "archive") as bus:
        yield bus


@pytest.fixture
async def empty(redis_url, namespace, clock, new):
    async with Bus(redis_url, f"{namespace}-new", clock, archive=new.data_dir / "archive") as bus:
        yield bus


@pytest.fixture
async def file(real_bus, old, tmp_path):
    """The backup of a desk with a taken card, an open one, a timer and some files."""
    await real_bus.append(admitted(), *played(recommended(), shown(at=NOW), click()))
    await real_bus.append(recommended(a_signal("QQQ"), at=LATER), Timer(admitted(at=LATER)))
    old.webhook_secret()
    kept = "images/a.png", "earnings/a.json", "rules.toml", "SESSION-STATE.md"
    for name in (*kept, ".env", "server/dump.rdb"):
        (old.data_dir / name).parent.mkdir(exist_ok=True)
        (old.data_dir / name).write_text(f"# {name}\n")
    await back_up(real_bus, old, tmp_path / "desk.backup")
    return tmp_path / "desk.backup"


async def restore(bus, settings, file):
    with open_backup(file) as backup:
        await restore_backup(bus, settings, backup)
    await project(bus, settings.data_dir)


async def keys_of(bus):
    reads = {
        b"string": ["GET"],
        b"list": ["LRANGE", 0, -1],
        b"set": ["SORT", "ALPHA"],
        b"hash": ["HGETALL"],
        b"zset": ["ZRANGE", 0, -1, "WITHSCORES"],
        b"stream": ["XRANGE", "-", "+"],
    }
    found = {}
    for key in await bus.connection.call("KEYS", bus.connection.prefix + "*"):
        read, *options = reads[await bus.connection.call("TYPE", key)]
        found[key.decode().removeprefix(bus.connection.prefix)] = await bus.connection.call(
            read, key, *options
        )
    return found


async def archive_all(bus, settings, clock):
    async def nothing(step):
        return ()

    for group in ("context", "discord-publisher", "approvals"):
        async with in_background(consume(bus, Worker(group, EVENTS, nothing, 100), QUICK)):
            floor = f"{bus.connection.prefix}floor:verdicts:{group}"
            await eventually(partial(bus.connection.call, "EXISTS", floor))
            await drained(bus)
    await project(bus, settings.data_dir)
    clock.advance(days=400)
    return await archive(bus, retention, clock.now)


def logs_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.jsonl")}


def rewritten(file, change):
    with zipfile.ZipFile(file) as bundle:
        members = {name: bundle.read(name) for name in bundle.namelist()}
    manifest = json.loads(members["committee-backup.json"])
    change(manifest, members)
    with zipfile.ZipFile(file, "w") as bundle:
        for name, data in (members | {"committee-backup.json": json.dumps(manifest)}).items():
            bundle.writestr(name, data)


async def test_a_restore_gives_the_same_logs_open_cards_and_timers(
    real_bus, empty, old, new, file, clock
):
    await project(real_bus, old.data_dir)

    await restore(empty, new, file)

    assert await keys_of(empty) == await keys_of(real_bus)
    assert logs_in(new.data_dir) == logs_in(old.data_dir)
    card = card_view(await empty.trail("sig_QQQ"))
    assert (card.revision, card.final) == (1, None)
    clock.now = LATER
    await empty.fire_timers()
    assert (await stored(empty))[-1] == admitted(at=LATER)


async def test_what_has_left_redis_for_the_archive_is_restored_too(
    real_bus, empty, old, new, file, clock
):
    events, trail = await stored(real_bus), await real_bus.trail("sig_SPY")
    assert (await archive_all(real_bus, old, clock)).released == len(events)

    assert (await back_up(real_bus, old, file)).lacks == ()
    await restore(empty, new, file)

    assert (await stored(empty), await empty.trail("sig_SPY")) == (events, trail)
    assert logs_in(new.data_dir) == logs_in(old.data_dir)


async def test_the_desks_own_files_travel_privately_and_no_others(empty, old, new, file):
    await restore(empty, new, file)

    assert file.stat().st_mode & 0o777 == 0o600
    assert new.webhook_secret() == old.webhook_secret()
    assert (new.data_dir / "images/a.png").read_text() == "# images/a.png\n"
    assert new.positions_file.exists()
    assert (new.data_dir / "earnings/a.json").exists()
    assert not (new.data_dir / ".env").exists()
    assert not (new.data_dir / "server").exists()


async def test_keys_of_any_type_and_size_travel_but_not_heartbeats(real_bus, empty, old, new, file):
    call, prefix, many = real_bus.connection.call, real_bus.connection.prefix, range(1200)
    await call("RPUSH", prefix + "list", *many)
    await call("SADD", prefix + "set", b"\xff", *many)
    await call("ZADD", prefix + "zset", *many, *range(2000, 3200))
    await call("HSET", prefix + "hash", "a", b"\0")
    await call("SET", prefix + "floor:alerts:destroyed", "5-5")
    await call("XADD", prefix + "trimmed", "MAXLEN", 0, "7-7", "a", "b")
    expected = await keys_of(real_bus)
    await Consumer(real_bus, "gatekeeper", [], 1).beat()
    await record_archive_result(real_bus, "the old disk is full")

    await back_up(real_bus, old, file)
    await restore(empty, new, file)

    assert await keys_of(empty) == expected
    assert await call("XADD", empty.connection.prefix + "trimmed", "7-*", "a", "b") == b"7-8"


async def test_a_backup_under_load_has_each_step_done_once(
    real_bus, empty, old, new, start, tmp_path
):
    async def sit(step):
        await asyncio.sleep(0.03 * (len(step.event.subject) % 2) + 0.01)
        return [recommended(step.event.signal)]

    async def load():
        for n in itertools.count():
            await real_bus.append(admitted(a_signal(f"T{n}")))

    worker = Worker("committee", (SignalAdmitted,), sit, concurrency=40)
    await start(real_bus, worker)
    async with in_background(load()):
        await arrival(real_bus, RecommendationMade, 5)
        made = await back_up(real_bus, old, tmp_path / "busy")
    await restore(empty, new, tmp_path / "busy")

    at_cut = await stored(empty)
    assert at_cut == (await stored(real_bus))[: len(made.events)]
    assert made.lacks == ()
    signals = [each.subject for each in at_cut if isinstance(each, SignalAdmitted)]
    assert sum(t.length for t in (await empty.trails(signals)).values()) == len(at_cut)
    assert (
        await empty.connection.call("XPENDING", empty.connection.prefix + "verdicts", "committee")
    )[0]
    await start(empty, worker)
    await drained(empty)
    assert sorted(e.subject for e in await stored(empty, RecommendationMade)) == sorted(signals)
    await rewind(empty)
    await drained(empty)
    assert len(await stored(empty)) == 2 * len(signals)


async def test_an_interrupted_restore_shows_nothing_and_can_be_run_again(
    real_bus, empty, new, file, proxy, namespace, clock
):
    async def refuse_once_the_files_are_there(_):
        return LOADING if (new.data_dir / "rules.toml").exists() else None

    proxy.intercept = refuse_once_the_files_are_there
    async with Bus(proxy.url, f"{namespace}-new", clock) as interrupted:
        with pytest.raises(Outage):
            await restore(interrupted, new, file)
    assert await stored(empty) == []

    await restore(empty, new, file)

    assert await keys_of(empty) == await keys_of(real_bus)


async def test_a_namespace_that_a_worker_has_joined_is_refused_with_the_fix(empty, new, file):
    await Consumer(empty, "gatekeeper", ["alerts"], 1).join()

    with pytest.raises(UserError, match=r"not empty.*Stop the desk, .* move .*server away"):
        await restore(empty, new, file)


async def test_a_file_that_differs_is_never_replaced(empty, new, file):
    mine = new.webhook_secret()

    with pytest.raises(UserError, match="webhook-secret differs"):
        await restore(empty, new, file)

    assert (new.webhook_secret(), await keys_of(empty)) == (mine, {})


def misplace(manifest, members):
    manifest["files"]["../rules.toml"] = manifest["files"]["rules.toml"]
    members["data/../rules.toml"] = members["data/rules.toml"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.write_text("notes"), "not a file that `committee backup` wrote"),
        (lambda file: file.write_bytes(file.read_bytes()[:-200]), "damaged or cut short"),
        (lambda file: rewritten(file, lambda m, _: m.update(format=2)), "upgrade Committee"),
        (lambda file: rewritten(file, lambda m, _: m.update(data_format=99)), "format 99"),
        (lambda file: rewritten(file, lambda m, _: m.update(keys="0")), "its checksum"),
        (lambda file: rewritten(file, misplace), "does not lead to a place"),
    ],
)
async def test_a_bad_file_is_refused_by_cause_and_nothing_is_written(
    empty, new, file, spoil, cause
):
    spoil(file)

    with pytest.raises(UserError, match=cause):
        await restore(empty, new, file)

    assert await keys_of(empty) == {}
    assert {path.name for path in new.data_dir.glob("*")} <= {"archive.lock"}


async def test_a_backup_replaces_no_other_file_and_no_backup_with_nothing(
    real_bus, empty, old, file
):
    with pytest.raises(UserError, match="is not a backup"):
        await back_up(real_bus, old, old.positions_file)
    with pytest.raises(UserError, match="holds no events"):
        await back_up(empty, old, file)


async def trimmed(bus, settings, clock):
    await bus.connection.call("XTRIM", bus.connection.prefix + "recommendations", "MAXLEN", 1)


async def stream_deleted(bus, settings, clock):
    await bus.connection.call("DEL", bus.connection.prefix + "verdicts")


async def trail_deleted(bus, settings, clock):
    await bus.connection.call("DEL", bus.connection.prefix + "trail:sig_QQQ")


async def segment_damaged(bus, settings, clock):
    await archive_all(bus, settings, clock)
    [segment] = (settings.data_dir / "archive").iterdir()
    segment.write_bytes(segment.read_bytes()[:-9])


async def segment_removed(bus, settings, clock):
    await archive_all(bus, settings, clock)
    next((settings.data_dir / "archive").iterdir()).unlink()


async def image_unreadable(bus, settings, clock):
    image = settings.data_dir / "images/a.png"
    image.rename(image.with_name(os.fsdecode(b"\xff.png")))


@pytest.mark.parametrize(
    ("lose", "lacks"),
    [
        (trimmed, "1 event that the desk no longer had; entries of recommendations that are on 1"),
        (stream_deleted, "1 event that the desk no longer had; entries of verdicts"),
        (trail_deleted, "the trails of 1 event"),
        (segment_damaged, ".zip (damaged)"),
        (segment_removed, ".zip (missing)"),
        (image_unreadable, "images/?.png (Its name is not UTF-8)"),
    ],
)
async def test_after_a_loss_a_good_backup_stays_and_a_new_one_says_what_it_lacks(
    real_bus, empty, old, new, file, clock, lose, lacks
):
    good, second = file.read_bytes(), file.with_name("second")
    await lose(real_bus, old, clock)

    with pytest.raises(UserError, match="so it was left as it is"):
        await back_up(real_bus, old, file)
    await back_up(real_bus, old, second)
    await real_bus.append(admitted(a_signal("IWM")))
    await back_up(real_bus, old, second)

    assert file.read_bytes() == good
    assert lacks in "; ".join(contents_of(second).lacks)
    with open_backup(second) as backup:
        await restore_backup(empty, new, backup)
    assert await empty.trail("sig_IWM") == [admitted(a_signal("IWM"))]


async def test_a_redis_that_went_back_and_has_grown_since_replaces_no_backup(
    real_bus, empty, old, new, file
):
    await restore(empty, new, file)
    await real_bus.append(admitted(a_signal("IWM")))
    await back_up(real_bus, old, file)
    await empty.append(*(admitted(a_signal(f"T{n}")) for n in range(3)))

    with pytest.raises(UserError, match="holds 1 event that a new backup would lack"):
        await back_up(empty, new, file)


async def test_a_write_that_fails_leaves_the_earlier_backup_and_no_draft(real_bus, old, file):
    good, limits = file.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    (old.data_dir / "images/b.png").write_bytes(os.urandom(3_000_000))

    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, limits[1]))
    try:
        with pytest.raises(UserError, match="failed: File too large"):
            await back_up(real_bus, old, file)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert (file.read_bytes(), list(file.parent.glob(".draft-*"))) == (good, [])


async def test_a_draft_that_the_disk_corrupts_replaces_nothing(real_bus, old, file, monkeypatch):
    good = file.read_bytes()
    monkeypatch.setattr(os, "fsync", lambda draft: os.pwrite(draft, b"rot", 200))

    with pytest.raises(UserError, match="did not read back as it was written"):
        await back_up(real_bus, old, file)

    assert file.read_bytes() == good


async def test_a_damaged_backup_is_replaced(real_bus, old, file):
    file.write_bytes(file.read_bytes()[:-200])

    await back_up(real_bus, old, file)

    assert len(contents_of(file).events) == len(await stored(real_bus))


async def test_both_commands_say_what_an_incomplete_backup_lacks(
    real_bus, old, new, file, clock, redis_url, namespace
):
    await segment_damaged(real_bus, old, clock)
    here = {"COMMITTEE_NAMESPACE": namespace, "COMMITTEE_DATA_DIR": str(old.data_dir)}
    there = {"COMMITTEE_NAMESPACE": f"{namespace}-2", "COMMITTEE_DATA_DIR": str(new.data_dir)}

    made = committee_json("backup", "partial", REDIS_URL=redis_url, **here)
    restored = committee("restore", "partial", REDIS_URL=redis_url, **there)

    assert made["lacks"][-1].endswith(".zip (damaged)")
    assert restored.returncode == 0
    assert f"It lacks {'; '.join(made['lacks'])}" in restored.stderr


def test_a_restore_into_the_desks_own_folder_keeps_a_later_halt(redis_url, namespace):
    env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    committee("review", "SPY", "long", **env)
    committee_json("backup", "before", **env)
    committee_json("halt", **env)
    with Redis.from_url(redis_url) as redis:
        redis.delete(*redis.keys(f"{namespace}:*"))

    restored = committee("restore", "before", **env)

    assert (restored.returncode, "went back to an older copy" in restored.stderr) == (0, True)
    assert committee_json("status", **env)["tier"] == "HALTED"
    assert committee_json("backup", "after", **env)["lacks"] == [
        "the events that were lost when Redis was emptied or rolled back"
    ]

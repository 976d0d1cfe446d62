import asyncio

import pytest

from services.cli.wiring import Wiring
from services.projector.backup.contents import contents_of
from services.projector.backup.daily import DailyBackup
from shared.bus import Bus
from shared.bus.consumer import Consumer
from shared.bus.health_data import read_status
from shared.core.clock import wall_clock
from shared.views.backups import BACKUP_STATUS, BackupStatus, backup_problem
from tests.builders import a_signal, admitted
from tests.support import FakeClock, eventually


@pytest.fixture
def clock():
    return FakeClock(wall_clock().replace(hour=12))


@pytest.fixture
def desk(real_bus, clock, make_settings, tmp_path, redis_url, namespace, doctor):
    class Desk:
        folder = tmp_path / "data" / "backups"

        def settings(self, rules="[backup]\nkeep = 3"):
            (tmp_path / "rules.toml").write_text(rules)
            return make_settings(
                COMMITTEE_RULES="rules.toml", REDIS_URL=redis_url, COMMITTEE_NAMESPACE=namespace
            )

        def start(self, *rules):
            return DailyBackup(real_bus, self.settings(*rules))

        async def live(self, days):
            """An alert and a backup a day. Returns the files that are left, oldest first."""
            daily = self.start()
            for _ in range(days):
                clock.advance(days=1)
                await real_bus.append(admitted(a_signal(f"T{clock.now:%j}")))
                await daily.check()
            return self.files()

        def files(self):
            return sorted(self.folder.glob("*.backup"))

        async def finding(self):
            return (await doctor(COMMITTEE_RULES="rules.toml", COMMITTEE_NAMESPACE=namespace))[
                "backup"
            ]

        async def problem(self):
            status = await read_status(real_bus, BACKUP_STATUS, BackupStatus)
            return status and backup_problem(status, clock.now)

    return Desk()


async def test_replicas_and_restarts_take_one_private_backup_a_day(desk, real_bus, clock):
    await real_bus.append(admitted())
    await asyncio.gather(desk.start().check(), desk.start().check())
    [first] = desk.files()

    await real_bus.append(admitted(a_signal("QQQ")))
    clock.advance(hours=11)
    await desk.start().check()

    assert [len(contents_of(file).events) for file in desk.files()] == [1]
    assert [each.stat().st_mode & 0o777 for each in (desk.folder, first)] == [0o700, 0o600]
    assert (await read_status(real_bus, BACKUP_STATUS, BackupStatus)).file == first.name


async def test_only_the_latest_few_are_kept_and_none_holds_another(desk, clock):
    desk.folder.mkdir(parents=True)
    (desk.folder / "notes.txt").write_text("mine")

    files = await desk.live(days=5)

    assert [len(contents_of(file).events) for file in files] == [3, 4, 5]
    assert files[-1].name.endswith(f"{clock.now:%Y-%m-%d}.backup")
    assert contents_of(files[-1]).manifest.files == {}
    assert (desk.folder / "notes.txt").exists()


async def emptied(bus):
    await bus.connection.call(
        "DEL", *await bus.connection.call("KEYS", bus.connection.prefix + "*")
    )


async def trimmed(bus):
    await bus.connection.call("XTRIM", bus.connection.prefix + "verdicts", "MAXLEN", 1)


@pytest.mark.parametrize("lose", [emptied, trimmed])
async def test_the_last_backup_from_before_each_loss_is_never_removed(desk, real_bus, lose):
    *_, before_first = await desk.live(days=3)
    await lose(real_bus)
    *_, before_second = await desk.live(days=7)
    await lose(real_bus)

    files = await desk.live(days=7)

    assert (files[:2], len(files)) == ([before_first, before_second], 5)


async def test_a_damaged_backup_replaces_no_other_and_todays_is_taken_again(desk):
    files = await desk.live(days=3)
    for file in files[1:]:
        file.write_bytes(file.read_bytes()[:-50])
    left_by_a_kill = desk.folder / ".draft-abc"
    left_by_a_kill.write_bytes(files[1].read_bytes())

    await desk.start("[backup]\nkeep = 1\n[watchdog]\nmin_free_mb = 1e9").check()
    assert desk.files() == files
    await desk.start("[backup]\nkeep = 1").check()

    assert len(contents_of(files[2]).events) == 3
    assert (desk.files(), left_by_a_kill.exists()) == (files[1:], False)


async def test_a_desk_that_was_off_is_overdue_until_it_catches_up(desk, clock):
    await desk.live(days=1)
    clock.advance(hours=25)
    assert await desk.problem() is None
    clock.advance(days=3)
    assert (await desk.problem()).title == "The daily backup is overdue"

    await desk.start().check()

    assert (await desk.problem(), len(desk.files())) == (None, 2)


async def test_a_backup_that_would_fill_the_disk_fails_and_doctor_says_so(desk, clock):
    files = await desk.live(days=3)
    clock.advance(days=1)

    await desk.start("[backup]\nkeep = 3\n[watchdog]\nmin_free_mb = 1e9").check()

    finding = await desk.finding()
    assert (finding.status, "has no room" in finding.text) == ("failure", True)
    assert (desk.files(), list(desk.folder.glob(".draft-*"))) == (files, [])


async def test_a_disk_that_is_not_mounted_fails_and_is_retried(desk, real_bus, clock, tmp_path):
    await real_bus.append(admitted())
    daily = desk.start(f'[backup]\nfolder = "{tmp_path}/usb/desk"')
    await daily.check()
    assert "No such file or directory" in (await desk.problem()).text

    (tmp_path / "usb").mkdir()
    clock.advance(minutes=15)
    await daily.check()

    assert (await desk.problem(), len(list(tmp_path.glob("usb/desk/*.backup")))) == (None, 1)


async def test_an_overdue_backup_fails_doctor_only_while_the_projector_runs(
    desk, clock, redis_url, namespace
):
    clock.advance(days=-4)
    await desk.live(days=1)
    stopped = await desk.finding()
    async with Bus(redis_url, namespace) as bus:
        await Consumer(bus, "projector", [], 1).beat()

    running = await desk.finding()

    assert (stopped.status, running.status) == ("warning", "failure")


async def test_switched_off_it_takes_none_removes_none_and_is_never_overdue(desk, clock):
    files = await desk.live(days=2)
    clock.advance(days=5)

    await desk.start("[backup]\nkeep = 0").check()

    assert (desk.files(), await desk.problem()) == (files, None)


async def test_the_projector_takes_one_with_no_setting(desk, real_bus, start, monkeypatch):
    monkeypatch.setattr("services.projector.backup.daily._FIRST_CHECK_SECONDS", 0)
    await real_bus.append(admitted())

    await start(Wiring(real_bus, desk.settings("")).run("projector"))

    [file] = await eventually(desk.files)
    assert len(contents_of(file).events) == 1

"""A damaged archive, a full Redis and a full disk, as the health view reports them."""

import os

import pytest

from shared.api.health import read_health
from shared.bus import Bus
from shared.bus.health_data import read_info
from shared.config.rules import WatchdogRules
from shared.views.health import Disk, Health, diagnose, health_lines
from tests.builders import NOW, observed
from tests.bus.test_losses import archive_all
from tests.support import temporary_server


@pytest.fixture
def problems(redis_url, namespace, clock, make_settings):
    """The problems that a new process finds, by key."""

    async def problems(**variables):
        settings = make_settings(**variables)
        async with Bus(redis_url, namespace, clock, archive=settings.data_dir / "archive") as bus:
            return {each.key: each for each in (await read_health(bus, settings)).problems}

    return problems


@pytest.fixture
async def segments(redis_url, namespace, clock, tmp_path):
    async with Bus(redis_url, namespace, clock, archive=tmp_path / "data/archive") as bus:
        for _ in range(2):
            await bus.append(observed())
            await archive_all(bus)
        return sorted(bus.archive_reader.folder.iterdir())


async def test_a_damaged_or_missing_segment_is_a_problem_until_it_is_back(
    problems, segments, tmp_path
):
    path, original = segments[0], segments[0].read_bytes()
    assert "segments" not in await problems()

    path.write_bytes(original[:-1] + b"?")
    assert f"{path} is damaged" in (await problems())["segments"].text
    path.unlink()
    assert f"{path} is missing" in (await problems())["segments"].text
    assert "segments" not in await problems(COMMITTEE_DATA_DIR=tmp_path / "another machine")
    path.write_bytes(original)
    assert "segments" not in await problems()


async def test_a_check_reads_about_16_mb_and_the_next_one_continues(problems, segments):
    os.truncate(segments[0], 17 * 2**20)
    segments[1].write_bytes(b"?")

    first, second = [(await problems())["segments"].text for _ in range(2)]

    assert ["and 1 more" in first, "and 1 more" in second] == [False, True]


async def test_a_redis_that_takes_a_probe_but_has_no_room_for_a_card_is_down(make_settings):
    async with temporary_server() as url, Bus(url) as bus:
        await read_health(bus, make_settings())
        used = int((await read_info(bus, "memory"))["used_memory"])
        await bus.connection.call("CONFIG", "SET", "maxmemory", used + 150_000)

        health = await read_health(bus, make_settings())

    assert (health.tier, health.redis_outage) == ("DOWN", None)
    assert health.problems[0].title == "Redis is out of memory"


def test_a_full_disk_is_named_as_the_reason_for_silent_workers():
    health = diagnose(Health(at=NOW, disk=Disk(0, 2**30)), WatchdogRules())

    text = "\n".join(health_lines(health))
    assert (health.tier, health.problems[0].title) == ("DOWN", "The disk is full")
    assert "Nothing is running" not in text
    assert "committee up" not in text

from datetime import timedelta

import msgspec
import pytest
from msgspec.structs import replace

from shared.api.scorecard import read_scorecard
from shared.bus import Bus
from tests.builders import NOW
from tests.portfolio.traders import a_fill, changed
from tests.shared import test_store
from tests.shared.graded import carded, stopped

DAY = timedelta(days=1)

bus = test_store.bus  # With a data folder.


@pytest.fixture
def read(bus, redis_url, namespace, clock):
    """Reads through the data folder, and checks the answer against a process that has none."""

    async def read(since=None):
        card = await read_scorecard(bus, since)
        async with Bus(redis_url, namespace, clock) as fresh:
            expected = await read_scorecard(fresh, since)
        assert msgspec.json.encode(card) == msgspec.json.encode(expected)
        return card

    return read


def saved_files(folder):
    return {path: path.stat().st_ino for path in folder.glob(".scorecard.*")}


async def test_a_saved_scorecard_follows_grades_fills_expiries_and_the_period(bus, clock, read):
    *trail, graded = carded(-1)
    grade = replace(graded.grade, fill=100, exit=103, exited_at=NOW + DAY / 24)
    short = a_fill("a", "SPY", -10, 100, signal_id=graded.subject)
    await bus.append(*stopped(2, at=NOW - DAY), *trail, changed(short))
    assert (await read()).fills.open == 1

    call = a_fill("c", f"AMD{NOW + 7 * DAY:%y%m%d}C00100000", 1, 2, NOW + DAY)
    await bus.append(changed(a_fill("b", "SPY", 10, 108, NOW + DAY / 8), call))
    assert (await read()).fills.total_usd == -80

    await bus.append(replace(graded, grade=grade))
    card = await read()
    assert (card.graded, card.real_dollars.habits["past_stop"].cost_usd) == (2, 50)

    clock.advance(days=9)
    assert (await read()).fills.total_usd == -280

    periods = [await read(NOW + days * DAY) for days in (-2, -0.5, 0.5, 2)]
    assert [(each.graded, each.fills.closed) for each in periods] == [
        (2, 2),
        (1, 2),
        (0, 1),
        (0, 0),
    ]


async def test_it_is_scored_once_unless_its_files_are_damaged(bus, read, tmp_path):
    await bus.append(*carded(2))
    await read()
    saved = saved_files(tmp_path)

    await read()
    assert saved_files(tmp_path) == saved != {}

    for path in saved:
        path.write_bytes(path.read_bytes()[:-1] + b"\x01")
    assert (await read()).graded == 1


async def test_one_saved_from_another_history_is_not_used(redis_url, namespace, clock, tmp_path):
    for r in (2, -1):
        async with Bus(redis_url, f"{namespace}{r}", clock, archive=tmp_path / "archive") as bus:
            await bus.append(changed(a_fill("a", "KO", 1, 50), a_fill("b", "KO", -1, 50 + r)))
            assert (await read_scorecard(bus)).fills.total_usd == r

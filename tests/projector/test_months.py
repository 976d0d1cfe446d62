import itertools
from datetime import timedelta
from pathlib import Path

import pytest

from services.projector.decide import COMMITTEE_LOG, LOGS, whole_logs
from services.projector.log_files import log_files
from services.projector.worker import catch_up, project
from shared.core.errors import Outage
from tests.approvals.cards import click, played
from tests.builders import NOW, a_signal, recommended
from tests.projector.logs import render

MARCH, APRIL = "committee_log.2026-03.jsonl", "committee_log.2026-04.jsonl"


def card(ticker, days):
    return recommended(a_signal(ticker), at=NOW + timedelta(days=days))


SPRING = [card("SPY", 0), card("APR", 30), card("LATE", 1), card("MAY", 60)]
TAKE_OF_MARCH = played(SPRING[0], click())[1:]


def logs_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.jsonl*")}


async def test_each_month_gets_a_file_and_the_lines_keep_their_order(bus, tmp_path):
    for event in SPRING:
        await bus.append(event)
        await catch_up(bus, tmp_path / "live")
    await project(bus, tmp_path / "out")

    months = log_files(tmp_path / "live", COMMITTEE_LOG)
    assert [path.name for path in months] == [MARCH, APRIL, COMMITTEE_LOG]
    assert b"".join(path.read_bytes() for path in months) == render(SPRING)[COMMITTEE_LOG]
    assert logs_in(tmp_path / "live") == logs_in(tmp_path / "out")


async def test_a_decision_rewrites_only_the_month_of_its_card(bus, tmp_path):
    await bus.append(*SPRING)
    await catch_up(bus, tmp_path)
    before = {path: path.stat().st_ino for path in log_files(tmp_path, COMMITTEE_LOG)}

    await bus.append(*TAKE_OF_MARCH)
    await catch_up(bus, tmp_path)

    assert b'"nick_decision":"TAKE"' in (tmp_path / MARCH).read_bytes()
    assert [path.name for path in before if path.stat().st_ino != before[path]] == [MARCH]


async def test_a_log_that_never_rotated_is_split_and_no_copy_is_kept(bus, tmp_path):
    await bus.append(*SPRING)
    for name, lines in whole_logs(SPRING).items():
        (tmp_path / name).write_bytes(lines)
    assert set(logs_in(tmp_path)) == set(LOGS)

    assert await project(bus, tmp_path) == []
    assert set(logs_in(tmp_path)) == {*LOGS, MARCH, APRIL}


async def test_a_month_that_the_events_do_not_give_is_backed_up(bus, tmp_path):
    (tmp_path / APRIL).write_text("mine\n")

    [kept] = await project(bus, tmp_path)

    assert (kept.read_text(), (tmp_path / APRIL).exists()) == ("mine\n", False)


@pytest.mark.parametrize("write", [catch_up, project])
async def test_a_crash_at_any_step_of_rotation_corrupts_nothing(
    real_bus, tmp_path, monkeypatch, write
):
    folders = [tmp_path / str(n) for n in range(40)]
    await real_bus.append(SPRING[0])
    for folder in folders:
        await catch_up(real_bus, folder)
    await real_bus.append(*SPRING[1:], *TAKE_OF_MARCH)
    await project(real_bus, tmp_path / "out")

    def failing(act, steps, last):
        def step(*args, **kwargs):
            if next(steps) >= last:
                raise OSError(5, "the power went")
            return act(*args, **kwargs)

        return step

    for last, folder in enumerate(folders):
        with monkeypatch.context() as patch:
            steps = itertools.count()
            for name in ("replace", "unlink", "touch"):
                patch.setattr(Path, name, failing(getattr(Path, name), steps, last))
            try:
                await write(real_bus, folder)
                break
            except Outage:
                pass
        await catch_up(real_bus, folder)
        assert logs_in(folder) == logs_in(tmp_path / "out"), last
    assert 5 < last < len(folders) - 1

"""A backtest stores the same events with its second process, without it, and when it dies."""

from multiprocessing import Pipe

import msgspec
import pytest

from services.ingestor.parsing.past_alerts import read_past
from services.replay.second_core import BATCH, is_worth_starting, prepare_ahead, second_core
from shared.events.verdicts import Verdict
from tests.replay.past import made_up_past
from tests.replay.runs import TODAY, backtest, only


@pytest.fixture
def inputs(tmp_path, make_settings):
    past = made_up_past(days=11, a_day=BATCH // 5, tickers=8, bars_a_day=13)
    for alert in past.alerts[::3]:
        alert["timeframe"] = "30"
    past.alerts[-1]["ticker"] = "NOBARS"
    file, bars = past.save(tmp_path)
    return file, make_settings(COMMITTEE_MARKET_DATA=bars)


async def test_the_second_process_does_work_and_changes_no_event(inputs):
    file, settings = inputs
    alerts, _ = read_past(file.read_text(), TODAY, None)
    alone = await backtest(file, settings)

    with second_core(alerts, settings.market_data, TODAY) as helper:
        assert helper.poll(60)
        prepared = list(prepare_ahead(only(Verdict, alone.events), alone.ended_at, helper))
        assert helper.poll(60)
        helped = await backtest(file, settings, helper)

    assert msgspec.json.encode(helped) == msgspec.json.encode(alone)
    assert any(each.grading for each in prepared)
    assert any(each.facts() for each in prepared)


async def test_the_run_goes_on_alone_if_the_second_process_dies(inputs):
    ours, theirs = Pipe()
    with theirs:
        theirs.send_bytes(b"")
    with ours:
        assert await backtest(*inputs, ours) == await backtest(*inputs)


def test_a_remote_source_is_never_read_by_two_processes():
    assert not is_worth_starting(100_000, "yahoo")

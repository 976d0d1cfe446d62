from dataclasses import replace

import pytest

from services.projector import log_files
from services.projector.decide import COMMITTEE_LOG, GATEKEEPER_LOG
from services.projector.worker import project, run
from shared.bus import Bus
from shared.events.alerts import Breaker
from shared.events.bus_events import EntryDeadLettered
from shared.events.verdicts import BreakerStored, SignalRejected, WhaleRouted
from tests.builders import NOW, a_context, a_regime, a_signal, admitted, recommended, unknown
from tests.projector.logs import contents, lines_of, render
from tests.support import QUICK, drained, eventually, groups, rewind, stop, stored


def a_day(count, first=0):
    signals = [a_signal(f"T{n}") for n in range(first, first + count)]
    return [event for signal in signals for event in (admitted(signal), recommended(signal))]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "logs"


def test_an_admission_gives_a_gatekeeper_line():
    assert render([admitted(a_signal(score=75.0))])[GATEKEEPER_LOG] == (
        b'{"timestamp":"2026-03-10T15:00:00Z","signal_id":"sig_SPY","ticker":"SPY",'
        b'"direction":"BEARISH","score":75,"alert_type":"cta_scanner","defcon":"GREEN",'
        b'"bias_regime":"NEUTRAL","passed":true,"reject_reason":null,'
        b'"filter_reached":"all_passed","regime_status":"ok",'
        b'"strategy":"cta_scanner","hold":"10d","rules_id":null}\n'
    )


def test_a_log_keeps_the_name_of_an_undeclared_strategy():
    signal = a_signal(alert_type="custom", strategy="RSI dip", hold="90m")

    logs = render([admitted(signal), recommended(signal)])

    for log in (GATEKEEPER_LOG, COMMITTEE_LOG):
        assert b'"alert_type":"custom"' in logs[log]
        assert b'"strategy":"RSI dip","hold":"90m"' in logs[log]


def test_every_other_verdict_gives_a_line_with_the_same_keys():
    common = {"at": NOW, "regime": a_regime()}
    passed, *others = lines_of(
        GATEKEEPER_LOG,
        admitted(),
        SignalRejected(signal=a_signal(), gate="score", reason="Too low", **common),
        WhaleRouted(signal=a_signal(alert_type="whale_hunter"), **common),
        BreakerStored(signal_id="cb", breaker=Breaker(trigger="vix_spike", fired_at=NOW), **common),
    )

    assert all(list(line) == list(passed) for line in others)
    assert [(line["alert_type"], line["passed"], line["filter_reached"]) for line in others] == [
        ("cta_scanner", False, "score"),
        ("whale_hunter", False, "alert_type_routing"),
        ("circuit_breaker", False, "alert_type_routing"),
    ]
    assert others[0]["reject_reason"] == "Too low"


def test_a_recommendation_gives_a_committee_line():
    assert lines_of(COMMITTEE_LOG, recommended()) == [
        {
            "timestamp": "2026-03-10T15:00:00Z",
            "signal_id": "sig_SPY",
            "ticker": "SPY",
            "direction": "BEARISH",
            "score": 75,
            "alert_type": "cta_scanner",
            "bias_regime": "NEUTRAL",
            "defcon": "GREEN",
            "vix": 16.0,
            "open_positions_count": 0,
            "catalysts_macro": 0,
            "catalysts_ticker": 0,
            "conviction": "MEDIUM",
            "action": "TAKE",
            "sector": "S&P 500 ETF",
            "nick_decision": None,
            "outcome": None,
            "entry": 100,
            "stop": 103,
            "targets": [94],
            "made_by": "rules",
            "unknowns": [],
            "headlines": None,
            "filings": None,
            "data_completeness": None,
            "key_gaps": None,
            "recent_takes_count": 0,
            "override": False,
            "override_of": None,
            "revision": 1,
            "models": {},
            "model_calls": 0,
            "tokens": 0,
            "cost_usd": 0,
            "fallback_seats": {},
            "struck": {},
            "marked": {},
            "track_record": None,
            "rules_id": None,
            "options": None,
            "strategy": "cta_scanner",
            "hold": "10d",
        }
    ]


def test_an_unknown_count_is_null_and_not_zero():
    context = a_context(book=unknown(), exposure=None, macro_events=unknown())

    [line] = lines_of(COMMITTEE_LOG, recommended(context=context))

    assert (line["open_positions_count"], line["catalysts_macro"]) == (None, None)


async def test_live_logs_from_two_replicas_are_the_bytes_that_project_writes(
    bus, start, folder, tmp_path
):
    for _ in range(2):
        await start(run(bus, folder, QUICK))

    for event in a_day(15):
        await bus.append(event)
    await eventually(lambda: contents(folder) == render(a_day(15)))
    await project(bus, tmp_path / "out")

    assert contents(tmp_path / "out") == contents(folder)


async def test_a_crash_between_a_line_and_its_checkpoint_repeats_nothing(bus, start, folder):
    await bus.append(*a_day(2))
    await project(bus, folder)
    await bus.append(*a_day(2, first=2))
    for log, lines in render(a_day(2, first=2)).items():
        with (folder / log).open("ab") as file:
            file.write(lines[:-30])

    await start(run(bus, folder, QUICK))
    await drained(bus)

    assert contents(folder) == render(a_day(4))
    assert list(folder.glob("*.bak")) == []


async def test_rewinding_the_group_rebuilds_the_logs(bus, start, folder):
    await bus.append(*a_day(3))
    await start(run(bus, folder, QUICK))
    await drained(bus)
    spoiled = (folder / GATEKEEPER_LOG).read_bytes().replace(b"true", b"TRUE")
    (folder / GATEKEEPER_LOG).write_bytes(spoiled)
    (folder / COMMITTEE_LOG).unlink()

    await rewind(bus)

    await eventually(lambda: contents(folder) == render(a_day(3)))
    assert await stored(bus) == a_day(3)


async def test_a_deleted_log_comes_back_whole_with_the_next_event(bus, start, folder):
    await bus.append(*a_day(2))
    await start(run(bus, folder, QUICK))
    await drained(bus)

    (folder / GATEKEEPER_LOG).unlink()
    await bus.append(*a_day(1, first=2))

    await eventually(lambda: contents(folder) == render(a_day(3)))


async def test_logs_from_another_history_are_backed_up(real_bus, redis_url, start, folder):
    await real_bus.append(*a_day(2))
    await project(real_bus, folder)

    async with Bus(redis_url, real_bus.connection.prefix + "other") as other:
        await other.append(*a_day(3, first=10))
        running = await start(run(other, folder, QUICK))
        await drained(other)
        await stop(running)

    assert contents(folder) == render(a_day(3, first=10))
    assert (folder / f"{COMMITTEE_LOG}.1.bak").read_bytes() == render(a_day(2))[COMMITTEE_LOG]


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), TypeError("a bug")])
async def test_a_fault_delays_the_logs_and_loses_nothing(bus, start, folder, monkeypatch, fault):
    refusals, extend = [fault] * 9, log_files.extend

    def extend_once_there_is_room(*args):
        if refusals:
            raise refusals.pop()
        extend(*args)

    monkeypatch.setattr(log_files, "extend", extend_once_there_is_room)
    await project(bus, folder)
    await bus.append(*a_day(2))
    await start(run(bus, folder, QUICK))
    await drained(bus)

    assert contents(folder) == render(a_day(2))
    assert await stored(bus, EntryDeadLettered) == []


async def test_a_clean_stop_leaves_nothing_out_of_the_logs(real_bus, start, tmp_path):
    projector = await start(run(real_bus, tmp_path, replace(QUICK, low_priority_delay=60)))
    await eventually(lambda: groups(real_bus))
    await real_bus.append(admitted())

    await stop(projector)

    assert contents(tmp_path)[GATEKEEPER_LOG].count(b"\n") == 1

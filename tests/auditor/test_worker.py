import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from services.auditor.schedule import next_attempt, timers
from services.auditor.worker import audit, ungraded, worker
from services.projector.worker import catch_up, project
from shared.bus import Bus, transact
from shared.events.alerts import Override
from shared.events.bus_events import EntryDeadLettered
from shared.events.lessons import LessonLearned
from shared.events.outcomes import GradePending, GradingDue, SignalGraded
from shared.events.verdicts import WhaleRouted
from shared.market import open_market
from tests.approvals.cards import TRADER
from tests.auditor.bars import BELL, LATER, QUIET, a_long, daily, graded, past, rejected, save
from tests.builders import NOW, a_regime, a_signal, admitted, received, recommended
from tests.processes import committee, committee_json, log_lines
from tests.projector.logs import contents
from tests.support import arrival, drained, rewind, stored

NIGHT = datetime(2026, 3, 11, 4, 30, tzinfo=UTC)
BARS = past() + daily(QUIET, QUIET, (100, 101, 93, 94))


@pytest.fixture
def market(tmp_path, clock):
    return open_market(save(tmp_path / "bars", "ACME", BARS), clock)


async def nights_pass(bus, clock, nights):
    for _ in range(nights):
        await drained(bus)
        clock.advance(days=1)
        await bus.fire_timers()
    await drained(bus)


async def test_every_signal_with_a_side_is_graded_once_on_the_night_it_ends(
    bus, clock, market, start
):
    short = a_signal("ACME", id="carded", fired_at=BELL, price=100)
    lost = {"worker": "gatekeeper", "source": "alerts", "entry_id": "1-1", "entry_type": "x"}
    await bus.append(
        *(rejected(a_long(id="rejected")), rejected(a_long(id="rejected"))),
        WhaleRouted(at=NOW, signal=a_long(id="whale"), regime=a_regime()),
        admitted(a_long(id="expired")),
        *(admitted(short), recommended(short, "PASS")),
        received(a_long(id="dead")),
        EntryDeadLettered(at=NOW, about="dead", error="a bug", **lost),
    )
    assert await ungraded(bus) == ["rejected", "whale", "expired", "carded", "dead"]
    await start(bus, worker(market))

    await nights_pass(bus, clock, 5)
    await rewind(bus)
    await drained(bus)

    grades = await stored(bus, SignalGraded)
    losses = [(name, "LOSS") for name in ("dead", "expired", "rejected", "whale")]
    assert sorted((e.subject, e.grade.result) for e in grades) == [("carded", "WIN"), *losses]
    assert {event.at for event in grades} == {NOW + timedelta(days=3)}
    reasons = [(e.subject, e.reason) for e in await stored(bus, GradePending)]
    assert len(set(reasons)) == len(reasons) >= 5, "a reason is not stored again while it holds"
    assert await stored(bus, LessonLearned)
    assert await bus.connection.call("ZCARD", bus.connection.prefix + "timers") == 5, "baselines"
    assert await ungraded(bus) == []


async def test_a_review_that_met_a_halt_is_still_listed_for_grading(bus):
    review = rejected(a_long(id="review", override=Override(by=TRADER)))
    await bus.append(replace(review, gate="halted"))

    assert await ungraded(bus) == ["review"]


async def test_a_pending_signal_always_has_its_latest_reason(real_bus, clock, tmp_path, start):
    bars = past() + daily(QUIET, (100, 111, 100, 110), (110, 111, 109, 110))
    await real_bus.append(rejected(a_long(targets=(110.0, 150.0))))
    await start(real_bus, worker(open_market(save(tmp_path / "bars", "ACME", bars), clock)))

    await nights_pass(real_bus, clock, 8)

    first, *_, won, missing = await stored(real_bus, GradePending)
    assert (first.kind, won.kind, missing.kind) == ("open", "open", "bars")
    assert "at least a WIN" in won.reason
    assert (first.since, won.since, missing.since) == (None, first.at, None)


async def test_concurrent_graders_write_one_grade(real_bus, clock, market):
    async def decide(transaction):
        return [e for each in await audit(transaction, market, ["sig_ACME"]) for e in each.events]

    await real_bus.append(rejected(a_long()))
    clock.now = LATER

    await asyncio.gather(*(transact(real_bus, decide) for _ in range(4)))

    assert len(await stored(real_bus, SignalGraded)) == 1


async def test_one_signal_that_cannot_be_graded_blocks_no_other(real_bus, clock, market, start):
    class Flawed:
        async def bars_after(self, ticker, *rest):
            return await market.bars_after(ticker, *rest) if ticker == "ACME" else None

    clock.now = LATER
    due = GradingDue(at=LATER, signal_ids=("sig_SPY", "sig_ACME", "nobody"))
    await real_bus.append(rejected(a_signal()), rejected(a_long()), due)
    await start(real_bus, worker(Flawed()))

    await arrival(real_bus, SignalGraded)

    assert [event.kind for event in await stored(real_bus, GradePending)] == ["error"]


def test_signals_that_lack_bars_are_retried_less_and_less_often():
    looks = [next_attempt(timedelta(days=age), NOW) for age in (0, 30, 100, 400)]

    assert looks == [NIGHT, NIGHT + timedelta(days=3), NIGHT + timedelta(days=24), None]
    assert next_attempt(timedelta(), NIGHT) == NIGHT + timedelta(days=1)


def test_signals_share_timers_of_a_bounded_size():
    shared = timers({f"s{n}": NIGHT for n in range(1500)} | {"given up": None})

    assert [len(timer.event.signal_ids) for timer in shared] == [1000, 500]


async def test_the_outcome_reaches_the_cards_that_were_graded_live_as_in_a_rebuild(
    real_bus, tmp_path
):
    signal, live, rebuilt = a_long(), tmp_path / "live", tmp_path / "rebuilt"
    for event in (
        recommended(signal),
        SignalGraded(at=NIGHT, signal=signal, grade=graded(signal, BARS)),
        recommended(signal, at=LATER, revision=2),
    ):
        await real_bus.append(event)
        await catch_up(real_bus, live)

    await project(real_bus, rebuilt)

    assert [line["outcome"] for line in log_lines(live, "committee")] == ["LOSS", None]
    assert contents(live) == contents(rebuilt)


async def test_the_commands_grade_and_record_a_fill_with_no_worker_running(
    redis_url, namespace, tmp_path
):
    folder = save(tmp_path / "bars", "ACME", BARS)
    env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    async with Bus(redis_url, namespace) as bus:
        await bus.append(rejected(a_long()), rejected(a_signal()))

    first = committee_json("grade", COMMITTEE_MARKET_DATA=str(folder), **env)
    again = committee("grade", COMMITTEE_MARKET_DATA=str(folder), **env).stdout
    filled = committee("fill", "sig_ACME", "--entry", 3.2, "--exit", 1.1, **env).stdout
    stray = committee("fill", "nobody", "--entry", 3.2, **env)

    assert first["graded"] == log_lines(tmp_path / "data", "outcome")
    assert [(line["result"], line["r"]) for line in first["graded"]] == [("LOSS", -1)]
    assert "0 graded, 1 pending. A grade is the underlying's move, not option profit" in again
    assert "there is no SPY.csv" in again
    assert "a loss of $210.00" in filled
    assert (stray.returncode, stray.stderr) == (1, "committee: no signal has the id nobody\n")

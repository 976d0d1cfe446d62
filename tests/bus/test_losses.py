"""Data loss on a real server: what is detected, what is restored, and what keeps working."""

import time
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest

from services.approvals.worker import settle_card
from services.gatekeeper import worker as gatekeeper
from services.projector.worker import catch_up, project
from shared.api import halt_switch
from shared.api.requests import Caller
from shared.bus import Bus, Step, transact
from shared.bus.archiver.run import archive
from shared.bus.history import end_cursor, follow, last_seq
from shared.bus.periodic import TimerPoll, keep_timers_set
from shared.bus.recovery.loss_records import acknowledge, open_losses
from shared.bus.recovery.watermark import monitor_data_loss
from shared.config.rules import GateRules, LlmRules, Rules
from shared.events.base import Timer
from shared.events.decisions import TAKES_TRAIL, CardDue, DecisionMade
from shared.events.model_calls import CallReserved, Spent, budget_trail
from shared.events.regime import REGIME_TRAIL
from shared.events.verdicts import SignalAdmitted
from shared.views import lost_history, retention
from shared.views.model_spending import cards_cap, day_spend
from tests.approvals.cards import TRADER, click
from tests.builders import NOW, a_signal, admitted, built, observed, received, recommended
from tests.bus.test_archive import GROUPS, read_by
from tests.processes import log_lines
from tests.projector.logs import contents
from tests.support import QUICK, eventually, in_background, stored

CAP_OF_TWO = Rules(gates=GateRules(daily_cap=2))


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
async def bus(redis_url, namespace, clock, data):
    """With no watermark, as on a machine that has never seen this history."""
    async with Bus(redis_url, namespace, clock, archive=data / "archive") as bus:
        yield bus


@pytest.fixture
def running(redis_url, namespace, clock, data):
    """A process that watches for data loss, for the length of a block."""

    @asynccontextmanager
    async def running(folder=data):
        async with (
            Bus(redis_url, namespace, clock, archive=folder / "archive") as bus,
            monitor_data_loss(bus, folder, "here", lost_history, may_move=True),
        ):
            yield bus

    return running


async def save(bus):
    keys = await bus.connection.call("KEYS", bus.connection.prefix + "*")
    return {key: await bus.connection.call("DUMP", key) for key in keys}


async def load(bus, copy):
    """Make the namespace that copy, in one step. With an empty one, this is FLUSHALL."""
    keys = await bus.connection.call("KEYS", bus.connection.prefix + "*")
    restores = (("RESTORE", key, 0, value) for key, value in copy.items())
    await bus.connection.calls(("MULTI",), ("DEL", *keys), *restores, ("EXEC",))


async def trim(bus, stream, keep=0):
    await bus.connection.call("XTRIM", bus.connection.prefix + stream, "MAXLEN", keep)


async def a_card(bus, ticker):
    signal = a_signal(ticker)
    await bus.append(received(signal), admitted(signal), built(signal), recommended(signal))


async def answer(bus, ticker, decision="TAKE"):
    await bus.append(click(decision, signal_id=f"sig_{ticker}"))
    return await transact(
        bus,
        lambda transaction: settle_card(transaction, f"sig_{ticker}", Rules(), expect_quote=False),
    )


async def verdict_on(bus, ticker):
    step = Step(bus, "test", [received(a_signal(ticker, id=f"new_{ticker}"))])
    verdict, *others = await gatekeeper.worker(CAP_OF_TWO).handle(step)
    assert await bus.commit([verdict, *others], guards=step.guards)
    return "admitted" if isinstance(verdict, SignalAdmitted) else verdict.gate


async def archive_all(bus):
    await read_by(bus, *GROUPS)
    bus.clock.advance(days=100)
    await archive(bus, retention, bus.clock() + timedelta(days=9999))


def a_call(usd):
    return CallReserved(
        at=NOW,
        call_id="1",
        about="sig_SPY",
        agent="TORO",
        model="m",
        day=NOW.date(),
        provider="p",
        prompt_hash="",
        counted_usd=usd,
        spent=Spent(calls=1, usd=usd),
    )


@pytest.mark.parametrize("mistake", ["flush", "older copy", "delete every stream"])
async def test_a_loss_is_reported_and_lifts_no_limit(bus, running, mistake):
    async with running() as desk:
        await a_card(desk, "SPY")
        older = await save(bus)
        await a_card(desk, "QQQ")
        await answer(desk, "SPY")
        await desk.append(a_call(1.5), observed(defcon="YELLOW"))
        await halt_switch.halt(desk, Caller(TRADER), "lunch")
        assert await open_losses(desk) == []

        if mistake == "delete every stream":
            await bus.connection.call(
                "DEL", *(bus.connection.prefix + s for s in bus.event_registry.streams)
            )
        else:
            await load(bus, older if mistake == "older copy" else {})

        [loss] = await open_losses(desk)
        assert "1 Take (SPY BEARISH sig_SPY)" in loss.text
        assert "the halt by trader in Discord" in loss.text
        assert loss.entries["recommendations"] == (1 if mistake == "older copy" else 2)
        assert (await halt_switch.read_halt(desk)).reason == "lunch"
        assert day_spend(await desk.trail(budget_trail(NOW.date()), last=1)).usd == 1.5
        assert (await desk.trail(REGIME_TRAIL, last=1))[0].measured.defcon == "YELLOW"
        assert len(await desk.trail(TAKES_TRAIL)) == 1
        await halt_switch.resume(desk, Caller(TRADER))
        assert await verdict_on(desk, "QQQ") == "duplicate"
        assert await verdict_on(desk, "IWM") == "daily_cap"
        assert not any(isinstance(e, DecisionMade) for e in await answer(desk, "SPY", "PASS"))
        assert await open_losses(desk) == [loss]


async def test_nothing_is_committed_between_a_loss_and_its_recovery(bus, running):
    async with running() as desk:
        await halt_switch.halt(desk, Caller(TRADER))
        await open_losses(desk)
        before = await last_seq(bus)
        await load(bus, {})

        assert not await desk.commit([admitted()], guards={"@halt": 0})
        await desk.append(received())

        assert await last_seq(bus) > before + 1


async def test_an_older_copy_is_noticed_after_new_events_have_passed_the_watermark(bus, running):
    async with running() as desk:
        await a_card(desk, "SPY")
        older = await save(bus)
        await answer(desk, "SPY")
    await load(bus, older)
    for ticker in "QQQ", "IWM":
        await a_card(bus, ticker)
        await answer(bus, ticker, "PASS")

    async with running() as desk:
        [loss] = await open_losses(desk)

    assert loss.entries == {"requests": 1, "decisions": 1}
    assert "1 Take" in loss.text


async def test_an_alarm_outlives_restarts_and_a_second_loss_until_acknowledged(bus, running):
    for ticker in "SPY", "QQQ":
        async with running() as desk:
            await a_card(desk, ticker)
        await load(bus, {})

    async with running() as desk:
        losses = await open_losses(desk)
        assert [loss.kind for loss in losses] == ["emptied", "emptied"]
        unacknowledged = await save(bus)
    async with running() as desk:
        assert await acknowledge(desk) == losses
    await load(bus, unacknowledged)

    async with running() as desk:
        assert await open_losses(desk) == []


async def test_two_machines_report_one_trim_once(bus, running, tmp_path):
    await a_card(bus, "SPY")
    async with running() as here, running(tmp_path / "elsewhere") as there:
        await trim(bus, "contexts")

        assert len(await open_losses(here)) == len(await acknowledge(there)) == 1
        assert await open_losses(here) == []


async def test_ordinary_work_is_no_loss(bus, running, tmp_path):
    async with running() as desk:
        await a_card(desk, "SPY")
        await halt_switch.halt(desk, Caller(TRADER))
    await bus.connection.call("XADD", bus.connection.prefix + "alerts", "*", "by", "hand")
    await a_card(bus, "QQQ")
    await archive_all(bus)
    await load(bus, await save(bus))

    for folder in tmp_path / "data", tmp_path / "new machine":
        async with running(folder) as desk:
            assert await open_losses(desk) == []


async def test_one_deleted_entry_is_counted(bus, running):
    async with running() as desk:
        for ticker in "SPY", "QQQ", "IWM":
            await a_card(desk, ticker)
        await open_losses(desk)
        key = bus.connection.prefix + "contexts"
        await bus.connection.call(
            "XDEL", key, (await bus.connection.call("XRANGE", key, "-", "+"))[1][0]
        )

        assert [loss.entries for loss in await open_losses(desk)] == [{"contexts": 1}]


async def test_deleted_timers_are_a_loss_and_fired_ones_are_not(running, clock):
    async with running() as desk:
        await a_card(desk, "SPY")
        days = (NOW + timedelta(days=n) for n in (1, 2, 3))
        await desk.append(*(Timer(CardDue(at=at, signal_id="due")) for at in days))
        await open_losses(desk)
        clock.advance(days=1)
        await desk.fire_timers()
        assert await open_losses(desk) == []

        await desk.connection.call("DEL", desk.connection.prefix + "timers")

        assert [loss.entries for loss in await open_losses(desk)] == [{"timers": 2}]


async def test_with_no_copy_a_deleted_entry_is_read_the_safe_way(bus):
    await a_card(bus, "SPY")
    await answer(bus, "SPY")
    await bus.append(a_call(0.01))
    await halt_switch.halt(bus, Caller(TRADER))
    for stream in "verdicts", "decisions", "calls", "control":
        await trim(bus, stream)

    assert await verdict_on(bus, "QQQ") == "halted"
    await halt_switch.resume(bus, Caller(TRADER))
    verdicts = [await verdict_on(bus, ticker) for ticker in ("SPY", "QQQ", "IWM")]
    assert verdicts == ["duplicate", "admitted", "daily_cap"]
    bus.clock.advance(hours=5)  # Nor is the card said to have expired unanswered.
    assert {refusal.cause for refusal in await answer(bus, "SPY", "PASS")} == {"decided"}
    spent = day_spend(await bus.trail(budget_trail(NOW.date()), last=1))
    assert "deleted" in cards_cap(LlmRules(), spent).refuses(0.01).cause


async def test_a_gap_that_no_count_shows_is_reported_when_a_trail_is_read(bus, running):
    await a_card(bus, "SPY")
    await bus.connection.call("DEL", bus.connection.prefix + "verdicts")

    async with running() as desk:
        for _ in range(2):
            assert await verdict_on(desk, "SPY") == "duplicate"
        [loss] = await open_losses(desk)

    assert "some of verdicts" in loss.text


async def test_a_deleted_answer_is_asked_for_once_more(bus):
    step, answers = Step(bus, "step", [received()]), iter([1, 2])

    async def ask():
        return next(answers)

    await step.once("name", ask, int)
    await trim(bus, "answers")

    assert [await step.once("name", ask, int) for _ in range(2)] == [2, 2]


@pytest.mark.parametrize("mistake", ["flush", "older copy"])
async def test_the_archive_is_read_and_added_to_after_redis_has_forgotten_it(
    bus, running, data, mistake
):
    async with running() as desk:
        await a_card(desk, "SPY")
        older = await save(bus)
        await answer(desk, "SPY")
        await a_card(desk, "QQQ")
        await archive_all(desk)
        past, story = await stored(desk), await desk.trail("sig_SPY")
    segments = {path: path.read_bytes() for path in (data / "archive").iterdir()}
    await load(bus, older if mistake == "older copy" else {})

    async with running() as desk:
        assert (await stored(desk), await desk.trail("sig_SPY")) == (past, story)
        assert (await desk.redis_trails([TAKES_TRAIL]))[TAKES_TRAIL][:2] == (1, 0)
        await desk.append(late := click("PASS"))
        await archive_all(desk)

        assert await stored(desk) == [*past, late]
        assert await desk.trail("sig_SPY") == [*story, late]
        assert len(await open_losses(desk)) == 1
    assert segments == {path: path.read_bytes() for path in segments}


async def test_entries_that_a_forgotten_segment_lacks_are_not_trimmed_for_it(bus, running):
    async with running() as desk:
        await a_card(desk, "SPY")
        older, story = await save(bus), await desk.trail("sig_SPY")
        await a_card(desk, "QQQ")
        await trim(bus, "verdicts", keep=1)
        await archive_all(desk)
        await acknowledge(desk)
        await load(bus, older)

        [loss] = await open_losses(desk)
        assert "last 1 segment did not fit" in loss.text
        assert await desk.trail("sig_SPY") == story


async def test_an_older_copy_does_not_reopen_a_card_that_was_passed(bus, running):
    async with running() as desk:
        await a_card(desk, "SPY")
        older = await save(bus)
        await answer(desk, "SPY", "PASS")
    await load(bus, older)

    async with running() as desk:
        assert [refusal.cause for refusal in await answer(desk, "SPY")] == ["decided"]


async def test_a_permanent_trail_leaves_redis_past_a_deleted_entry(bus):
    await bus.append(observed(defcon="RED"))
    await trim(bus, "regime")
    await bus.append(observed(defcon="YELLOW"), observed())

    await archive_all(bus)

    assert (await bus.redis_trails([REGIME_TRAIL]))[REGIME_TRAIL][:2] == (3, 2)
    assert await bus.trail(REGIME_TRAIL) == [observed(defcon="YELLOW"), observed()]


@pytest.mark.parametrize("mistake", ["flush", "older copy", "trim"])
async def test_the_logs_keep_their_lines_through_a_loss_and_a_rebuild(bus, running, data, mistake):
    async with running() as desk:
        await a_card(desk, "SPY")
        older = await save(bus)
        await answer(desk, "SPY")
        await catch_up(desk, data)
        before = contents(data)
        await (
            trim(bus, "decisions")
            if mistake == "trim"
            else load(bus, older if " " in mistake else {})
        )

        await catch_up(desk, data)
        assert contents(data) == before
        await a_card(desk, "QQQ")
        await catch_up(desk, data)
        after = contents(data)
        assert await project(desk, data) == []

    assert contents(data) == after
    assert [line["nick_decision"] for line in log_lines(data, "committee")] == ["TAKE", None]
    assert not list(data.glob("*.bak"))


async def test_a_follower_and_a_schedule_go_on_after_a_flush(bus, running):
    timer, seen = Timer(CardDue(at=NOW + timedelta(days=1), signal_id="due")), []

    async def listen(desk, cursor):
        async for event in follow(desk, cursor):
            seen.append(event)

    async with running() as desk:
        await a_card(desk, "SPY")
        async with (
            in_background(listen(desk, await end_cursor(desk))),
            in_background(keep_timers_set(desk, lambda now: [timer], QUICK)),
        ):
            await eventually(lambda: bus.timers(CardDue))
            await load(bus, {})
            await desk.append(observed())

            await eventually(lambda: seen == [observed()])
            await eventually(lambda: bus.timers(CardDue))


async def test_an_idle_process_fires_the_timers_that_another_sets(running, bus, clock):
    late, soon = (CardDue(at=NOW + timedelta(minutes=n), signal_id=a_signal().id) for n in (9, 1))
    await bus.append(received(), Timer(late))
    async with running() as idle:
        timers = TimerPoll()

        async def fired_after(minutes):
            clock.advance(minutes=minutes)
            for _ in range(2):  # The second check finds no change.
                await idle.watermark.check()
            await timers.fire_due(idle, 1e-6)
            return await stored(bus, CardDue)

        assert await fired_after(0) == []
        began = time.monotonic()
        await bus.append(Timer(soon))
        assert idle.is_unchanged_since(began)  # As far as it knows.
        assert await fired_after(1) == [soon]
        assert await fired_after(1) == [soon]
        assert await fired_after(7) == [soon, late]

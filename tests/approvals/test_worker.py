import asyncio
import random
from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest

from services.approvals.worker import settle_card, worker
from shared.api.requests import answer_to, submit
from shared.bus import transact
from shared.config.rules import Rules
from shared.core.errors import UserError
from shared.events.decisions import (
    CardDue,
    CardExpired,
    DecisionAnswered,
    DecisionMade,
    ReminderSent,
)
from shared.events.requests import DecisionRequested
from tests.approvals.cards import click, priced
from tests.builders import a_signal, observed, recommended
from tests.support import arrival, drained, eventually, rewind, stop, stored

CARDS = [recommended(a_signal(f"T{n}")) for n in range(12)]


@pytest.fixture
async def replicas(real_bus, start):
    await real_bus.append(*CARDS)
    for _ in range(2):
        await start(real_bus, worker(Rules()))
    await drained(real_bus)


async def outcomes(bus):
    return Counter(event.subject for event in await stored(bus, DecisionMade | CardExpired))


async def test_racing_clicks_give_one_outcome_and_each_gets_an_answer(real_bus, replicas, clock):
    clock.advance(seconds=1)  # No quote is waited for.
    rng = random.Random(3)
    clicks = [
        click(rng.choice(["TAKE", "PASS"]), signal_id=card.subject)
        for card in CARDS
        for _ in range(4)
    ]

    await asyncio.gather(*(submit(real_bus, each) for each in clicks * 2))
    await drained(real_bus)

    assert await outcomes(real_bus) == Counter(card.subject for card in CARDS)
    answered = [answer.request for answer in await stored(real_bus, DecisionAnswered)]
    assert (
        Counter(answered) == Counter(await stored(real_bus, DecisionRequested)) == Counter(clicks)
    )

    before = await stored(real_bus)
    await rewind(real_bus)
    await drained(real_bus)
    assert await stored(real_bus) == before


async def test_a_click_at_the_moment_of_expiry_gives_one_outcome(real_bus, replicas, clock):
    clock.now = CARDS[0].expires_at
    just_in_time = clock.now - timedelta(milliseconds=1)

    async def click_late(n, card):
        await asyncio.sleep(n * 0.01)  # Some come before the timers have fired, and some after.
        request = click(("TAKE", "PASS")[n % 2], just_in_time, signal_id=card.subject)
        await real_bus.append(request, priced(request, 100.0))
        return await answer_to(real_bus, request, DecisionAnswered, 20)

    answers = await asyncio.gather(*(click_late(n, card) for n, card in enumerate(CARDS)))
    await drained(real_bus)

    assert await outcomes(real_bus) == Counter(card.subject for card in CARDS)
    too_late = {answer.subject for answer in answers if "Too late" in answer.reply}
    assert too_late == {event.subject for event in await stored(real_bus, CardExpired)}


@pytest.mark.parametrize("decision", ["TAKE", "PASS"])
async def test_replicas_that_settle_a_click_and_its_expiry_at_once_give_one_outcome(
    real_bus, start, clock, decision
):
    approvals, card = worker(Rules()), recommended()
    barrier, held = asyncio.Barrier(2), []

    async def settle_then_wait(step):
        outputs = await approvals.handle(step)
        if step.event != card and len(held) < 2:
            held.append(type(outputs[-1]))
            await barrier.wait()
        return outputs

    for _ in range(2):
        await start(real_bus, replace(approvals, handle=settle_then_wait, concurrency=1))
    await real_bus.append(card)
    clock.now = card.expires_at
    await eventually(lambda: held)
    request = click(decision, clock.now - timedelta(milliseconds=1))
    await real_bus.append(request, priced(request, 100.0))
    await arrival(real_bus, DecisionAnswered)
    await drained(real_bus)

    assert held == [CardExpired, DecisionMade]
    [outcome] = await stored(real_bus, DecisionMade | CardExpired)
    assert outcome.request == request


async def test_takes_made_at_once_each_list_the_earlier_ones(real_bus, replicas):
    takes = [click(signal_id=card.subject) for card in CARDS[:5]]

    await real_bus.append(*takes, *(priced(take, 100.0) for take in takes))

    made = await arrival(real_bus, DecisionMade, 5)
    assert [len(each.recheck.takes_since) for each in made] == [0, 1, 2, 3, 4]


async def test_with_no_monitor_running_a_take_says_so(bus):
    await bus.append(recommended(), click())

    [made] = await transact(
        bus, lambda transaction: settle_card(transaction, "sig_SPY", Rules(), expect_quote=False)
    )

    assert "unchecked: no monitor worker is running to ask for a quote." in made.reply


async def test_a_reminder_and_an_expiry_outlast_a_restart(bus, start, clock):
    first = await start(bus, worker(Rules()))
    watch = click("WATCHING")
    await bus.append(recommended(), watch, priced(watch, 100.0))
    await arrival(bus, DecisionMade)
    await drained(bus)
    await stop(first)

    await start(bus, worker(Rules()))
    clock.advance(hours=2)
    await arrival(bus, ReminderSent)
    clock.advance(hours=2)

    assert len(await arrival(bus, CardExpired)) == len(await stored(bus, ReminderSent)) == 1


async def test_a_take_waits_for_its_price_and_uses_the_current_regime(bus, start):
    await start(bus, worker(Rules()))
    take = click()
    await bus.append(recommended(a_signal("SPY", "BULLISH")), observed(defcon="RED"), take)

    await asyncio.sleep(0.1)  # A worker that did not wait would usually have answered by now.
    await bus.append(priced(take, 104.0))

    [made] = await arrival(bus, DecisionMade)
    assert (made.recheck.moved_pct, made.recheck.regime.defcon) == (4, "RED")


async def test_a_click_on_an_unknown_signal_does_not_use_up_its_id(bus):
    with pytest.raises(UserError, match="no signal has the id"):
        await submit(bus, click(signal_id="nobody"))

    assert await stored(bus) == []


async def test_a_card_expires_though_the_clock_is_behind_its_fired_timer(real_bus, replicas, clock):
    """The clock may step back, or another machine's may have fired the timer."""
    clock.now = (deadline := CARDS[0].expires_at) - timedelta(seconds=1)

    await real_bus.append(CardDue(at=deadline, signal_id=CARDS[0].subject))
    await drained(real_bus)

    assert await outcomes(real_bus) == {CARDS[0].subject: 1}

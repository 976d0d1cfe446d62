import asyncio
from itertools import count

import pytest

from services.ingestor.worker import run
from shared.events.alerts import AlertStored, Override, SignalReceived
from shared.events.requests import ReviewRequested
from shared.events.verdicts import SignalRejected
from shared.views.event_text import describe_event
from shared.views.signal_state import state_of
from tests.approvals.cards import TRADER, after
from tests.builders import NOW, a_regime, a_signal, admitted, recommended
from tests.context.cards import decided
from tests.support import arrival


@pytest.fixture
async def review(bus, start, make_settings):
    await start(run(bus, make_settings(COMMITTEE_LISTEN="127.0.0.1:0")))
    signal = a_signal("NVDA", "BEARISH", score=45, stop=190.0)
    await bus.append(SignalRejected(at=NOW, regime=a_regime(), signal=signal, gate="", reason=""))

    numbers = count(1)

    async def review(ticker, side, at=NOW, of=None):
        n = next(numbers)
        fields = {"request_id": str(n), "signal_id": f"review_{n}", "by": TRADER, "of": of}
        await bus.append(ReviewRequested(at=at, ticker=ticker, side=side, **fields))
        stored = await arrival(bus, AlertStored, n)
        return stored[n - 1]

    return review


async def test_a_review_reuses_the_rejected_signal_with_its_levels_and_its_age(review):
    signal = (await review("nasdaq:nvda", "short", after(hours=1))).signal

    assert (signal.score, signal.stop, signal.fired_at) == (45, 190, NOW)
    assert signal.override == Override(by=TRADER, of="sig_NVDA")


@pytest.mark.parametrize(("side", "at"), [("long", NOW), ("short", after(hours=4))])
async def test_with_no_recent_rejection_of_that_side_the_idea_is_the_traders_own(review, side, at):
    signal = (await review("NVDA", side, at)).signal

    assert (signal.ticker, signal.score, signal.stop, signal.fired_at) == ("NVDA", None, None, at)
    assert signal.override == Override(by=TRADER)


async def test_a_side_is_not_guessed_for_the_trader_either(review):
    refused = await review("NVDA", "sideways")

    assert refused.reason == "the side must be long or short, not 'sideways'"


async def test_a_named_rejection_is_reviewed_whatever_its_age(bus, review):
    newer = a_signal("NVDA", id="newer", stop=195.0)
    await bus.append(SignalRejected(at=NOW, regime=a_regime(), signal=newer, gate="", reason=""))

    signal = (await review("NVDA", "short", after(days=9), of="sig_NVDA")).signal

    assert (signal.stop, signal.fired_at, signal.override.of) == (190, NOW, "sig_NVDA")


@pytest.mark.parametrize(
    ("side", "of", "reason"),
    [
        ("short", "nobody", "nobody has no rejection to review"),
        ("long", "sig_NVDA", "sig_NVDA is NVDA BEARISH, not NVDA BULLISH"),
    ],
)
async def test_a_named_signal_must_be_a_rejection_of_that_idea(review, side, of, reason):
    assert (await review("NVDA", side, of=of)).reason == reason


async def test_an_idea_is_not_reviewed_again_until_its_card_has_closed(bus, review):
    refusal = "NVDA BEARISH is already under review as review_1"
    card = recommended((await review("NVDA", "short")).signal)
    assert (await review("NVDA", "short")).reason == refusal
    assert isinstance(await review("NVDA", "long"), SignalReceived)

    await bus.append(card, decided(card, "WATCHING"))
    assert (await review("NVDA", "short")).reason == refusal

    await bus.append(decided(card, "PASS"))
    assert isinstance(await review("NVDA", "short"), SignalReceived)


async def test_a_review_that_ran_out_with_no_card_blocks_no_other(bus, review, clock):
    await bus.append(admitted((await review("NVDA", "short")).signal))
    clock.advance(hours=4)

    assert isinstance(await review("NVDA", "short"), SignalReceived)


async def test_a_review_rejected_in_a_halt_blocks_no_other(bus, review):
    first = (await review("AMD", "long")).signal
    await bus.append(
        SignalRejected(at=NOW, regime=a_regime(), signal=first, gate="halt", reason="")
    )

    assert isinstance(await review("AMD", "long"), SignalReceived)


async def test_replicas_accept_one_of_many_reviews_of_an_idea(bus, review, start, make_settings):
    await start(run(bus, make_settings(COMMITTEE_LISTEN="127.0.0.1:0")))
    await review("AMD", "long")

    answers = await asyncio.gather(*(review("NVDA", "short") for _ in range(8)))

    assert sum(isinstance(answer, SignalReceived) for answer in answers) == 1


async def test_a_rejected_alerts_trail_names_its_review_and_it_stays_rejected(bus, review):
    await review("NVDA", "short")

    trail = await bus.trail("sig_NVDA")

    assert describe_event(trail[-1]).endswith("sig_NVDA is reviewed as review_1")
    assert state_of(trail) == "rejected"

"""A source that fails at night is asked again that night."""

from datetime import UTC, date, datetime, timedelta

from services.auditor.schedule import next_retry
from services.auditor.worker import worker
from shared.events.outcomes import GradePending, SignalGraded
from shared.events.verdicts import SignalRejected
from shared.market import open_market
from tests.auditor.bars import BELL
from tests.builders import a_regime, a_signal
from tests.fakes.yahoo import TOO_MANY, fake_yahoo
from tests.support import arrival, drained, stored

NIGHT = datetime(2026, 3, 11, 4, 30, tzinfo=UTC)


async def test_after_a_rate_limit_the_rest_are_graded_that_night(real_bus, clock, start):
    async def at(time):
        await drained(real_bus)
        clock.now = time
        await real_bus.fire_timers()

    with fake_yahoo(clock) as yahoo:
        for ticker in ("AAA", "BBB", "CCC"):
            yahoo.add(ticker).bars[date(2026, 3, 10)] = (100, 101, 90, 91, 1000)
        for ticker in (*yahoo.listings, "AANOPE"):
            signal = a_signal(ticker, "BULLISH", fired_at=BELL, price=100, stop=98, targets=(104,))
            low = SignalRejected(at=BELL, signal=signal, regime=a_regime(), gate="score", reason="")
            await real_bus.append(low)
        await start(real_bus, worker(open_market("yahoo", clock)))
        yahoo.failures["/BBB"] = TOO_MANY
        await at(NIGHT)
        await arrival(real_bus, GradePending, 3)
        assert [each.subject for each in await stored(real_bus, SignalGraded)] == ["sig_AAA"]

        yahoo.failures.clear()
        yahoo.requests.clear()
        await at(NIGHT + timedelta(minutes=5))

        assert {each.grade.result for each in await arrival(real_bus, SignalGraded, 3)} == {"LOSS"}
        assert not any("NOPE" in path for path in yahoo.requests), "it waits for the next night"


def test_the_waits_grow_and_end_before_the_session():
    minutes, now = [], NIGHT
    while now := next_retry(now):
        minutes.append((now - NIGHT) // timedelta(minutes=1))

    assert minutes == [5, 10, 20, 40, 80, 140, 200, 260, 320, 380, 440]

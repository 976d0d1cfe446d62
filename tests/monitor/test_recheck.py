import asyncio
from datetime import timedelta

from msgspec.structs import replace

from services.approvals.worker import worker as approvals
from shared.config.rules import Rules
from shared.events.decisions import DecisionMade
from shared.events.lookups import PriceChecked
from tests.builders import NOW, a_signal, recommended
from tests.context.cards import TRADER, Tape, click, decided
from tests.support import arrival, eventually

CARD = recommended()


async def test_a_take_records_the_price_at_the_click(real_bus, start, start_monitor):
    market = Tape(SPY=103.5)
    await real_bus.append(CARD)
    await start_monitor(market)
    await start(real_bus, approvals(Rules()))

    await real_bus.append(click(CARD, "TAKE"))

    (made,) = await arrival(real_bus, DecisionMade)
    assert (made.recheck.status, made.recheck.moved_pct) == ("checked", 3.5)
    assert made.recheck.through_stop


async def test_a_source_that_fails_or_is_too_slow_gives_its_cause(real_bus, start_monitor):
    market = Tape(SPY=None)
    other = recommended(a_signal("AMD"))
    earlier = NOW - timedelta(seconds=0.6)
    await real_bus.append(CARD, other, click(CARD, "TAKE", earlier), click(other, "WATCHING"))

    await start_monitor(market)

    checks = await arrival(real_bus, PriceChecked, 2)
    assert {(each.quote.status, each.quote.note) for each in checks} == {
        ("unavailable", "no answer within 0.25 s"),
        ("unavailable", "there is no price for AMD"),
    }


async def test_a_click_that_needs_no_price_or_arrives_too_late_fetches_none(
    real_bus, start_monitor
):
    market = Tape(QQQ=500)
    passed, unmade, last = (recommended(a_signal(each)) for each in ("AMD", "MU", "QQQ"))
    await real_bus.append(CARD, passed, decided(passed, "PASS"), last)
    await real_bus.append(
        click(CARD, "PASS"),
        click(CARD, "TAKE", by=replace(TRADER, allowed=False)),
        click(CARD, "TAKE", NOW - timedelta(seconds=1)),
        click(passed, "TAKE"),
        click(unmade, "TAKE"),
        click(last, "TAKE"),
    )

    await start_monitor(market)

    assert [each.signal_id for each in await arrival(real_bus, PriceChecked)] == ["sig_QQQ"]
    assert market.asked == ["QQQ"]


async def test_another_click_does_not_restart_the_price_check(real_bus, start_monitor):
    answer = asyncio.Event()

    class Slow(Tape):
        async def quote(self, *arguments):
            quote = await super().quote(*arguments)
            await answer.wait()
            return quote

    market = Slow(SPY=101)
    await real_bus.append(CARD, click(CARD, "TAKE"))
    await start_monitor(market)
    await eventually(lambda: market.asked)

    await real_bus.append(click(CARD, "PASS"))
    answer.set()

    (check,) = await arrival(real_bus, PriceChecked)
    assert (check.quote.value, market.asked) == (101, ["SPY"])

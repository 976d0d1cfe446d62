"""The auditor's two recorders on Tradier, with two replicas and a restart."""

import asyncio
from datetime import date, timedelta

import pytest

from services.auditor.options import recorder
from services.auditor.record_volatility import record_day
from shared.bus import consume
from shared.events.lookups import VolatilityRecorded
from shared.events.outcomes import OptionQuoted, OptionTracked, QuotesDue
from tests.auditor.option_trades import EXPIRY, LONG_CALL, a_card
from tests.builders import NOW
from tests.options.binomial import tree_chain
from tests.support import QUICK, arrival, in_background, stored


@pytest.fixture
def acme(tradier, yahoo):
    yahoo.add("ACME")
    listing = tradier.add("ACME")
    for c in tree_chain(100, NOW, [date(2026, 4, 2), EXPIRY], (95, 100, 105), 0.3):
        tradier.add_option("ACME", c.expiry, c.right, c.strike, bid=c.bid, ask=c.ask)
    return listing


async def test_a_days_volatility_is_recorded_once(real_bus, acme, tradier, new_market):
    await real_bus.append(*a_card(LONG_CALL, at=NOW))

    await asyncio.gather(*(record_day(real_bus, new_market(), 4) for _ in range(2)))
    asked = len(tradier.requests)
    await record_day(real_bus, new_market(), 4)

    [record] = await stored(real_bus, VolatilityRecorded)
    assert (record.iv, record.source) == (pytest.approx(0.3, abs=0.005), "Tradier")
    assert len(tradier.requests) == asked


async def test_each_quote_is_recorded_once(
    real_bus, acme, tradier, new_market, make_settings, clock
):
    async def run_replicas(until):
        settings = make_settings(**tradier.env)
        one, two = (consume(real_bus, recorder.worker(new_market(), settings), QUICK) for _ in "12")
        async with in_background(one), in_background(two):
            await arrival(real_bus, until)

    await real_bus.append(*a_card(LONG_CALL, at=NOW))
    await run_replicas(OptionTracked)
    clock.now, acme.price = NOW + timedelta(minutes=5), 104.2
    await run_replicas(OptionQuoted)

    [quote] = await stored(real_bus, OptionQuoted)
    assert (quote.cause, quote.price, quote.legs[0].strike) == ("exit", 104.2, 100)
    assert [len(await stored(real_bus, each)) for each in (OptionTracked, QuotesDue)] == [1, 1]

import asyncio
import gc
from decimal import Decimal

import pytest

from services.context.regime.readings import poll_sources
from services.context.sources import open_sources
from shared.facts.histories import read_histories
from shared.market import open_market
from shared.portfolio.holdings import holding_of
from shared.views.regime import RegimeView


def poll_regime(sources, now):
    return poll_sources(sources, RegimeView(), now)


def poll_histories(sources, now):
    return read_histories(sources.market, [holding_of("F", Decimal(1), Decimal(9), 1)], now)


@pytest.mark.parametrize("poll", [poll_regime, poll_histories])
@pytest.mark.parametrize("turns", [1, 2, 3])
async def test_a_stop_as_a_poll_begins_leaves_no_call_unawaited(
    make_settings, upstream, clock, tmp_path, recwarn, turns, poll
):
    settings = make_settings(RAILWAY_API_URL=upstream.url, COMMITTEE_MARKET_DATA=tmp_path)
    async with open_sources(settings, open_market(settings.market_data, clock), clock) as sources:
        polling = asyncio.create_task(poll(sources, clock()))
        for _ in range(turns):
            await asyncio.sleep(0)
        polling.cancel()
        await asyncio.wait([polling])
    del polling
    gc.collect(1)

    assert [each.message for each in recwarn if "never awaited" in str(each.message)] == []

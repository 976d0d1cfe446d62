import asyncio
import gc

import pytest

from services.context.regime.readings import poll_sources
from services.context.sources import open_sources
from shared.market import open_market
from shared.views.regime import RegimeView


@pytest.mark.parametrize("turns", [1, 2])
async def test_a_stop_as_a_poll_begins_leaves_no_call_unawaited(
    make_settings, upstream, clock, tmp_path, recwarn, turns
):
    settings = make_settings(RAILWAY_API_URL=upstream.url, COMMITTEE_MARKET_DATA=tmp_path)
    async with open_sources(settings, open_market(settings.market_data, clock), clock) as sources:
        polling = asyncio.create_task(poll_sources(sources, RegimeView(), clock()))
        for _ in range(turns):
            await asyncio.sleep(0)
        polling.cancel()
        await asyncio.wait([polling])
    del polling
    gc.collect(1)

    assert [each.message for each in recwarn if "never awaited" in str(each.message)] == []

from datetime import timedelta

import pytest

from services.ingestor.parsing import Patterns
from services.ingestor.parsing.past_alerts import read_past
from services.replay.market import BarsNeeded, data_warnings, open_past_market, stale_price_warnings
from shared.market.expiries import Expiries
from shared.market.source import NoData
from tests.builders import NOW
from tests.fakes.yahoo import TOO_MANY, fake_yahoo
from tests.replay.past import made_up_past


async def test_yahoo_is_asked_once_for_many_days_and_gives_nothing_of_today(clock):
    with fake_yahoo(clock) as yahoo:
        yahoo.add("ACME", days=200, price=50, sector="Technology")
        market = open_past_market("yahoo", NOW)
        await market.daily_bars("ACME", "stock", NOW)
        asked = len(yahoo.requests)

        for back in range(30):
            then = NOW - timedelta(days=back)
            assert (await market.quote("ACME", "stock", then)).at < then
        for read in market.sector("ACME", NOW), market.chain("ACME", "stock", NOW, Expiries()):
            with pytest.raises(NoData, match="as of a past time"):
                await read

        assert len(yahoo.requests) == asked


async def test_a_rate_limit_is_waited_out_but_not_for_ever(clock, monkeypatch):
    monkeypatch.setattr("shared.market.yahoo.session.PAUSE", timedelta(milliseconds=20))
    with fake_yahoo(clock) as yahoo:
        yahoo.add("ACME")
        yahoo.failures["/chart/"] = TOO_MANY
        market = open_past_market("yahoo", NOW)
        yahoo.recovers_after = 2  # yfinance itself tries twice.
        assert await market.daily_bars("ACME", "stock", NOW)

        yahoo.failures["/chart/"] = TOO_MANY
        with pytest.raises(NoData, match="limiting our requests"):
            await market.daily_bars("OTHER", "stock", NOW)


async def test_a_file_deleted_during_a_run_stays_cached_and_a_missing_one_is_named(tmp_path):
    _, bars = made_up_past(days=1, a_day=1, tickers=1).save(tmp_path)
    market, needs = (
        open_past_market(bars, NOW),
        [BarsNeeded(t, "stock", NOW) for t in ("ZAA", "GONE")],
    )

    [gap] = await data_warnings(market, needs)
    (bars / "ZAA.csv").unlink()

    assert "there is no GONE.csv" in gap
    assert await data_warnings(market, needs) == [gap]


@pytest.mark.parametrize(("bars_a_day", "warns"), [(1, True), (78, False)])
async def test_alerts_in_a_session_are_warned_of_without_intraday_bars(tmp_path, bars_a_day, warns):
    past = made_up_past(days=2, a_day=3, tickers=1, bars_a_day=bars_a_day, warm_up=2)
    file, bars = past.save(tmp_path)
    alerts, _ = read_past(file.read_text(), NOW, None, Patterns({}))

    warnings = await stale_price_warnings(open_past_market(bars, NOW), alerts)

    assert ["alerts checked had only an old price of SPY, VIX and ZAA" in w for w in warnings] == (
        [True] if warns else []
    )

"""How facts handle Yahoo's gaps and oddities."""

from datetime import UTC, date, datetime, time, timedelta

import pytest
from msgspec.structs import replace

from shared.events.contexts import ContextBuilt
from shared.facts.technicals import technicals_fact
from shared.market.source import Bar
from shared.trading.catalysts import is_high_impact
from shared.trading.hours import trading_hours
from tests.builders import NOW, a_signal, admitted
from tests.context.desk import trading_days
from tests.fakes.yahoo import fake_yahoo
from tests.support import arrival, eventually, in_background, stored

LAST_CLOSE = datetime(2026, 3, 9, 20, tzinfo=UTC)


@pytest.fixture
def yahoo(desk):
    desk.variables["COMMITTEE_MARKET_DATA"] = "yahoo"
    with fake_yahoo(desk.clock) as yahoo:
        yahoo.add("SPY", days=90, kind="ETF")
        yahoo.add("^VIX", kind="INDEX", price=15)
        yield yahoo


def bars_on(days, asset="stock"):
    return [Bar(*trading_hours(asset, day), 100, 101, 99, 100) for day in days]


async def test_a_missing_session_is_named_on_the_card_and_in_the_regime(desk, yahoo):
    del yahoo.listings["SPY"].bars[date(2026, 3, 5)]

    context = await desk.context("SPY")

    assert context.technicals.note == "there is no bar for Mar 5"
    assert context.readings[-1].note == "for SPY, there is no bar for Mar 5"


@pytest.mark.parametrize(
    ("asset", "without", "extra", "note"),
    [
        ("stock", [], [], None),
        ("stock", [date(2025, 9, 3)], [], None),  # Too long ago to matter.
        ("index", [date(2026, 1, 2)], [date(2026, 1, 19)], None),  # It has other holidays.
        ("future", [date(2026, 3, 9)], [], "there is no bar for Mar 9"),
        ("forex", [date(2026, 3, 3)], [date(2026, 1, 19)], "there is no bar for Mar 3"),
        ("crypto", [], [], "26 trading days have no bar, the last on Mar 8"),
    ],
)
def test_only_a_day_on_which_the_market_traded_is_missing(asset, without, extra, note):
    days = sorted({*trading_days(200), *extra} - {*without})

    assert technicals_fact(bars_on(days, asset), "Yahoo", asset, NOW).note == note


def test_two_days_of_movement_do_not_count_as_one_days_volatility():
    bars = bars_on(trading_days(22))
    bars[-5:] = [bar._replace(close=104) for bar in bars[-5:]]

    whole = technicals_fact(bars, "Yahoo", "stock", NOW).value
    gapped = technicals_fact(bars[:-6] + bars[-5:], "Yahoo", "stock", NOW).value

    assert gapped.realised_vol_20 == pytest.approx(whole.realised_vol_20 / 2**0.5, abs=1e-4)


async def test_a_currencys_day_closes_with_its_last_hour_and_not_at_its_open(desk, yahoo):
    pair = yahoo.add("EURUSD=X", days=0, kind="CURRENCY", zone="Europe/London", closes=time(23, 59))
    opens = {5: 1.01, 6: 1.02, 9: 1.05, 10: 1.07}
    pair.bars = {date(2026, 3, day): (at, at + 0.03, 1, 0, 0) for day, at in opens.items()}
    last_hours = {(6, 21): 1.03, (9, 23): 1.06, (10, 0): 1.08}  # Thursday has none.
    pair.intraday["60m"] = {
        datetime(2026, 3, *at, tzinfo=UTC): (1, 2, 1, close, 0) for at, close in last_hours.items()
    }

    bars = await desk.source().daily_bars("EURUSD", "forex", NOW)

    assert [bar.close for bar in bars] == [1.02, 1.03, 1.06]


async def test_a_cfd_has_its_indexs_price_only_while_that_trades_and_no_options(desk, yahoo):
    index = yahoo.add("^GSPC", kind="INDEX", price=5800)
    by_day = await desk.context("US500", asset="index")
    desk.clock.now = datetime(2026, 3, 11, 7, tzinfo=UTC)
    index.traded_at = LAST_CLOSE + timedelta(days=1)

    cfd = await desk.context("US500", asset="index", id="at_night")
    cash = await desk.context("SPX", asset="index")

    assert (by_day.quote.status, by_day.technicals.value.close) == ("ok", 5800)
    assert by_day.chain.note == "US500 is a CFD on SPX, and has no listed options"
    assert (cfd.quote.status, cfd.market_closed) == ("stale", False)
    assert (cash.quote.status, cash.market_closed) == ("ok", True)


async def test_the_cleveland_feds_cpi_is_not_the_cpi(desk, yahoo):
    names = ["Cleveland Fed CPI*", "CPI MM, SA *", "Redbook YY *"]
    yahoo.releases = [(name, "US", NOW + timedelta(days=1)) for name in names]
    yahoo.releases.append(("CPI YY *", "DE", NOW + timedelta(days=1)))

    events = (await desk.context("SPY")).macro_events.value

    assert len(events) == 3
    assert [each.event for each in events if is_high_impact(each)] == ["CPI MM, SA"]


async def test_a_short_lived_signal_does_not_expire_waiting_for_the_prefetch(
    desk, yahoo, short_deadline
):
    yahoo.giving_cookies.clear()  # So the macro calendar is never read.
    lasting, brief = (admitted(a_signal("SPY", id=name), at=NOW) for name in ("lasting", "brief"))
    await desk.bus.append(lasting)
    await desk.bus.append(replace(brief, expires_at=NOW + timedelta(seconds=2)))

    async with in_background(desk.worker()):
        await eventually(lambda: stored(desk.bus, ContextBuilt))
        assert [each.subject for each in await stored(desk.bus, ContextBuilt)] == ["brief"]
        yahoo.giving_cookies.set()
        await arrival(desk.bus, ContextBuilt, 2)

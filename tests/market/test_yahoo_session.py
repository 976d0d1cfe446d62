"""Yahoo's cookie and crumb, its refusals, and what is kept so as to ask it less."""

import asyncio
from datetime import timedelta

import pytest
import yfinance

from shared.market.expiries import Expiries
from shared.market.source import NoData, NotListed, SourceFailed
from shared.market.yahoo.market import CALENDAR_TTL, RELEASES_MAX_AGE
from shared.market.yahoo.session import PAUSE
from tests.builders import NOW
from tests.fakes.yahoo import TOO_MANY
from tests.support import eventually

EXPIRY = NOW.date() + timedelta(days=38)


@pytest.fixture
def amd(yahoo):
    yahoo.add("AMD", sector="Technology")
    yahoo.add_option("AMD", EXPIRY, "call", 100)


async def test_one_cookie_serves_every_request_and_no_file_is_written(yahoo, market, tmp_path):
    yfinance.set_tz_cache_location(str(tmp_path / "cache"))  # Of its cookies too.
    for number in range(10):
        yahoo.add(f"T{number}", sector="Energy")

    await asyncio.gather(
        *(market.sector(ticker, NOW) for ticker in yahoo.listings),
        *(market.quote(ticker, "stock", NOW) for ticker in yahoo.listings),
    )

    assert yahoo.counts == {"cookie": 1, "crumb": 1, "quoteSummary": 10, "chart": 10}
    assert not (tmp_path / "cache").exists()


@pytest.mark.usefixtures("amd")
async def test_a_cookie_that_yahoo_has_voided_is_replaced_at_once(yahoo, market):
    await market.sector("AMD", NOW)
    yahoo.cookie = "second"

    assert (await market.chain("AMD", "stock", NOW, Expiries())).contracts


@pytest.mark.usefixtures("amd")
async def test_a_refused_crumb_is_named_and_pauses_all_but_prices(yahoo, market, clock):
    yahoo.refuses_crumbs = True
    for read in (market.chain("AMD", "stock", NOW, Expiries()), market.macro_events(NOW, 30)):
        with pytest.raises(SourceFailed, match="Yahoo refused our cookie and crumb"):
            await read
    asked = yahoo.counts.total()

    clock.now += PAUSE - timedelta(seconds=1)
    for read in (market.chain("AMD", "stock", clock(), Expiries()), market.sector("AMD", clock())):
        with pytest.raises(SourceFailed, match="refused our cookie and crumb"):
            await read
    assert yahoo.counts.total() == asked
    assert (await market.quote("AMD", "stock", clock())).price == 100

    yahoo.refuses_crumbs = False
    clock.now += PAUSE
    assert (await market.chain("AMD", "stock", clock(), Expiries())).contracts


@pytest.mark.usefixtures("amd")
async def test_prices_do_not_wait_for_a_cookie_that_never_comes(yahoo, market):
    yahoo.giving_cookies.clear()
    sector = asyncio.create_task(market.sector("AMD", NOW))
    await eventually(lambda: yahoo.counts["cookie"])

    async with asyncio.timeout(10):
        assert (await market.quote("AMD", "stock", NOW)).price == 100
        assert await market.daily_bars("AMD", "stock", NOW)
    assert yahoo.counts == {"cookie": 1, "chart": 2}
    yahoo.giving_cookies.set()
    assert await sector == "Technology"


@pytest.mark.usefixtures("amd")
async def test_a_price_refused_without_a_cookie_is_asked_for_with_one(yahoo, market):
    yahoo.failures["/chart/"], yahoo.recovers_after = TOO_MANY, 1

    assert (await market.quote("AMD", "stock", NOW)).price == 100
    assert yahoo.counts == {"cookie": 1, "crumb": 1, "chart": 2}


@pytest.mark.usefixtures("amd")
async def test_a_price_of_an_unknown_symbol_does_not_cost_the_crumb(yahoo, market):
    await market.sector("AMD", NOW)
    yahoo.counts.clear()

    with pytest.raises(NotListed):
        await market.quote("NOPE", "stock", NOW)

    assert yahoo.counts == {"chart": 1}


@pytest.mark.usefixtures("amd")
async def test_an_error_in_json_is_not_a_stock_without_options(yahoo, market):
    yahoo.failures["/options/"] = (503, {"finance": {"result": None, "error": {"code": "Down"}}})

    with pytest.raises(SourceFailed, match=r"no options on AMD \(HTTP 503\)"):
        await market.chain("AMD", "stock", NOW, Expiries())


async def test_an_unknown_symbol_is_not_asked_about_again_for_a_while(yahoo, market, clock):
    for _ in range(3):
        with pytest.raises(NotListed):
            await market.sector("NOPE", clock())
        clock.advance(minutes=20)

    assert yahoo.counts["quoteSummary"] == 2, "yfinance tries twice"


async def test_the_last_calendar_serves_while_the_next_is_read_or_refused(yahoo, market, clock):
    async def names():
        return [each.event for each in await market.macro_events(clock(), 30)]

    async def has_both():
        return await names() == ["CPI YY", "GDP Final"]

    yahoo.releases = [("CPI YY", "US", NOW + timedelta(days=9))]
    await names()
    yahoo.releases.append(("GDP Final", "US", NOW + timedelta(days=10)))
    yahoo.answering.clear()
    clock.now += CALENDAR_TTL
    assert await names() == ["CPI YY"]
    yahoo.answering.set()
    await eventually(has_both)

    yahoo.failures["/visualization"] = TOO_MANY
    clock.now += RELEASES_MAX_AGE - timedelta(seconds=1)
    assert await has_both()
    clock.advance(seconds=1)
    with pytest.raises(NoData, match="limiting our requests"):
        await names()


async def test_a_calendar_read_yesterday_still_covers_all_of_the_days(yahoo, market, clock):
    yahoo.releases = [("Over", "US", NOW), ("New", "US", NOW + timedelta(days=31))]
    await market.macro_events(NOW, 30)
    yahoo.answering.clear()
    clock.advance(days=1)

    assert [each.event for each in await market.macro_events(clock(), 30)] == ["New"]

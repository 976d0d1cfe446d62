import pytest

from services.context.sources import Sources
from shared.facts import FACTS
from shared.facts.read import read_fact
from shared.facts.technicals import TECHNICALS
from shared.market import open_market
from tests.builders import NOW, a_signal


async def test_a_listing_abroad_gets_none_of_its_us_namesakes_facts(desk):
    desk.save_bars("BA", [200] * 30)
    sources = Sources(desk.settings, open_market(desk.settings.market_data, desk.clock), None)
    signal = a_signal("BA", foreign_venue="LSE")

    facts = [await read_fact(each, sources.market, signal, NOW) for each in FACTS]
    events, *_ = await sources.catalysts(signal, NOW)

    assert (await read_fact(TECHNICALS, sources.market, a_signal("BA"), NOW)).value.close == 200
    assert {(fact.status, fact.note) for fact in (*facts, events)} == {
        ("unavailable", "BA is listed on LSE, and only US listings are looked up")
    }


@pytest.mark.parametrize(("price", "is_same"), [(200, True), (90, True), (4, False), (3e3, False)])
async def test_a_coin_far_from_its_alerts_price_gets_none_of_its_namesakes_facts(
    desk, price, is_same
):
    desk.save_bars("ACEUSD", [200] * 30)

    context = await desk.context("ACEUSD", asset="crypto", price=price)

    assert [bool(each.value) for each in (context.quote, context.technicals)] == [is_same] * 2
    assert context.sector.value == "Crypto"
    assert is_same or "may be another coin's" in context.technicals.note

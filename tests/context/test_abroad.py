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

from datetime import date

import pytest

from tests.builders import NOW
from tests.committee.builders import long, recommend
from tests.context.desk import Desk
from tests.fakes.yahoo_news import story


@pytest.fixture
def desk(real_bus, make_settings, tmp_path, tradier, yahoo):
    for symbol in ("AMD", "SPY", "XLK"):
        tradier.add(symbol, days=90)
        yahoo.add(symbol, days=90, sector="Technology", earnings=[date(2026, 6, 30)])
    tradier.add("VIX", kind="index", price=15)
    yahoo.add("^VIX", kind="INDEX", price=15)
    for source in (tradier, yahoo):
        source.add_option("AMD", date(2026, 4, 17), "put", 100)
    desk = Desk(real_bus, make_settings, tmp_path)
    desk.variables = dict(tradier.env)
    return desk


async def test_each_fact_names_the_source_that_gave_it(desk, tradier):
    tradier.used = 80  # Too many for background reads, but not for a card.

    context = await desk.context("AMD")

    assert {each.source for each in (context.quote, context.technicals, context.chain)} == {
        "Tradier"
    }
    assert {context.sector.source, context.ticker_events.source} == {"Yahoo"}
    assert context.quote.fallback is None


async def test_headlines_come_from_yahoo(market, yahoo, tradier):
    yahoo.add("AMD", news=[story("AMD wins an order", NOW, ["AMD"])])

    [found] = await market.headlines("AMD", "stock", NOW)

    assert (found.title, market.news_source, tradier.requests) == ("AMD wins an order", "Yahoo", [])


async def test_the_card_says_when_and_why_yahoo_answered(desk):
    desk.variables["TRADIER_TOKEN"] = "revoked"

    context = await desk.context("AMD")
    made = recommend(long(), quote=context.quote, chain=context.chain)

    assert made.unknowns == (
        "Quote and option quotes from Yahoo: Tradier refuses TRADIER_TOKEN (HTTP 401)",
    )
    assert made.completeness.known == made.completeness.total

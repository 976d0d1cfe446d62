import pytest

from shared.config.market_sources import NAMED_SOURCES, MarketSource
from shared.core.errors import UserError
from shared.market import open_market
from shared.market.source import Market, NoData, Quote
from tests.builders import NOW


class QuotesOnly(Market):
    name = "Acme"

    def __init__(self, setting, clock, *, backtest):
        self.price = 50 if backtest else 100

    async def quote(self, ticker, asset, as_of):
        return Quote(self.price, as_of)


async def test_a_new_source_takes_one_class_and_one_entry(monkeypatch, make_settings, clock):
    monkeypatch.setitem(NAMED_SOURCES, "acme", MarketSource(f"{__name__}:QuotesOnly"))
    setting = make_settings(COMMITTEE_MARKET_DATA="Acme").market_data

    market, past = open_market(setting, clock), open_market(setting, clock, backtest=True)

    assert (await market.quote("SPY", "stock", NOW)).price == 100
    assert (await past.quote("SPY", "stock", NOW)).price == 50
    with pytest.raises(NoData, match="Acme has no sectors"):
        await market.sector("AMD", NOW)
    with pytest.raises(UserError, match="yahoo, tradier, off, acme, or a folder"):
        make_settings(COMMITTEE_MARKET_DATA="acne")

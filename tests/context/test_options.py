import math
from datetime import timedelta

import pytest

from shared.events.contexts import Catalyst
from shared.market.off import NoMarket
from shared.market.source import OptionQuotes, Quote
from tests.builders import APRIL, NOW, a_contract

CALL = a_contract("call", 100, 3.0, 3.1)


class ChainMarket(NoMarket):
    def __init__(self, *contracts, **age):
        self.quotes = OptionQuotes(contracts, NOW - timedelta(**age))

    async def chain(self, ticker, asset, as_of, expiries):
        picked = expiries.pick(each.expiry for each in self.quotes.contracts)
        contracts = tuple(each for each in self.quotes.contracts if each.expiry in picked)
        return self.quotes._replace(contracts=contracts)

    async def quote(self, ticker, asset, as_of):
        return Quote(100.0, as_of)

    async def ticker_events(self, ticker, as_of):
        return [Catalyst(date=APRIL - timedelta(days=2), event="AMD earnings", type="earnings")]


async def test_a_huge_chain_is_cut_to_the_money_and_the_strikes_with_most_open_interest(desk):
    desk.market = ChainMarket(
        *(
            a_contract(
                right, n / 4, 3.0, 3.1, expiry=APRIL + timedelta(weeks=week), open_interest=oi
            )
            for week in range(-4, 5)
            for right in ("call", "put")
            for n in range(200, 600)
            for oi in [9000 if n % 20 == 0 else 10]
        )
    )

    chain = (await desk.context("AMD", direction="BEARISH", targets=(81.3,))).chain

    puts = {c.strike for c in chain.value.contracts if (c.right, c.expiry) == ("put", APRIL)}
    assert (chain.status, chain.at) == ("ok", NOW)
    assert puts >= {110, 105, 100.25, 100, 95, 90, 81.25}
    assert len(chain.value.contracts) == 4 * 36


async def test_an_index_keeps_the_root_that_trades_longer(desk):
    roots = ("SPXW", "SPX")
    desk.market = ChainMarket(*(a_contract("call", 100, 3.0, 3.1, root=root) for root in roots))

    chain = (await desk.context("SPX", asset="index")).chain

    assert [each.root for each in chain.value.contracts] == ["SPXW"]


@pytest.mark.parametrize(
    ("market", "signal", "status", "note"),
    [
        (ChainMarket(CALL, hours=19), {}, "stale", "19h old"),
        (ChainMarket(CALL, days=4), {}, "unavailable", "4d old"),
        (ChainMarket(a_contract("call", 100, None, None)), {}, "unavailable", "outside market"),
        (ChainMarket(CALL), {"foreign_venue": "LSE"}, "unavailable", "only US listings"),
        (ChainMarket(CALL), {"ticker": "VIX", "asset": "index"}, "unavailable", "its futures"),
        (NoMarket(), {}, "unavailable", "market data is off"),
    ],
)
async def test_a_chain_that_is_old_or_unusable_says_why(desk, market, signal, status, note):
    desk.market = market

    chain = (await desk.context(**signal)).chain

    assert (chain.status, chain.value is None) == (status, status == "unavailable")
    assert note in chain.note


async def test_a_coin_has_no_chain(desk):
    assert (await desk.context("BTCUSD", asset="crypto")).chain is None


async def test_earnings_past_the_30_listed_days_are_known_since_an_option_may_span_them(desk):
    desk.market = ChainMarket(CALL)
    desk.save_calendar("earnings.json", [{"ticker": "NVDA", "earnings_date": "2026-04-16"}])

    of_market, of_file = await desk.context("AMD"), await desk.context("NVDA")

    assert of_market.ticker_events.value == of_file.ticker_events.value == ()
    assert (of_market.next_earnings.date.day, of_file.next_earnings.date.day) == (15, 16)


async def test_realised_volatility_is_that_of_the_last_20_returns(desk):
    desk.save_bars("AMD", [50] + [100, 101] * 10 + [100])

    realised = (await desk.context("AMD")).technicals.value.realised_vol_20

    assert realised == pytest.approx(math.log(1.01) * math.sqrt(20 / 19 * 252), abs=1e-4)

import asyncio
from datetime import date, timedelta

import pytest

from shared.market.expiries import Expiries
from shared.market.source import NamedContract, NoData, Quote
from shared.trading.hours import session
from tests.builders import NOW
from tests.fakes.tradier import milliseconds
from tests.tradier.conftest import traced

MARCH, APRIL = date(2026, 3, 20), date(2026, 4, 17)
TODAY, YESTERDAY = session(date(2026, 3, 10)), session(date(2026, 3, 9))
LATE = NOW - timedelta(minutes=15)


@pytest.mark.parametrize(
    ("ticker", "asset", "symbol", "source"),
    [
        ("AMD", "stock", "AMD", "Tradier"),
        ("BRK.B", "stock", "BRK/B", "Tradier"),
        ("SPX", "index", "SPX", "Tradier"),
        ("US500", "index", "SPX", "Tradier"),
        ("NDX", "index", "NDX", "Tradier, derived"),
    ],
)
async def test_a_quote_is_the_last_trade(tradier, yahoo, market, ticker, asset, symbol, source):
    tradier.add(symbol, price=142.5, kind=asset, quote={"open": 141})

    found = await traced(market.quote(ticker, asset, NOW))

    assert found == (Quote(142.5, NOW, open=141), source, None)
    assert yahoo.requests == []


@pytest.mark.parametrize(
    ("ticker", "asset", "symbol"),
    [
        ("ES1!", "future", "ES=F"),
        ("EURUSD", "forex", "EURUSD=X"),
        ("BTCUSD", "crypto", "BTC-USD"),
        ("COMP", "index", "^IXIC"),  # Tradier's COMP is a company.
        ("VOD.L", "stock", "VOD.L"),
    ],
)
async def test_what_tradier_lacks_is_yahoos(tradier, yahoo, market, ticker, asset, symbol):
    yahoo.add(symbol, price=50)

    quote, *origin = await traced(market.quote(ticker, asset, NOW))

    assert (quote.price, origin, tradier.requests) == (50, ["Yahoo", None], [])


@pytest.mark.parametrize("quote", [None, {"last": None}, {"last": "NaN"}, {"trade_date": 0}])
async def test_an_unmatched_or_untraded_symbol_is_asked_of_yahoo(tradier, yahoo, market, quote):
    yahoo.add("AMD", price=50)
    if quote:
        tradier.add("AMD", quote=quote)

    found, source, _ = await traced(market.quote("AMD", "stock", NOW))

    assert (found.price, source) == (50, "Yahoo")


async def test_a_trade_outside_the_session_is_not_its_price(tradier, market, clock):
    listing = tradier.add("AMD")
    clock.advance(hours=7)
    listing.quote = {"last": 91, "close": 100.5, "trade_date": milliseconds(clock())}
    assert (await market.quote("AMD", "stock", clock()))[:2] == (100.5, TODAY.closes)

    clock.advance(hours=14)
    listing.quote = {"last": 92, "close": None, "trade_date": milliseconds(clock())}
    assert (await market.quote("AMD", "stock", clock()))[:2] == (100, TODAY.closes)


async def test_the_sandbox_never_passes_as_real_time(tradier, yahoo, market):
    tradier.is_sandbox = True
    tradier.add("AMD", quote={"trade_date": milliseconds(NOW)})
    tradier.add_option("AMD", APRIL, "call", 100, bid_date=milliseconds(NOW))
    yahoo.add("^VIX", kind="INDEX", price=15)

    quote, source, _ = await traced(market.quote("AMD", "stock", NOW))
    chain, chain_source, _ = await traced(market.chain("AMD", "stock", NOW, Expiries()))
    bars = await market.bars("AMD", "stock", "5m", NOW)
    vix, vix_source, _ = await traced(market.quote("VIX", "index", NOW))

    assert {quote.at, chain.at, bars[-1].closes_at} == {LATE}
    assert {source, chain_source} == {"Tradier, delayed"}
    assert (vix.price, vix_source) == (15, "Yahoo")


async def test_a_chain_has_standard_contracts_and_only_live_quotes(tradier, market):
    tradier.add("AMD", price=101)
    old = dict.fromkeys(("bid_date", "ask_date"), milliseconds(YESTERDAY.closes))
    tradier.add_option("AMD", MARCH, "put", 97.5, open_interest=None)
    tradier.add_option("AMD", APRIL, "call", 100, greeks={"mid_iv": 0.9})
    tradier.add_option("AMD", APRIL, "call", 105, bid="NaN")
    tradier.add_option("AMD", APRIL, "call", 110, **old)
    tradier.add_option("AMD", APRIL, "call", 115, root="AMD1")
    tradier.add_option("AMD", APRIL, "call", 120, contract_size=10)

    contracts, at, price = await market.chain("AMD", "stock", NOW, Expiries())

    assert (at, price) == (NOW, 101)
    assert [(c.right, c.expiry, c.strike, c.bid, c.open_interest, c.iv) for c in contracts] == [
        ("put", MARCH, 97.5, 3.0, None, None),
        ("call", APRIL, 100, 3.0, 1500, None),
        ("call", APRIL, 105, None, 1500, None),
        ("call", APRIL, 110, None, 1500, None),
    ]


async def test_an_index_has_both_its_roots(tradier, market):
    tradier.add("SPX", price=5800, kind="index")
    for expiry, root in ((NOW.date(), "SPXW"), (MARCH, "SPX"), (MARCH, "SPXW"), (APRIL, "SPX")):
        tradier.add_option("SPX", expiry, "call", 5800, root=root)

    chain = await market.chain("SPX", "index", NOW, Expiries(last=MARCH))

    assert [each.root for each in chain.contracts] == ["SPXW", "SPX", "SPXW"]
    assert tradier.routes().count("chains") == 2


async def test_an_expiry_that_tradier_does_not_list_is_not_asked_of_yahoo(tradier, yahoo, market):
    tradier.add("AMD")
    tradier.add_option("AMD", APRIL, "call", 100)

    with pytest.raises(NoData, match="no option expires today"):
        await market.chain("AMD", "stock", NOW, Expiries(last=NOW.date()))

    assert yahoo.requests == []


async def test_a_book_of_200_legs_takes_two_requests(tradier, market):
    tradier.add("AMD", price=101)
    tradier.add("BRK/B", price=480)
    wanted = [
        NamedContract(tradier.add_option(symbol, APRIL, "call", strike), ticker, "stock")
        for symbol, ticker in (("AMD", "AMD"), ("BRK/B", "BRK.B"))
        for strike in range(1, 101)
    ]
    tradier.listings["AMD"].options.pop()

    quotes = await market.contract_quotes(wanted, NOW)

    assert (len(quotes), tradier.routes()) == (199, ["quotes"] * 2)
    contract, at, price = quotes["BRKB260417C00050000"]
    assert (contract.strike, contract.ask, at, price) == (50, 3.1, NOW, 480)


async def test_an_unchanged_quote_is_current_only_within_its_session(tradier, market):
    tradier.add("AMD")
    wanted = []
    for strike, at in ((100, TODAY.opens), (105, YESTERDAY.closes)):
        times = dict.fromkeys(("bid_date", "ask_date"), milliseconds(at))
        symbol = tradier.add_option("AMD", APRIL, "call", strike, **times)
        wanted.append(NamedContract(symbol, "AMD", "stock"))

    quotes = await market.contract_quotes(wanted, NOW)

    assert [each[1:] for each in quotes.values()] == [(NOW, 100), (YESTERDAY.closes, None)]


async def test_reads_share_a_request_and_requests_share_a_connection(tradier, market, clock):
    listing = tradier.add("AMD")
    await asyncio.gather(*(market.quote("AMD", "stock", NOW) for _ in range(20)))
    listing.price = 101
    clock.advance(seconds=3)

    assert (await market.quote("AMD", "stock", clock())).price == 101
    first, second = tradier.requests
    assert first.port == second.port

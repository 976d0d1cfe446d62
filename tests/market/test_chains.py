from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest
from msgspec.structs import replace

from shared.market import open_market
from shared.market.expiries import Expiries
from shared.market.source import NamedContract, NoData
from tests import builders
from tests.builders import APRIL, NOW

FRIDAYS = [date(2026, 3, 13) + timedelta(weeks=week) for week in range(20)]
MONDAY_CLOSE = datetime(2026, 3, 9, 20, tzinfo=UTC)
HEADER = "Quoted At,Expiry,Type,Strike,Bid,Ask,Open Interest,IV\n"
ROW = "2026-03-10 10:50,2026-04-17,call,100,3.00,3.10,1500,0.25\n"
MONTH = Expiries(date(2026, 3, 31), date(2026, 5, 9), 2)
a_contract = partial(builders.a_contract, iv=None)
CALL = a_contract("call", 100, 3.0, 3.1)
AMD_CALL = replace(CALL, root="AMD")


@pytest.fixture
def yahoo(yahoo):
    yahoo.add("AMD")
    return yahoo


@pytest.fixture
def from_yahoo(market):
    return lambda ticker="AMD", asset="stock", as_of=NOW: market.chain(ticker, asset, as_of, MONTH)


@pytest.fixture
def from_file(tmp_path, clock):
    def read(text, as_of=NOW):
        (tmp_path / "amd.options.csv").write_text(text)
        return open_market(tmp_path, clock).chain("AMD", "stock", as_of, Expiries())

    return read


def test_the_soonest_expiries_are_picked_and_then_the_monthlies():
    assert Expiries(last=FRIDAYS[10], most=4).pick(FRIDAYS) == [*FRIDAYS[:2], APRIL, FRIDAYS[9]]
    assert Expiries(around=date(2026, 3, 25)).pick(FRIDAYS) == FRIDAYS[1:3]
    assert Expiries(NOW.date(), NOW.date(), with_fallback=True).pick(FRIDAYS) == FRIDAYS[:2]
    assert Expiries(date(2030, 1, 1), with_fallback=True).pick(FRIDAYS) == FRIDAYS[-1:]


async def test_yahoo_is_asked_once_an_expiry_and_gives_the_price_when_it_quoted(yahoo, market):
    for friday in FRIDAYS:
        yahoo.add_option("AMD", friday, "call", 100)
    minutes = {NOW - timedelta(minutes=n): (90 + n, 130, 80, 90 + n, 5) for n in range(1, 20)}
    yahoo.listings["AMD"].intraday["1m"] = dict(sorted(minutes.items()))
    await market.bars("AMD", "stock", "1m", NOW)

    quotes, again = [await market.chain("AMD", "stock", NOW, Expiries(most=2)) for _ in range(2)]

    assert quotes.contracts == tuple(replace(AMD_CALL, expiry=day) for day in FRIDAYS[:2])
    assert (quotes.at, quotes.price) == (NOW - timedelta(minutes=15), 106)
    assert (again, yahoo.counts["options"]) == (quotes, 2)


@pytest.mark.parametrize(("traded", "minutes_late"), [(12, 30), (3, 15)])
async def test_a_busy_chain_is_as_old_as_its_last_trade(yahoo, from_yahoo, traded, minutes_late):
    for n in range(traded):
        last_trade = int(NOW.timestamp()) - 1800 - 10 * n
        yahoo.add_option("AMD", APRIL, "call", 100 + n, lastTradeDate=last_trade)

    assert (await from_yahoo()).at == NOW - timedelta(minutes=minutes_late)


async def test_yahoo_quotes_named_contracts_of_many_tickers_in_one_request(yahoo, market):
    yahoo.add("KO")
    yahoo.add_option("AMD", APRIL, "call", 100)
    yahoo.add_option("KO", FRIDAYS[0], "put", 60, volume=7)
    symbols = ["AMD260417C00100000", "KO260313P00060000", "KO260313P00061000"]

    found = await market.contract_quotes([NamedContract(s, s[:-15], "stock") for s in symbols], NOW)

    assert (list(found), len(yahoo.requests)) == (symbols[:2], 1)
    assert found[symbols[0]] == (AMD_CALL, NOW - timedelta(minutes=15), None)
    assert found[symbols[1]].contract.volume == 7


async def test_a_file_of_symbols_gives_each_snapshot_with_its_own_price(tmp_path, clock):
    (tmp_path / "AMD.options.csv").write_text(
        "Timestamp,Symbol,Bid,Ask,Volume,Underlying Price\n"
        "2026-03-10 10:50,AMD260417C00100000,3.00,3.10,40,100.5\n"
        "2026-03-10 10:50,AMD260417C00090000,11.00,11.10,40,100.5\n"
        "2026-03-10 10:52,AMD   260417C00100000,3.50,3.60,45,101.5\n"
    )
    market, symbol = open_market(tmp_path, clock), "AMD260417C00100000"
    wanted = [
        NamedContract(symbol, "AMD", "stock"),
        NamedContract("KO260313P00060000", "KO", "stock"),
    ]

    for minutes_ago, bid, price in [(10, 3.0, 100.5), (8, 3.5, 101.5)]:
        at = NOW - timedelta(minutes=minutes_ago)
        (quote,) = (await market.contract_quotes(wanted, at + timedelta(seconds=59))).values()
        assert (quote.contract.bid, quote.at, quote.price) == (bid, at, price)


async def test_yahoo_gives_the_first_expiry_after_a_report_however_near(yahoo, market):
    for friday in FRIDAYS:
        yahoo.add_option("AMD", friday, "call", 100)

    quotes = await market.chain("AMD", "stock", NOW, Expiries.first_after(FRIDAYS[0]))

    assert [each.expiry for each in quotes.contracts] == [FRIDAYS[1]]
    with pytest.raises(NoData, match="no expiry is on or after"):
        await market.chain("AMD", "stock", NOW, Expiries.first_after(FRIDAYS[-1]))


async def test_yahoos_junk_is_unknown_and_its_odd_contracts_are_left_out(yahoo, from_yahoo):
    long_ago = int((NOW - timedelta(days=20)).timestamp())
    rows = [
        {"bid": 0, "ask": 0, "impliedVolatility": 0.0625},
        {"bid": None},
        {"bid": 3.2},
        {"lastTradeDate": long_ago},
        {"lastTradeDate": None},
        {"impliedVolatility": 0.00001, "openInterest": None},
        {"contractSize": "MINI"},
        {"root": "AMD1"},
    ]
    for strike, row in enumerate(rows, 100):
        yahoo.add_option("AMD", APRIL, "put", strike, **row)

    assert (await from_yahoo()).contracts == (
        *(a_contract("put", strike, None, None, root="AMD") for strike in range(100, 105)),
        a_contract("put", 105, 3.0, 3.1, root="AMD", open_interest=None),
    )


async def test_an_index_has_both_roots_and_the_time_of_its_last_trade(yahoo, from_yahoo):
    yahoo.add("^SPX", kind="INDEX", traded_at=MONDAY_CLOSE)
    yahoo.add_option("^SPX", APRIL, "call", 100, root="SPXW", ask=3.5)
    yahoo.add_option("^SPX", APRIL, "call", 100, root="SPX")

    both = replace(CALL, root="SPXW", ask=3.5), replace(CALL, root="SPX")
    assert await from_yahoo("SPX", "index") == (both, MONDAY_CLOSE, 100)


async def test_yahoo_says_why_it_has_no_chain(yahoo, from_yahoo):
    yahoo.add("SOON")
    yahoo.add_option("SOON", FRIDAYS[0], "call", 100)
    yahoo.failures["DOWN"] = (500, "<html>")

    for asked, cause in [
        ({"as_of": NOW - timedelta(hours=1)}, "as of a past time"),
        ({}, "lists no options on AMD"),
        ({"ticker": "SOON"}, "no expiry is 21 to 60 days out"),
        ({"ticker": "DOWN"}, "gave no options on DOWN"),
    ]:
        with pytest.raises(NoData, match=cause):
            await from_yahoo(**asked)


@pytest.mark.parametrize(
    "text",
    [
        HEADER + ROW + ROW,
        "AMD options\n\nDate;Time;Exp Date;C/P;Strike;Bid;Ask;OI;IV (%)\n"
        "10.03.2026;10:50;17.04.2026;C;100;3,00;3,10;1.500;25\n",
        "As Of\tExpiration\tRight\tStrike\tBid\tAsk\tOpen Int\tImplied Vol\n"
        "3/10/26 10:50 AM\t4/17/26\tCalls\t$100.00\t$3.00\t$3.10\t1,500\t25.0%\n",
        ",contractSymbol,strike,bid,ask,openInterest,impliedVolatility,contractSize,expiry,quoted_at\n"
        "0,AMD260417C00100000,100.0,3.0,3.1,1500.0,0.25,REGULAR,2026-04-17,2026-03-10T14:50Z\n"
        "1,AMD1260417C00100000,100.0,1.0,1.1,1500.0,0.25,REGULAR,2026-04-17,2026-03-10T14:50Z\n",
    ],
)
async def test_a_file_reads_the_same_however_it_was_saved(from_file, text):
    (contract,), at, _ = await from_file(text)

    assert (replace(contract, root=None), at) == (CALL, NOW - timedelta(minutes=10))


async def test_a_files_quotes_are_never_seen_before_their_time(from_file):
    text = HEADER + ROW + "2026-03-09,2026-04-17,put,95,1.00,1.05,1500,0.25\n"

    assert (await from_file(text)).contracts == (CALL,)
    earlier = await from_file(text, NOW - timedelta(minutes=11))
    assert earlier == ((a_contract("put", 95, 1.0, 1.05),), MONDAY_CLOSE, None)
    with pytest.raises(NoData, match="no quotes from before then"):
        await from_file(text, MONDAY_CLOSE - timedelta(seconds=1))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER.replace("Quoted At", "Note") + ROW, "has no heading for Quoted At"),
        (HEADER, "has no quotes"),
        (HEADER + ROW.replace("call", "both"), "line 2: the type 'both' is neither"),
        (HEADER + ROW.replace("3.10", "3.1O"), "line 2: the ask '3.1O' is not a number"),
        (HEADER + ROW.replace(",100,", ",,"), "line 2: the strike is not a price"),
        (HEADER + ROW.replace("1500", "1,500"), "line 2 has more cells"),
        (HEADER + ROW.replace("2026-04-17", "04/10/2026"), "line 2: .*04/10/2026"),
        (HEADER + ROW + ROW.replace("3.10", "3.20"), "lines 2 and 3 quote one contract two ways"),
    ],
)
async def test_a_bad_file_is_refused_with_its_name_and_the_cause(from_file, text, cause):
    with pytest.raises(NoData, match=f"^amd.options.csv {cause}"):
        await from_file(text)


async def test_a_bad_row_invalidates_only_its_own_snapshot(from_file):
    text = HEADER + "2026-03-09,2026-04-17,put,95,1.00,#REF!,1500,0.25\n" + ROW

    assert (await from_file(text)).contracts == (CALL,)
    with pytest.raises(NoData, match="line 2: the ask"):
        await from_file(text, MONDAY_CLOSE)


async def test_cboes_file_gives_a_call_and_a_put_for_each_row(from_file):
    text = (Path(__file__).parents[1] / "cases" / "chain-calls-beside-puts.csv").read_text()

    contracts, at, _ = await from_file(text, datetime(2027, 1, 2, tzinfo=UTC))

    assert at == datetime(2026, 12, 31, 20, 59, tzinfo=UTC)
    assert [(c.right, c.strike, c.bid, c.ask, c.open_interest) for c in contracts] == [
        ("call", 100, 5.25, 5.35, 1500),
        ("put", 100, 2.25, 2.35, 1200),
        ("call", 105, 2.85, 2.95, 900),
        ("put", 105, 4.85, 4.95, 700),
    ]


CALL_CELLS, PUT_CELLS = "3.00,3.10,1500,0.25", "1.00,1.05,1500,0.25"
QUOTE = "Bid,Ask,OI,IV"


@pytest.mark.parametrize(
    "text",
    [
        f"Mar 10 2026 @ 10:50 ET\nPUTS,,,,,,CALLS\n{QUOTE},Exp,Strike,{QUOTE}\n"
        f"{PUT_CELLS},17 APR 26,100,{CALL_CELLS}\n",
        f"As of 3/10/2026 7:50 AM PDT\nExp,Type,{QUOTE},Strike,Type,{QUOTE}\n"
        f"4/17/2026,Put,{PUT_CELLS},100,Call,{CALL_CELLS}\n",
        "Timestamp,Expiry,Strike,Call Bid,Put Bid,Call Ask,Put Ask,Call OI,Put OI,C_IV,P_IV\n"
        "2026-03-10 10:50,2026-04-17,100,3.00,1.00,3.10,1.05,1500,1500,0.25,0.25\n",
        f'"Date: March 10, 2026 at 3:50 PM GMT+1"\nExp,Calls,{QUOTE},Strike,Puts,{QUOTE}\n'
        + "".join(
            f"2026-04-17,{root}260417C00100000,{call},100,{root}260417P00100000,{PUT_CELLS}\n"
            for root, call in (("SPXW", "4,5,1,1"), ("SPX", CALL_CELLS), ("SPX1", "6,7,1,1"))
        ),
    ],
)
async def test_calls_beside_puts_are_told_apart_by_any_label(from_file, text):
    contracts, at, _ = await from_file(text)

    standard = {replace(each, root=None) for each in contracts if each.root != "SPXW"}
    assert standard == {CALL, a_contract("put", 100, 1.0, 1.05)}
    assert at == NOW - timedelta(minutes=10)


async def test_two_sides_with_no_label_are_not_guessed_at(from_file):
    with pytest.raises(NoData, match="has no heading for Type"):
        await from_file(f"Date,Exp,{QUOTE},Strike,{QUOTE}\n")

"""Shares and options differ by a factor of 100, so a row is valued correctly or not at all."""

from pathlib import Path

import pytest

from services.context.book.exposure import measure_exposure
from shared.portfolio.row_types import value_usd
from tests.context.test_positions import book, table

FULL = "| Ticker | Type | Strike | Exp | Qty | Avg Cost | Current | P/L |"
SHORT = "| Symbol | Qty | Mark |"


def test_a_book_of_options_and_shares_is_worth_what_the_broker_says():
    read = book((Path(__file__).parents[1] / "cases" / "options-and-shares.md").read_text())

    assert [(each.ticker, value_usd(each)) for each in read.positions] == [
        ("SPY", 1400),
        ("AAPL", 20_000),
        ("MSFT", 41_000),
        ("NVDA", 1000),
    ]
    assert read.warnings == ()


@pytest.mark.parametrize(
    "symbol",
    [
        "SPY280218C00602500",
        "SPY   280218C00602500",
        "O:SPY280218C00602500",
        ".SPY280218C602.5",
        "-SPY280218C602.5",
        "SPY 02/18/2028 602.5 C",
        "SPY 18FEB28 602.5 C",
        "SPY Feb 18 '28 $602.5 Call",
        "SPY $602.5 Call 2/18/2028",
        "spy 602.5c 2/18/28",
        "SPY (602.5C 2028-02-18)",
    ],
)
def test_a_contract_in_the_ticker_column_is_that_contract(symbol):
    (held,) = book(table(SHORT, f"| {symbol} | 2 | 5.00 |")).positions

    assert (held.ticker, held.type, held.strike) == ("SPY", "CALL", "602.5")
    assert (str(held.expires_on), value_usd(held)) == ("2028-02-18", 1000)


@pytest.mark.parametrize(
    ("header", "row", "kind", "usd"),
    [
        (FULL, "| KO | Short 60p | | 4/17 | 2 | 1 | 1.50 | |", "SHORT PUT", 300),
        (FULL, "| KO | 60/65C 4/17 | | | 2 | 1 | 1.50 | |", "CALL", 300),
        (FULL, "| KO | | 60P | | 2 | 1 | 1.50 | |", "PUT", 300),
        (FULL, "| KO | Long | | 4/17 | 2 | 1 | 1.50 | |", "OPTION (LONG)", 300),
        (FULL, "| KO | IC | | | 2 | 1 | 1.50 | |", "IC", 300),
        (FULL, "| KO | Stock option | | | 2 | 1 | 1.50 | |", "STOCK OPTION", 300),
        (FULL, "| KO | Call (stock sub) | | | 2 | 1 | 1.50 | |", "CALL (STOCK SUB)", 300),
        (FULL, "| KO | CC | 65 | 4/17 | -2 | 1 | 1.50 | |", "CC", 300),
        (FULL, "| KO | Call | 10 | 4/17 | 2 | 40 | 50 | +$2,000 |", "CALL", 10_000),
        (FULL, "| KO | | 0.00 | 0 | 100 | 50 | 60 | |", "SHARES", 6000),
        (FULL, "| KO | Class C shares | | | 100 | 50 | 60 | |", "CLASS C SHARES", 6000),
        (FULL, "| KO | Stock + CC | 65 | 3/6 | 100 | 50 | 60 | |", "STOCK + CC", 6000),
        (FULL, "| KO | Shares (65C sold) | | | 100 | 50 | 60 | |", "SHARES (65C SOLD)", 6000),
        (FULL, "| KO | CC | | | 100 sh | 50 | 60 | |", "SHARES (CC)", 6000),
        (FULL, "| KO | Cash | | | 100 | 50 | 60 | |", "CASH", 6000),
        (FULL, "| ESH27 | Long | | | 1 | 6000 | 6010 | |", "LONG", None),
        (SHORT, "| KO | 2 contracts | 1.50 |", "OPTION", 300),
        (SHORT, "| KO (puts) | 2 | 1.50 |", "PUTS", 300),
        (SHORT, "| MAR 300C 4/17 | 2 | 1.50 |", "CALL", 300),
        ("| Ticker | Symbol | Qty | Mark |", "| KO | KO260417P00060000 | 2 | 1.50 |", "PUT", 300),
        ("| Ticker | Instrument | Qty | Mark |", "| KO | Option | 2 | 1.50 |", "OPTION", 300),
        ("| Ticker | Security | Qty | Mark |", "| A | Option Care Inc | 2 | 9 |", "SHARES", 18),
        ("| Ticker | Type | Qty | Mark |", "| VOO | S&P tracker | 2 | 9 |", "S&P TRACKER", 18),
        ("| Symbol | Contracts | Mark |", "| KO | 2 | 1.50 |", "OPTION", 300),
        ("| Symbol | Type | Contracts | Mark |", "| KO | Stock | 100 | 60 |", "STOCK", 6000),
        ("| Symbol | Shares | Contracts | Mark |", "| KO | 100 | | 60 |", "SHARES", 6000),
        ("| Symbol | Shares | Contracts | Mark |", "| KO | 0 | 2 | 1.50 |", "OPTION", 300),
        ("| Symbol | Type | C/P | Qty | Mark |", "| KO | Long | P | 2 | 1.50 |", "LONG PUT", 300),
        ("| Symbol | Position | Qty | Mark |", "| KO | Apr 17 60 put | 2 | 1.50 |", "PUT", 300),
        ("| Symbol | Position | Qty | Mark |", "| KO | Long calls | 2 | 1.50 |", "CALL", 300),
        (
            "| Symbol | Description | Qty | Mark |",
            "| KO | Covered Call ETF | 9 | 6 |",
            "SHARES",
            54,
        ),
    ],
)
def test_a_row_is_valued_by_whichever_cell_says_what_it_is(header, row, kind, usd):
    read = book(table(header, row))

    assert [(each.type, value_usd(each), each.expired) for each in read.positions] == [
        (kind, usd, False)
    ]
    assert read.warnings == ()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("| KO | Stock | 60 | 4/17 | 2 | 1 | 1.50 | |", "both as shares and as an option"),
        ("| KO260417C00060000 | Stock | | | 200 | 1 | 1.50 | |", "both as shares and as an option"),
        ("| KO | Covered call | 65 | 4/17 | 100 | 50 | 60 | |", "may be shares or contracts"),
        ("| KO | Earnings call play | | | 100 | 50 | 60 | |", "may be shares or contracts"),
        ("| KO | Wheel | | | 200 | 50 | 60 | |", "may be shares or contracts"),
        ("| KO | Call | 60 | 4/17 | 200 shares | 1 | 1.50 | |", "may be shares or contracts"),
        ("| KO | Warrant | 11.5 | | 500 | 1 | 1.50 | |", "neither shares nor a standard option"),
        ("| KO1260417C00060000 | | | | 2 | 1 | 1.50 | |", "adjusted contract"),
        ("| KO | Put | 60 | 4/17 | 2 | 100 | 150 | |", "too high for its strike"),
        ("| KO | Call | 600 | 4/17 | 2 | 100 | 150 | +$100 |", "P/L fits prices for a whole"),
        ("| KO | | | | 2 | 1.00 | 1.50 | +$100 (50%) |", "P/L fits an option, not shares"),
    ],
)
def test_an_ambiguous_row_is_held_but_not_valued_and_gets_a_warning(row, cause):
    read = book(table(FULL, row))
    exposure = measure_exposure(read.positions, "KO", "Unknown")

    assert (len(exposure.same_ticker), exposure.unpriced_count, exposure.total_usd) == (1, 1, 0)
    (warning,) = read.warnings
    assert warning.startswith("Line 4: KO is not valued")
    assert cause in warning


def test_a_word_in_the_expiry_column_does_not_turn_shares_into_an_option():
    (held,) = book(table(FULL, "| KO | Long | | open | 100 | 50 | 60 | |")).positions

    assert value_usd(held) == 6000

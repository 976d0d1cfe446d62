from datetime import date, datetime

import pytest

from shared.events.options import Contract
from shared.options.contracts import (
    is_american,
    last_trades_at,
    occ_symbol,
    read_occ_symbol,
    settles_at,
    ticker_of,
)
from tests.options.binomial import NEW_YORK


@pytest.mark.parametrize(
    ("ticker", "expiry", "strike", "symbol"),
    [
        ("AAPL", "2028-01-21", 250, "AAPL280121C00250000"),
        ("F", "2026-04-17", 8.03, "F260417C00008030"),
        ("BRK.B", "2026-04-17", 502.5, "BRKB260417C00502500"),
        ("SPX", "2026-04-17", 6000, "SPX260417C06000000"),
        ("SPX", "2026-04-16", 6000, "SPXW260416C06000000"),
        ("SPX", "2026-06-18", 6000, "SPX260618C06000000"),  # The third Friday is a holiday.
        ("NDX", "2026-04-10", 21000, "NDXP260410C21000000"),
        ("VIX", "2026-04-15", 20, "VIX260415C00020000"),
        ("VIX", "2026-04-08", 20, "VIXW260408C00020000"),
        ("VIX", "2026-05-19", 20, "VIX260519C00020000"),  # 30 days before that Thursday.
    ],
)
def test_a_symbol_is_written_and_read_back(ticker, expiry, strike, symbol):
    contract = Contract(right="call", expiry=date.fromisoformat(expiry), strike=strike)

    read = read_occ_symbol(occ_symbol(contract, ticker))

    assert occ_symbol(contract, ticker) == symbol
    assert (ticker_of(read.root), read.expiry, read.strike) == (ticker, contract.expiry, strike)


def test_a_padded_symbol_is_read_and_an_impossible_one_is_not():
    assert read_occ_symbol(" spy   260417p00600000").right == "put"
    for text in ("SPY", "SPY260230P00600000", "SPY260417P00000000", "SPY260417X00600000"):
        assert read_occ_symbol(text) is None


@pytest.mark.parametrize(
    ("symbol", "american", "last_trades", "settles"),
    [
        ("SPY260417C00600000", True, "2026-04-17 16:00", "2026-04-17 16:00"),
        ("SPY261127C00600000", True, "2026-11-27 13:00", "2026-11-27 13:00"),
        ("SPY150117C00200000", True, "2015-01-16 16:00", "2015-01-16 16:00"),  # Dated a Saturday.
        ("SPXW260417C06000000", False, "2026-04-17 16:00", "2026-04-17 16:00"),
        ("SPX260417C06000000", False, "2026-04-16 16:00", "2026-04-17 09:30"),
        ("XSP260417C00600000", False, "2026-04-17 16:00", "2026-04-17 16:00"),
        ("OEX260417C03000000", True, "2026-04-17 16:00", "2026-04-17 16:00"),
        ("VIXW260408C00020000", False, "2026-04-07 16:00", "2026-04-08 09:30"),
    ],
)
def test_the_root_decides_exercise_and_settlement(symbol, american, last_trades, settles):
    contract = read_occ_symbol(symbol)
    ticker = ticker_of(contract.root)

    assert is_american(contract, ticker) == american
    assert [last_trades_at(contract, ticker), settles_at(contract, ticker)] == [
        datetime.fromisoformat(each).replace(tzinfo=NEW_YORK) for each in (last_trades, settles)
    ]

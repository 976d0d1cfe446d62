from datetime import date, time, timedelta
from pathlib import Path

import pytest

from tests.options.binomial import chain_csv, tree, tree_chain
from tests.options.test_pricing import APRIL, TODAY, new_york
from tests.processes import committee, committee_json

AT, MARCH = new_york(TODAY, 11), date(2026, 3, 6)
THEN = ("--at", "2026-03-02 11:05")


@pytest.fixture(autouse=True)
def folder(monkeypatch):
    """Options of XYZ at 100, which are later quoted again at 104. No Redis server is running."""
    Path("market").mkdir()
    monkeypatch.setenv("COMMITTEE_MARKET_DATA", "market")
    snapshots = [
        (at, tree_chain(price, at, [MARCH, APRIL], range(70, 131, 2), 0.3))
        for at, price in [(AT, 100), (AT + timedelta(hours=1), 104)]
    ]
    Path("market/XYZ.options.csv").write_text(chain_csv("XYZ", *snapshots))
    Path("market/XYZ.csv").write_text("Date,Open,High,Low,Close\n2026-02-27,97,99,96,98\n")


def test_the_json_has_every_contract_with_the_volatility_and_greeks_of_its_quote():
    rows = {row["symbol"]: row for row in committee_json("chain", "xyz", *THEN)}

    put, worthless = rows["XYZ260417P00104000"], rows["XYZ260306C00130000"]
    _, delta = tree("put", 104, APRIL, 100, AT, 0.3)
    assert len(rows) == 124
    assert [put["iv"], put["delta"]] == pytest.approx([0.3, delta], abs=0.003)
    assert put["bid"] < put["ask"]
    assert put["theta"] < 0 < put["gamma"] < put["vega"]
    assert put["underlying_price"] == pytest.approx(100, abs=0.015)  # Not Friday's close.
    assert {worthless[key] for key in ("bid", "iv", "delta", "gamma", "theta", "vega")} == {None}


def test_the_table_shows_the_strikes_near_the_price_and_can_be_narrowed():
    Path("market/XYZ.dividends.csv").write_text("Ex Date,Amount\n2026-03-20,0.25\n")
    whole = committee("chain", "XYZ", *THEN).stdout
    narrow = committee("chain", "XYZ", "--at", TODAY, "--days", 7, "--strikes", 1, "--right", "put")

    assert whole.count(" XYZ26") == 40
    assert "Next dividend: about $0.25, going ex around Mar 20." in whole
    assert "Settles Fri Apr 17, 2026, 16:00 ET, in 46d. American" in whole
    [row] = [line.split() for line in narrow.stdout.splitlines() if " XYZ26" in line]
    assert (row[0], row[-1]) == ("104P", "XYZ260306P00104000")
    assert float(row[3].removesuffix("%")) == pytest.approx(30, abs=0.3)
    assert "the quotes are 4h old" in narrow.stderr


def test_an_index_needs_no_bars_and_takes_the_rate_from_the_rules():
    market = {"american": False, "rate": 0.06}
    contracts = [
        *tree_chain(6000, AT, [APRIL], [6000], 0.15, root="SPX", settles=time(9, 30), **market),
        *tree_chain(6000, AT, [APRIL], [5950, 6000, 6050], 0.15, root="SPXW", **market),
    ]
    Path("market/SPX.options.csv").write_text(chain_csv("SPX", (AT, contracts)))
    Path("rules.toml").write_text("[options]\nrate_pct = 6")

    rows = committee_json("chain", "SPXW", *THEN, "--expiry", APRIL, COMMITTEE_RULES="rules.toml")

    assert [row["symbol"][:4] for row in rows] == ["SPX2"] * 2 + ["SPXW"] * 6
    assert [row["iv"] for row in rows] == pytest.approx([0.15] * 8, abs=0.001)
    assert rows[0]["underlying_price"] == pytest.approx(6000, abs=0.1)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["ABC"], "no option chain for ABC"),
        (["XYZ", "--at", "2026-03-01"], "no quotes from before then"),
        (["XYZ", "--at", "soon"], "--at: 'soon' is not a date"),
        (["XYZ", *THEN, "--expiry", "2026-03-13"], "no option chain for XYZ"),
        (["XYZ", *THEN, "--expiry", "2026-02-13"], "--expiry: 2026-02-13 has passed"),
        (["XYZ260417P00104000"], "give its ticker, XYZ"),
        (["BTCUSD"], "not a US stock, fund or index"),
        (["../XYZ"], "is not a ticker"),
    ],
)
def test_a_chain_that_cannot_be_shown_says_why(words, cause):
    done = committee("chain", *words, "--json")

    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr

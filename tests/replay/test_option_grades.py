import json

import pytest

from shared.options.contracts import read_occ_symbol
from tests.auditor.bars import BELL, QUIET, daily
from tests.auditor.option_trades import EXPIRY, a_folder, hours, midday
from tests.options.binomial import tree_chain, tree_price
from tests.processes import committee_json, log_lines


def test_a_backtest_grades_the_option_from_the_chain_file_as_it_was_then(tmp_path):
    bars = daily(QUIET, QUIET, (100, 104.5, 99.5, 104.1), (104,) * 4)
    snapshots = [
        (at, tree_chain(price, at, [EXPIRY], range(90, 112), iv, spread=0.04))
        for at, price, iv in (
            (BELL, 100, 0.3),
            (hours(2).closes, 104.1, 0.25),
            (hours(3).closes, 104, 0.6),
        )
    ]
    alert = {"ticker": "ACME", "side": "buy", "score": 80, "price": 100, "stop": 98, "target": 104}
    (file := tmp_path / "alerts.jsonl").write_text(json.dumps(alert | {"timenow": str(BELL)}))
    folder = a_folder(tmp_path, bars, *snapshots)

    run = committee_json("backtest", file, "--out", "out", COMMITTEE_MARKET_DATA=str(folder))

    [card], [outcome] = (log_lines(tmp_path / "out", log) for log in ("committee", "outcome"))
    option = outcome["option"]
    long, *short = (tree_price(read_occ_symbol(s), 104, midday(2), 0.25) for s in option["legs"])
    assert option["entry"] == card["options"]["structure"]["debit"]
    assert option["exit"] == pytest.approx(long - sum(short) - 0.02 * len(option["legs"]), abs=0.02)
    assert run["scorecard"]["options"]["by_basis"]["quoted"]["total_usd"] == option["profit_usd"]

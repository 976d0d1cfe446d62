"""Keeping the journal from the command line, with no worker running."""

import pytest

from shared.bus import Bus
from tests.builders import received
from tests.processes import committee, committee_json

LOW, HIGH = "MSFT680121C00450000", "MSFT680121C00470000"


@pytest.fixture(autouse=True)
def _server(redis_url, namespace, monkeypatch):
    monkeypatch.setenv("REDIS_URL", redis_url)
    monkeypatch.setenv("COMMITTEE_NAMESPACE", namespace)


def run(line):
    done = committee(*line.split())
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_trade_is_entered_scaled_out_of_and_corrected():
    assert "You paid $800.00" in run("buy msft 1/21/68 450c 2 --price 4 --at 2026-03-02")
    run(f"sell {LOW} 1 --price 6")
    [typo] = committee_json("sell", LOW, "2", "--price", "30")["added"]

    said = run(f"journal correct {typo['id']} --quantity 1 --price 3")

    [trade] = committee_json("trades")
    keys = ("ticker", "open", "legs", "profit_usd", "signal_id")
    assert [trade[key] for key in keys] == ["MSFT", False, [], 100, None]
    assert f"Trade {trade['id']} (MSFT) is closed. Realised +$100.00" in said


def test_a_spread_is_one_trade_and_survives_the_archive():
    run(f"journal spread --sell {LOW} --buy {HIGH} --quantity 2 --credit 7.85 --fees 2.60")
    run("archive --days 0")

    [trade] = committee_json("trades")

    assert {leg["symbol"]: leg["quantity"] for leg in trade["legs"]} == {LOW: -2, HIGH: 2}
    assert "at 7.85 credit" in run("trades")


async def test_fill_reads_a_thousand_and_says_what_it_replaces(redis_url, namespace):
    async with Bus(redis_url, namespace) as bus:
        await bus.append(received())
    run("fill sig_SPY --entry 5 --quantity 1,000 --shares")

    said = run("fill sig_SPY --entry 5 --exit 5.10 --quantity 1,000 --shares")

    assert "Replaces" in said
    assert [trade["profit_usd"] for trade in committee_json("trades")] == [100]

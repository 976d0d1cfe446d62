from pathlib import Path

from tests.context.desk import session_state
from tests.processes import committee, committee_json

PUT = "SPY490115P00602000"


def test_the_book_needs_no_worker_and_no_market(monkeypatch, redis_url, namespace):
    monkeypatch.setenv("REDIS_URL", redis_url)
    monkeypatch.setenv("COMMITTEE_NAMESPACE", namespace)
    monkeypatch.setenv("COMMITTEE_POSITIONS_FILE", "positions.md")
    rows = (
        "| SPY | PUT | 602 | 2049-01-15 | -4 | 4.10 | 4.60 | |\n",
        "| KO | SHARES | | | 10 | | | |\n",
    )
    unknown = committee_json("book")
    assert (unknown["is_complete"], unknown["max_loss_usd"], unknown["theta"]) == (
        False,
        None,
        None,
    )
    Path("positions.md").write_text(session_state(*rows))
    committee("sell", PUT, "5", "--price", "4.10", "--fees", "3.25")

    book, text = committee_json("book"), committee("book").stdout

    held = [(each["symbol"], each["quantity"], each["mark_status"]) for each in book["holdings"]]
    assert held == [("KO", 10, None), (PUT, -5, "file")]
    assert (book["cash_usd"], book["profit_usd"], book["theta"]) == (2046.75, -250, None)
    assert (book["at_stake_usd"], book["unknown_risk"]) == (301_000, ["KO"])
    assert "the file says -4 and the journal -5" in text
    assert "$301,000 at stake, a loss of $298,950 after premium received; unknown for KO" in text

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from services.cli.command_list import COMMANDS
from services.cli.main import app
from shared.bus import Bus
from shared.bus.consumer import Consumer
from shared.events.bus_events import EntryDeadLettered
from tests.builders import NOW, admitted, observed, received, recommended
from tests.processes import committee, committee_json
from tests.support import stored

BOOK = """
## Active Positions

| Ticker | Type | Strike | Exp | Qty | Avg Cost | Current | P/L |
|---|---|---|---|---|---|---|---|
| SPY | PUT SPREAD | 580/570 | 2099-03-20 | 2 | 3.45 | 4.20 | +$150 |
| (cut off) |
| VTI | SHARES | | | 2.375 | 301.44 | 305.00 | [red]+$8 |
"""


@pytest.fixture
async def shared_bus(redis_url, namespace, monkeypatch):
    """A bus that the commands use too."""
    monkeypatch.setenv("REDIS_URL", redis_url)
    monkeypatch.setenv("COMMITTEE_NAMESPACE", namespace)
    async with Bus(redis_url, namespace) as bus:
        yield bus


def test_check_alert_shows_the_reading_and_stores_nothing(tmp_path):
    Path("a.txt").write_text('{"symbol": "NASDAQ:NVDA", "side": "sell", "tf": "60"}', "utf-16")

    read = committee_json("check-alert", "a.txt")

    expected = {"ticker": "NVDA", "direction": "BEARISH", "alert_type": "custom"}
    assert read.items() >= (expected | {"score": None, "price": None, "timeframe": "1h"}).items()
    shown = committee("check-alert", "a.txt").stdout
    assert ("BEARISH" in shown, " ET\n" in shown, "False" in shown) == (True, True, False)
    assert not (tmp_path / "data").exists()


def test_check_alert_reads_a_sentence_and_names_the_place_of_a_bad_pattern():
    rules = Path("rules.toml")
    rules.write_text('[strategies.ob]\nmessage = "OB on {ticker}"\nsides = "long"\nhold = "3d"')
    check = {"stdin": "OB on F", "COMMITTEE_RULES": "rules.toml"}

    read = committee_json("check-alert", "-", **check)
    rules.write_text(rules.read_text().replace("ticker", "tikcer"))

    assert (read["direction"], read["declared"], read["hold"]) == ("BULLISH", "ob", "3d")
    cause = "[strategies.ob] message: unknown placeholder {tikcer} (did you mean {ticker}?)"
    assert cause in committee("check-alert", "-", **check).stderr


def test_check_alert_says_what_an_exit_attaches_to():
    done = committee("check-alert", "-", stdin='{"ticker": "F", "action": "close long"}')

    assert done.returncode == 1  # For scripts, it is still no trade idea.
    assert "attaches to your open BULLISH trades in F" in done.stderr


def test_check_alert_gives_a_breaker_the_same_keys():
    read = committee_json("check-alert", "-", stdin='{"trigger": "vix_spike"}')

    assert (read["alert_type"], read["ticker"], read["score"]) == ("circuit_breaker", None, None)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["check-alert", "-", "--json"], "empty"),
        (["send", "missing.json"], "missing.json does not exist"),
        (["positions", "."], "not a file"),
        (["trail", "nobody\x1b[2J"], "no signal has the id nobody\ufffd"),
        (["decide", "nobody", "take"], "no signal has the id nobody"),
        (["decide", "@regime", "take"], "no signal has the id @regime"),
        (["decide", "a", "take", "--reason", "x" * 501], "500 characters"),
        (["approved", "nobody", "--json"], "no signal has the id nobody"),
        (["review", "SPY", "sideways"], "long or short"),
        (["alive", "gatekeeper"], "no gatekeeper is working"),
        (["project", "--out", "/dev/null/logs"], "cannot be written"),
    ],
)
def test_a_failure_is_its_cause_on_stderr_and_status_1(shared_bus, words, cause):
    done = committee(*words)

    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


@pytest.mark.parametrize("words", [["run", "nobody"], ["regime", "--auto", "--defcon", "RED"]])
def test_wrong_usage_is_status_2(words):
    assert committee(*words).returncode == 2


@pytest.mark.parametrize("name", [*COMMANDS, "session list"])
def test_every_command_has_help_in_which_no_flag_seems_to_take_a_value(name):
    shown = CliRunner().invoke(app, [*name.split(), "--help"])

    assert shown.exit_code == 0
    assert "<bool>" not in shown.output


def test_with_redis_down_a_command_says_so(tmp_path):
    done = committee("dead", REDIS_URL=f"unix://:hunter2@{tmp_path}/none.sock")

    assert (done.returncode, "Redis is unreachable" in done.stderr) == (1, True)
    assert "hunter2" not in done.stderr


def test_send_names_each_refused_line_and_stores_the_rest(shared_bus):
    good = '{"id": "a", "ticker": "SPY", "direction": "LONG"}'

    done = committee("send", "-", "--json", stdin=f'{good}\n\n{{"ticker": "QQQ"}}\n{good}\n')

    first, refused, again = map(json.loads, done.stdout.splitlines())
    assert first == {"line": 1, "signal_id": "a", "duplicate": False, "error": None}
    assert again == first | {"line": 4, "duplicate": True}
    assert (done.returncode, "line 3 is refused" in done.stderr) == (1, True)
    assert committee_json("trail", refused["signal_id"])["state"] == "refused"


def test_positions_shows_the_book_and_what_it_could_not_read():
    Path("book.md").write_text(BOOK)

    book, shown = committee_json("positions", "book.md"), committee("positions", "book.md")

    assert [(p["strike"], p["quantity"], p["sector"]) for p in book["positions"]] == [
        ("580/570", 2, "S&P 500 ETF"),
        (None, 2.375, "US Market ETF"),
    ]
    assert "cut off" in " ".join(book["warnings"])
    assert "cut off" in shown.stderr
    assert "2 positions" in shown.stdout


def test_a_missing_positions_file_is_no_flat_book():
    done = committee("positions", "--json")

    book = json.loads(done.stdout)
    assert (done.returncode, book["positions"], book["status"]) == (1, [], "unavailable")
    assert "does not exist" in book["warnings"][0]


def test_the_regime_is_pinned_a_part_at_a_time_and_unpinned_whole():
    def regime(*words):
        shown = committee_json("regime", *words)
        return shown["bias"], shown["defcon"], bool(shown["pinned_until"])

    assert regime("--defcon", "red") == ("NEUTRAL", "RED", True)
    assert regime("--bias", "URSA_MAJOR") == ("URSA_MAJOR", "RED", True)
    assert "Pinned until" in committee("regime").stdout
    assert regime("--auto") == ("NEUTRAL", "GREEN", False)


async def test_showing_the_regime_under_other_settings_changes_nothing(shared_bus, tmp_path):
    red = observed("URSA_MAJOR", "RED")
    await shared_bus.append(red)
    (tmp_path / "book.md").write_text("DEFCON: YELLOW")

    assert committee_json("regime", COMMITTEE_POSITIONS_FILE="book.md")["defcon"] == "YELLOW"
    await Consumer(shared_bus, "context", [], 10).beat()
    assert committee_json("regime", COMMITTEE_POSITIONS_FILE="book.md")["defcon"] == "RED"

    assert await stored(shared_bus) == [red]


async def test_a_card_can_be_decided_with_no_worker_running(shared_bus):
    await shared_bus.append(recommended(at=shared_bus.clock()))

    answer = committee_json("decide", "sig_SPY", "TAKE")

    assert (answer["accepted"], answer["recheck"]["status"]) == (True, "unchecked")
    assert "no monitor worker is running to ask for a quote" in answer["reply"]
    assert committee_json("approved", "sig_SPY")["htf_bias"] == "BIAS_DOWN"


async def test_trail_dead_and_project_read_what_is_stored(shared_bus):
    letter = EntryDeadLettered(
        at=NOW,
        about="sig_SPY",
        worker="discord-publisher",
        source="recommendations",
        entry_id="1-0",
        entry_type="recommendation.made.v1",
        error="no good",
    )
    assert committee("dead").stdout == "No dead letters\n"
    await shared_bus.append(received(), admitted(), recommended(), letter)

    trail = committee_json("trail", "sig_SPY")

    assert trail["state"] == "dead-lettered"
    assert [set(event) for event in trail["events"]] == [{"type", "at", "data"}] * 4
    assert "TAKE, MEDIUM conviction, by rules" in committee("trail", "sig_SPY").stdout
    assert [each["error"] for each in committee_json("dead")] == ["no good"]
    assert "recommendations 1-0" in committee("dead").stdout
    assert {
        log: n for log, n in committee_json("project", "--out", "out")["lines"].items() if n
    } == {
        "gatekeeper_log.jsonl": 1,
        "committee_log.jsonl": 1,
    }

import asyncio
import json
import re
import signal
from datetime import UTC, datetime, timedelta

import pytest

from services.projector.decide import LOGS
from services.replay.backtest import FILES
from services.replay.loop import MARGIN, end_of_run
from services.replay.record import read_folder
from shared.config.rules import Rules
from shared.core.errors import UserError
from shared.events.base import to_json
from shared.views.scoring import score
from tests.builders import NOW
from tests.processes import Running, committee, committee_json, log_lines
from tests.replay.past import made_up_past
from tests.support import eventually


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


async def test_the_same_backtest_twice_gives_the_same_bytes_wherever_it_is_run(tmp_path):
    past = made_up_past(days=3, a_day=8, tickers=4)
    for alert in past.alerts[::2]:  # As at the close of a bar, when many fire at once.
        alert["timenow"] = alert["timenow"][:13] + ":59:00Z"

    def run(name, zone):
        file, bars = past.save(tmp_path / name)
        env = {"COMMITTEE_MARKET_DATA": str(bars), "TZ": zone, "PYTHONHASHSEED": str(len(name))}
        return committee_json("backtest", file, "--out", tmp_path / name / "out", **env)

    told, _ = await asyncio.gather(
        asyncio.to_thread(run, "one", "UTC"), asyncio.to_thread(run, "another", "Asia/Tokyo")
    )
    runs = [contents(tmp_path / name / "out") for name in ("one", "another")]

    assert runs[0] == runs[1]
    assert set(runs[0]) == {*LOGS, "record.jsonl", "report.html", "scorecard.json", "scorecard.txt"}
    assert json.loads(runs[0]["scorecard.json"]) == told["scorecard"]
    out = tmp_path / "one" / "out"
    assert len(log_lines(out, "gatekeeper")) == len(log_lines(out, "outcome")) == 24
    assert len(log_lines(out, "committee")) == told["cards"] > 0
    record = read_folder(out)
    assert (len(record.verdicts), len(record.grades), record.rules) == (24, 24, Rules())
    assert to_json(score(record.ideas())) == told["scorecard"]
    assert all(card["outcome"] for card in log_lines(out, "committee"))
    for trade in log_lines(out, "outcome"):
        assert trade["filled_at"] < trade["exited_at"] <= trade["known_at"]


def test_bad_rows_and_missing_bars_are_named_and_the_live_desk_is_left_alone(tmp_path):
    (file := tmp_path / "log.csv").write_text(
        "Alert ID,Ticker,Name,Description,Time\n"
        '1,"BATS:IWM, 15m",Cross,IWM Crossing 200,2024-03-05T15:15:00Z\n'
        '2,"BATS:SPY, 15m",Long,side=buy price=510 score=80,2024-03-05T15:00:00Z\n',
        encoding="utf-16",
    )
    live = {"REDIS_URL": f"unix://{tmp_path}/none.sock", "COMMITTEE_LLM": "openai:small"}

    done = committee("backtest", file, "--out", "out", COMMITTEE_MARKET_DATA=str(tmp_path), **live)

    assert done.returncode == 0
    assert "line 2 is left out" in done.stderr
    assert "no bars could be read" in done.stderr
    assert "1 run, 1 left out" in done.stdout
    assert "positions unknown" not in done.stderr
    assert "The commonest reason: there is no SPY.csv" in done.stdout
    assert "committee grade" not in done.stdout + (tmp_path / "out/scorecard.txt").read_text()
    [card] = log_lines(tmp_path / "out", "committee")
    assert (card["ticker"], card["made_by"]) == ("SPY", "rules")
    assert card["timestamp"] == "2024-03-05T15:00:00Z"
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("out", "options", "cause"),
    [
        ("elsewhere/../data", [], "is for a desk's own logs"),
        ("out", ["--models"], "needs COMMITTEE_LLM"),
    ],
)
def test_a_run_that_cannot_be_what_was_meant_is_refused_before_it_starts(
    tmp_path, out, options, cause
):
    file, _ = made_up_past(days=1, a_day=1, tickers=1).save(tmp_path)

    done = committee("backtest", file, "--out", out, *options)

    assert done.returncode != 0
    assert cause in done.stderr
    assert not (tmp_path / "data").exists()


async def test_an_interrupted_run_leaves_the_last_results(tmp_path):
    await asyncio.gather(
        *(interrupt(tmp_path / how.name, how) for how in (signal.SIGINT, signal.SIGTERM))
    )


async def interrupt(tmp_path, how):
    file, _ = made_up_past(days=100, a_day=100, tickers=2).save(tmp_path)
    (out := tmp_path / "out").mkdir()
    (out / "scorecard.txt").write_text("The last run's.")

    with Running("backtest", file, "--out", out) as run:
        await eventually(lambda: "no bars could be read" in run.output)
        assert await run.stop(how) == 128 + how
        assert "Traceback" not in run.output

    assert contents(out) == {"scorecard.txt": b"The last run's."}


def test_several_rules_files_each_get_what_they_would_alone(tmp_path):
    file, bars = made_up_past(days=3, a_day=8, tickers=4).save(tmp_path)
    (loose := tmp_path / "loose.toml").write_text("[gates]\nmin_score = 0  # Everything.\n")
    (strict := tmp_path / "strict.toml").write_text("[gates]\nmin_score = 85\n")
    run, out = ("backtest", file, "--out", "out"), tmp_path / "out"
    env = {"COMMITTEE_MARKET_DATA": str(bars)}

    alone = committee_json(*run, "--rules", strict, **env)
    files = {name: (out / name).read_bytes() for name in FILES}
    both = committee_json(*run, "--rules", loose, "--rules", strict, **env)
    table = committee(*run, "--rules", loose, "--rules", strict, **env).stdout.splitlines()

    first, second = both["runs"]
    assert second == alone | {"name": "strict", "rules": str(strict), "folder": "out/strict"}
    assert contents(out / "strict") == files
    assert not any((out / name).exists() for name in FILES)
    assert first["admitted"] > second["admitted"]
    assert read_folder(out / "loose").rules_text == loose.read_text()
    assert table[0].split() == ["Rules", "loose", "strict"]
    assert table[1].split() == ["Admitted", str(first["admitted"]), str(second["admitted"])]
    with pytest.raises(UserError, match=r"name one of .*loose, .*strict"):
        read_folder(out)


def test_exits_are_counted_together_and_each_rules_file_reports_its_own_rows(tmp_path):
    messages = ["ticker=SPY side=buy", "Cross up on QQQ", *["ticker=SPY action=exit"] * 3]
    rows = (f"{text},2024-03-05T15:0{n}:00Z\n" for n, text in enumerate(messages))
    (tmp_path / "log.csv").write_text("Description,Time\n" + "".join(rows))
    (tmp_path / "plain.toml").write_text("")
    (tmp_path / "cross.toml").write_text(
        '[strategies.cross]\nmessage = "Cross {side} on {ticker}"\n'
    )
    rules = ("--rules", "plain.toml", "--rules", "cross.toml")

    done = committee("backtest", "log.csv", "--out", "out", *rules)

    assert "3 exit alerts left out" in done.stderr
    assert "line 4" not in done.stderr
    report = (tmp_path / "out" / "report.html").read_text()
    assert re.search(r"Alerts \(plain\)\D+1, from .*4 rows left out", report)
    assert re.search(r"Alerts \(cross\)\D+2, from .*3 rows left out", report)


def test_a_run_ends_at_the_same_time_all_day_and_never_in_the_future():
    old, recent = NOW - timedelta(days=400), NOW - timedelta(days=2)
    midnight, hold = datetime(2026, 3, 10, 4, tzinfo=UTC), timedelta(weeks=10)

    assert end_of_run(old, old + hold, NOW) == old + hold + MARGIN
    for now in (NOW, NOW + timedelta(hours=5)):
        assert end_of_run(recent, recent + hold, now) == midnight
    assert end_of_run(NOW - timedelta(minutes=1), NOW + hold, NOW) == NOW - timedelta(minutes=1)

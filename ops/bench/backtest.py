"""`committee backtest` beside backtrader and backtesting.py, on the same alerts and bars.

Each is timed as a whole process that reads the same files. There are 40 alerts a session, each
with a stop and a target, held for ten bars: over 50 tickers of made-up daily bars, or over 10 of
5-minute bars. The peers only make the trades, on the bars that those span. Committee also runs
the gates, the context and the call with its default rules, and grades random entries.

--bars is daily, 5m or both. --sizes lists the numbers of alerts. --only lists some of committee,
backtrader, backtesting.py and tune. --keep names a folder in which to keep inputs and results.
"""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import services
import shared
from ops.bench.measuring import environment, report
from shared.market.bars import MAX_BARS
from tests.processes import COMMITTEE
from tests.replay.past import WARM_UP_DAYS, made_up_past

ALERTS_A_DAY = 40
PEERS = {"backtrader": "with_backtrader", "backtesting.py": "with_backtesting"}
TARGET_SPEEDUP = 2  # Over backtrader, on the most alerts.
TARGET_GROWTH = 1.1  # In the time for each alert.
TARGET_TUNE_SECONDS = 30
MAX_R_APART = 0.1  # The three differ only on the bar in which an alert fires, and on gaps.


class Case(NamedTuple):
    timeframe: str
    tickers: int
    bars_a_day: int
    warm_up: int


CASES = {"daily": Case("1d", 50, 1, MAX_BARS), "5m": Case("5m", 10, 78, WARM_UP_DAYS)}


class Timing(NamedTuple):
    seconds: float
    cpu: float
    output: bytes

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu:.2f} s of CPU)"


def write_inputs(case: Case, alerts: int, folder: Path) -> None:
    days = max(1, alerts // ALERTS_A_DAY)
    past = made_up_past(
        days, ALERTS_A_DAY, case.tickers, bars_a_day=case.bars_a_day, warm_up=case.warm_up
    )
    risk = 0.035 / case.bars_a_day**0.5  # About the default of 1.5 ATRs.
    for alert in past.alerts:
        move = alert["price"] * (risk if alert["direction"] == "LONG" else -risk)
        alert["stop"] = round(alert["price"] - move, 2)
        alert["target"] = round(alert["price"] + 2 * move, 2)
        alert["timeframe"] = case.timeframe
    past.save(folder)


def time_command(command: list[str | Path], folder: Path, runs: int) -> Timing:
    env = os.environ | environment(folder / "data") | {"COMMITTEE_MARKET_DATA": "bars"}
    timings = []
    for _ in range(runs):
        before, began = os.times(), time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False)
        seconds, after = time.perf_counter() - began, os.times()
        if done.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr.decode()}")
        timings.append((seconds, sum(after[2:4]) - sum(before[2:4])))
    return Timing(*map(median, zip(*timings, strict=True)), done.stdout)


def trades_made(name: str, output: bytes, folder: Path) -> list[float]:
    """The R of each trade."""
    if name in PEERS:
        return json.loads(output)
    lines = (folder / "out" / "outcome_log.jsonl").read_text().splitlines()
    return [row["r"] for row in map(json.loads, lines) if row["r"] is not None]


def compare(folder: Path, programs: list[str], runs: int) -> dict[str, float]:
    """Return each program's seconds. Exit unless all made the same trades."""
    alerts = len((folder / "alerts.jsonl").read_text().splitlines())
    commands: dict[str, list[str | Path]] = {
        "committee": [COMMITTEE, "backtest", "alerts.jsonl", "--out", "out", "--json"]
    }
    for name, module in PEERS.items():
        program = f"ops.bench.backtest_peers.{module}"
        commands[name] = [sys.executable, "-m", program, "alerts.jsonl", "bars"]
    seconds, means = {}, []
    for name in (name for name in commands if name in programs):
        timing = time_command(commands[name], folder, runs)
        trades = trades_made(name, timing.output, folder)
        if len(trades) < 0.99 * alerts:  # Two alerts may be alike enough to count as one.
            sys.exit(f"{name} closed only {len(trades):,} trades of {alerts:,}")
        seconds[name] = timing.seconds
        means.append(fmean(trades))
        report(f"  {name}", f"{timing}, {len(trades):,} trades, mean {means[-1]:+.3f}R")
    if means and max(means) - min(means) > MAX_R_APART:
        sys.exit("the mean results are too far apart for these to be the same trades")
    return seconds


def report_targets(seconds: dict[int, dict[str, float]]) -> None:
    few, many = min(seconds), max(seconds)
    if not (ours := seconds[many].get("committee")):
        return
    for peer in (peer for peer in PEERS if peer in seconds[many]):
        speedup = seconds[many][peer] / ours
        target = f"{TARGET_SPEEDUP} times" if peer == "backtrader" else None
        figure = f"{speedup:.2f} times"
        report(f"  speed against {peer}", figure, target, met=speedup >= TARGET_SPEEDUP)
    if few < many:
        growth, allowed = ours / seconds[few]["committee"], TARGET_GROWTH * many / few
        measure, figure = f"  {many / few:g} times the alerts", f"{growth:.1f} times as long"
        report(measure, figure, f"at most {allowed:g}", met=growth <= allowed)


def time_tune(folder: Path, runs: int) -> None:
    command = [COMMITTEE, "tune", "--from", "out", "--out", "tuned.toml", "--json"]
    timing = time_command(command, folder, runs)
    figure = f"{timing}, {json.loads(timing.output)['verdict']}"
    met = timing.seconds < TARGET_TUNE_SECONDS
    report("  tune", figure, f"under {TARGET_TUNE_SECONDS} s", met=met)


async def main(
    *,
    bars: str = "both",
    sizes: str = "1000,10000",
    only: str = "committee,backtrader,backtesting.py,tune",
    runs: int = 1,
    keep: str = "",
) -> None:
    programs, counts = only.split(","), sorted(map(int, sizes.split(",")))
    if unknown := ({bars} - {"both", *CASES}) | (set(programs) - {"committee", "tune", *PEERS}):
        sys.exit(f"unknown: {', '.join(sorted(unknown))}. See --help.")
    for package in (services, shared):  # As in an installed wheel, and as the peers have it.
        compileall.compile_dir(package.__path__[0], quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        for name in CASES if bars == "both" else [bars]:
            seconds = {}
            for alerts in counts:
                folder = Path(keep or scratch) / f"{name}-{alerts}"
                if not folder.exists():
                    write_inputs(CASES[name], alerts, folder)
                print(f"{alerts:,} alerts, {name} bars", flush=True)
                seconds[alerts] = compare(folder, programs, runs)
            report_targets(seconds)
            if "tune" in programs:
                time_tune(folder, runs)

"""How long `committee backtest` takes, and whether ten times the alerts take ten times as long.

It runs the real command, with the default rules, on 40 alerts a session over 50 tickers of
made-up daily bars, which begin early enough for every alert to have a full history.
CPU time is the command's and its server's together.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from ops.bench.measuring import environment, report
from shared.market.bars import MAX_BARS
from tests.processes import COMMITTEE
from tests.replay.past import made_up_past

ALERTS_A_DAY = 40
TICKERS = 50
TARGET_SECONDS = 120  # For 10,000 alerts.


def measure(alerts: int) -> tuple[float, float]:
    """Wall-clock seconds and CPU seconds."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        past = made_up_past(alerts // ALERTS_A_DAY, ALERTS_A_DAY, TICKERS, warm_up=MAX_BARS)
        file, bars = past.save(folder)
        env = environment(folder / "data") | {"COMMITTEE_MARKET_DATA": str(bars)}
        command = [COMMITTEE, "backtest", file, "--out", "out"]
        before, began = os.times(), time.perf_counter()
        output = subprocess.check_output([*command, "--json"], cwd=folder, env=os.environ | env)
        seconds, after = time.perf_counter() - began, os.times()
    cpu = sum(after[2:4]) - sum(before[2:4])
    run = json.loads(output)
    pending = run["scorecard"]["results"]["PENDING"]
    print(
        f"{run['alerts']:>7,} alerts, {run['cards'] / run['alerts']:.0%} admitted and carded, "
        f"{pending:,} left ungraded: {seconds:.1f} s ({cpu:.1f} s of CPU)"
    )
    return seconds, cpu


async def main(*, alerts: int = 10_000) -> None:
    (few, few_cpu), (many, many_cpu) = measure(alerts // 10), measure(alerts)
    print(
        f"ten times the alerts: {many / few:.1f} times the time, {many_cpu / few_cpu:.1f} the CPU"
    )
    allowed = TARGET_SECONDS * alerts / 10_000
    report(f"{alerts:,} alerts", f"{many:.1f} s", f"under {allowed:g}", met=many < allowed)

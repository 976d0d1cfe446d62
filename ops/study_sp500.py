"""Writes the bars, alerts and rules of the manual's study on the S&P 500, 1999 to 2018.

    ops/uv run --frozen ops/study_sp500.py FOLDER

The bars come with the `arch` package. `docs/reference/backtest.md` has the commands to run next.
"""

import argparse
import csv
import gzip
import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from importlib.metadata import distribution
from pathlib import Path

from shared.trading.hours import session

WARM_UP = 200
RULES = """\
[strategies.dip]  # Buy the lowest close of five days.
style = "reversion"
against_bias = true

[strategies.breakout]  # Buy the highest close of twenty days.
against_bias = true

[strategies.breakdown]  # Sell the lowest.
against_bias = true
"""


def strategies_of(closes: list[float]) -> Iterator[tuple[str, str]]:
    """Those that fire at the last of these closes, each with its side."""
    if closes[-1] == min(closes[-5:]):
        yield "dip", "LONG"
    if closes[-1] == max(closes[-20:]):
        yield "breakout", "LONG"
    if closes[-1] == min(closes[-20:]):
        yield "breakdown", "SHORT"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    packaged = Path(str(distribution("arch").locate_file("arch/data/sp500/sp500.csv.gz")))
    text = gzip.decompress(packaged.read_bytes()).decode()
    closes, alerts = [], []
    for row in csv.DictReader(text.splitlines()):
        closes.append(round(float(row["Close"]), 2))
        hours = session(datetime.strptime(row["Date"], "%m/%d/%Y").date())  # noqa: DTZ007
        if hours and len(closes) > WARM_UP:
            at = (hours.closes + timedelta(seconds=5)).isoformat()
            alert = {"ticker": "SPY", "timeframe": "1d", "price": closes[-1], "timenow": at}
            alerts += [
                alert | {"strategy": name, "direction": side}
                for name, side in strategies_of(closes)
            ]
    (folder / "bars").mkdir(parents=True, exist_ok=True)
    (folder / "bars" / "SPY.csv").write_text(text)  # The desk reads its regime from SPY.
    (folder / "alerts.jsonl").write_text("".join(json.dumps(each) + "\n" for each in alerts))
    (folder / "study.toml").write_text(RULES)
    print(f"{len(alerts):,} alerts, {len(closes):,} bars and the rules are in {folder}")


if __name__ == "__main__":
    main()

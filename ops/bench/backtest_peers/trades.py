"""What both peers share: reading the benchmark's files, and printing the result."""

import json
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

HOLD_BARS = 10


class Bracket(NamedTuple):
    sign: int
    price: float
    stop: float
    target: float

    def r_at(self, exit_price: float) -> float:
        return (exit_price - self.price) / (self.price - self.stop)


# By the number of the last bar that had closed when the alert fired.
Brackets = dict[int, list[Bracket]]


def run(trade_ticker: Callable[[pd.DataFrame, Brackets], list[float]]) -> None:
    """Print the R of each closed trade. A peer is given only the bars that its trades span."""
    alerts_file, folder = map(Path, sys.argv[1:])
    by_ticker = defaultdict(list)
    for alert in map(json.loads, alerts_file.read_text().splitlines()):
        by_ticker[alert["ticker"]].append(alert)
    results = []
    for ticker, alerts in by_ticker.items():
        bars = pd.read_csv(folder / f"{ticker}.csv", index_col="Date", parse_dates=True)
        fired = pd.to_datetime([alert["timenow"] for alert in alerts])
        closed = bars.index.searchsorted(fired, side="right") - 2
        first = closed.min() - 1  # backtesting.py does not trade on its first bar.
        brackets = defaultdict(list)
        for alert, number in zip(alerts, (closed - first).tolist(), strict=True):
            sign = 1 if alert["direction"] == "LONG" else -1
            brackets[number].append(Bracket(sign, alert["price"], alert["stop"], alert["target"]))
        spanned = bars.iloc[first : closed.max() + HOLD_BARS + 4].tz_localize(None)
        results += trade_ticker(spanned, dict(brackets))
    print(json.dumps(results))

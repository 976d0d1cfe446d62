"""A made-up past: random walks for bars, and alerts at their prices."""

import json
import random
from bisect import bisect_right
from datetime import date, timedelta
from operator import itemgetter
from typing import NamedTuple

from shared.market.source import Bar
from shared.trading.hours import session

WARM_UP_DAYS = 60


class Past(NamedTuple):
    bars: dict[str, list[Bar]]
    alerts: list[dict]

    def save(self, folder):
        """Returns the file of alerts, and the folder of bars."""
        (folder / "bars").mkdir(parents=True)
        for ticker, bars in self.bars.items():
            rows = (f"{b.opens_at.isoformat()},{b.open},{b.high},{b.low},{b.close}\n" for b in bars)
            (folder / "bars" / f"{ticker}.csv").write_text(
                "Date,Open,High,Low,Close\n" + "".join(rows)
            )
        (folder / "alerts.jsonl").write_text("".join(json.dumps(a) + "\n" for a in self.alerts))
        return folder / "alerts.jsonl", folder / "bars"


def sessions(count, first=date(2021, 1, 4)):
    days = (session(first + timedelta(days=n)) for n in range(count * 2 + 10))
    return [hours for hours in days if hours][:count]


def walk(dice, spans, price, swing):
    bars = []
    for opens, closes in spans:
        start = round(price * (1 + dice.gauss(0, swing / 4)), 2)
        price = round(start * (1 + dice.gauss(swing / 20, swing)), 2)
        high = round(max(start, price) * (1 + abs(dice.gauss(0, swing / 2))), 2)
        low = round(min(start, price) * (1 - abs(dice.gauss(0, swing / 2))), 2)
        bars.append(Bar(opens, closes, start, high, low, price))
    return bars


def made_up_past(days, a_day, tickers, *, bars_a_day=1, warm_up=WARM_UP_DAYS, seed=6):
    """Alerts fall at any second of a session, with scores from 30 to 95."""
    dice, hours = random.Random(seed), sessions(warm_up + days + 30)
    length = timedelta(hours=6.5) / bars_a_day
    spans = [
        (opens + length * n, min(opens + length * (n + 1), closes))
        for opens, closes in hours
        for n in range(bars_a_day)
        if opens + length * n < closes  # A half day has fewer bars.
    ]
    names = [f"Z{chr(65 + n // 26)}{chr(65 + n % 26)}" for n in range(tickers)]
    swing = 0.015 / bars_a_day**0.5
    bars = {name: walk(dice, spans, dice.uniform(40, 400), swing) for name in names}
    bars |= {"SPY": walk(dice, spans, 380, swing / 3), "VIX": walk(dice, spans, 13, swing / 2)}
    alerts = []
    for day in range(warm_up, warm_up + days):
        opens, closes = hours[day]
        for second in sorted(dice.sample(range((closes - opens).seconds), a_day)):
            ticker, at = dice.choice(names), opens + timedelta(seconds=second)
            latest = bisect_right(spans, at, key=itemgetter(1)) - 1
            alerts.append(
                {
                    "ticker": ticker,
                    "direction": dice.choice(["LONG", "SHORT"]),
                    "score": dice.randint(30, 95),
                    "price": bars[ticker][latest].close,
                    "timenow": at.isoformat(),
                }
            )
    return Past(bars, alerts)

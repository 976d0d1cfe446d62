"""Made-up 5-minute bars that add up to a made-up day."""

import random
from datetime import timedelta
from itertools import accumulate, pairwise

from shared.market.source import Bar

LENGTH = timedelta(minutes=5)


def made_up_bars(day: Bar, ticker: str) -> list[Bar]:
    """A random walk from the day's open to its close, which stays inside its range."""
    rng, count = random.Random(f"{ticker} {day.opens_at}"), (day.closes_at - day.opens_at) // LENGTH
    step = (day.high - day.low) / 14
    walk = list(accumulate((rng.gauss(0, step) for _ in range(count)), initial=0.0))
    drift = (day.close - day.open - walk[-1]) / count

    def inside(price: float) -> float:
        """A price that leaves the range bounces back into it."""
        width = day.high - day.low
        return round(day.high - abs((price - day.low) % (2 * width) - width), 2)

    prices = [inside(day.open + moved + drift * index) for index, moved in enumerate(walk)]
    return [
        Bar(
            opens_at=day.opens_at + index * LENGTH,
            closes_at=day.opens_at + (index + 1) * LENGTH,
            open=opened,
            high=inside(max(opened, closed) + rng.random() * step),
            low=inside(min(opened, closed) - rng.random() * step),
            close=closed,
        )
        for index, (opened, closed) in enumerate(pairwise(prices))
    ]

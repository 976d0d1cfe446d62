"""Any alert and any facts, drawn from a seed. Hypothesis takes ten times as long over so many."""

import random
from datetime import timedelta
from typing import get_args

from shared.events.alerts import AlertType, Asset, Breaker
from shared.events.contexts import Book, ExpiryCluster, Exposure, Fact, Technicals
from shared.events.regime import Bias, Defcon
from tests.builders import NOW, a_regime, a_signal
from tests.committee.builders import due, held, took

SENDERS_TEXTS = "CPI", "spy_recovery", "two\nlines\x1b[2J", "long " * 400
TIMES = NOW, NOW - timedelta(minutes=20), NOW - timedelta(days=3)
STATUSES = "ok", "ok", "stale", "unavailable"
SIDES = "BULLISH", "BEARISH"


class RandomInputs(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.exponent = self.randint(-10, 2)

    def signal(self):
        return a_signal(
            "AMD",
            self.choice(SIDES),
            alert_type=self.choice(get_args(AlertType)),
            asset=self.choice(["stock", self.choice(get_args(Asset))]),
            score=self.maybe(self.between(0, 100)),
            price=self.maybe(self.price()),
            entry=self.choice([None, self.price()]),
            stop=self.choice([None, self.price()]),
            targets=self.choice([(), self.several(self.price)]),
            strategy=self.maybe(self.text()),
        )

    def limits(self):
        return {
            "account_size": self.maybe(round(10 ** self.between(-2, 7), 2)),
            "risk_per_trade_pct": self.percent(),
            "max_position_pct": self.percent(),
        }

    def facts(self):
        """Prices, and about half of the other facts. Those left out are a quiet day's."""
        atr = self.maybe(self.between(0, self.choice([500, 9_000])) * 10.0**self.exponent)
        averages = {name: self.maybe(self.price()) for name in ("sma_20", "sma_200")}
        bias, defcon = self.choice(get_args(Bias)), self.choice(get_args(Defcon))
        vix = self.maybe(self.between(9, 90))
        book = Book(positions=self.several(self.position), warnings=self.several(self.text))
        others = {
            "regime": a_regime(bias, defcon, status=self.choice(STATUSES), vix=vix),
            "breakers": self.fact(self.several(self.breaker)),
            "ticker_events": self.fact(self.several(self.event)),
            "macro_events": self.fact(self.several(self.event)),
            "sector": self.fact(self.text()),
            "book": self.fact(book),
            "exposure": self.exposure(),
            "takes": self.several(self.take),
            "market_closed": True,
        }
        return {
            "quote": self.fact(self.price()),
            "technicals": self.fact(Technicals(close=self.price(), atr_14=atr, **averages)),
        } | {name: fact for name, fact in others.items() if self.random() < 0.5}

    def fact(self, value):
        status, at, note = self.choice(STATUSES), self.choice(TIMES), self.maybe(self.text())
        value = None if status == "unavailable" else value
        return Fact(source="test", status=status, at=at, value=value, note=note)

    def price(self):
        """They cluster on one scale, from a sub-cent coin's to an index's, with ties and strays."""
        near = self.randint(9_500, 10_500)
        ticks = self.choice([near, near, near, 10_000, self.randint(1, 99_999), 1])
        return float(f"{ticks}e{self.exponent}")

    def breaker(self):
        return Breaker(trigger=self.text(), fired_at=self.choice(TIMES))

    def event(self):
        kind = self.choice(["earnings", "ex_dividend", "fda"])
        return due(self.randint(-1, 30), self.text(), kind, self.maybe("high"))

    def position(self):
        strike, expired = self.maybe(self.text()), self.random() < 0.5
        return held(self.text(), type=self.text(), strike=strike, expired=expired)

    def take(self):
        return took(self.choice(["AMD", "NVDA"]), self.choice(SIDES), self.maybe(self.text()))

    def exposure(self):
        return Exposure(
            open_count=round(self.between(0, 99)),
            total_usd=self.between(0, 1e9),
            same_ticker=self.several(self.position),
            same_sector=self.several(self.position),
            sector_pct=self.maybe(self.percent()),
            expiry_clusters=self.several(
                lambda: ExpiryCluster(week_of=NOW.date(), tickers=self.several(self.text))
            ),
        )

    def text(self):
        return self.choice(SENDERS_TEXTS)

    def percent(self):
        return round(self.between(0.01, 100), 2)

    def between(self, least, most):
        return self.choices([float(least), self.uniform(least, most), float(most)], [1, 8, 1])[0]

    def maybe(self, value):
        return self.choice([value, value, None])

    def several(self, draw):
        return tuple(draw() for _ in range(self.randint(0, 5)))

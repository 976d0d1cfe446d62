"""A specialist's own numbers, which are only ever shown as that."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from services.research.claims import Minutes
from services.research.reply_types import Measure
from services.research.select_specialists import Seat
from shared.formats.numbers import show_price
from shared.trading.tickers import normalize_ticker


class _Scale(NamedTuple):
    called: str
    lowest: float
    highest: float


_SCALES: Mapping[Measure, _Scale] = {
    "fair_value": _Scale("fair value", 0.0001, 1e7),
    "price_target": _Scale("price target", 0.0001, 1e7),
    "expected_return_pct": _Scale("expected return", -100, 10_000),
    "chance_of_loss_pct": _Scale("chance of a loss", 0, 100),
}


class Guess(NamedTuple):
    seat: Seat
    measure: Measure
    ticker: str | None
    value: float

    @property
    def subject(self) -> str:
        called = _SCALES[self.measure].called
        return f"{called} for {self.ticker}" if self.ticker else called

    @property
    def shown(self) -> str:
        is_share = self.measure.endswith("_pct")
        return f"{round(self.value, 1):g}%" if is_share else show_price(self.value)

    @property
    def text(self) -> str:
        return f"The estimate of {self.seat.name}, not a fact: {self.subject}, {self.shown}."


def guesses(minutes: Minutes, tickers: Sequence[str]) -> list[Guess]:
    """Those that are possible, of a ticker in question, and from a seat whose case stands."""
    kept = {}
    for seat, opinion in minutes.sound_opinions.items():
        for each in opinion.estimates:
            scale, ticker = _SCALES[each.measure], normalize_ticker(each.ticker) or seat.ticker
            has_subject = ticker in tickers if ticker else each.measure.endswith("_pct")
            if has_subject and scale.lowest <= each.value <= scale.highest:
                kept[seat, each.measure, ticker] = Guess(seat, each.measure, ticker, each.value)
    return list(kept.values())

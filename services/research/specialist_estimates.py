"""A specialist's numeric estimates, which are always labelled as estimates."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from services.research.claims import PanelState
from services.research.reply_types import Measure
from services.research.select_specialists import Seat
from shared.formats.numbers import show_price
from shared.trading.tickers import normalize_ticker


class _Scale(NamedTuple):
    label: str
    lowest: float
    highest: float


_SCALES: Mapping[Measure, _Scale] = {
    "fair_value": _Scale("fair value", 0.0001, 1e7),
    "price_target": _Scale("price target", 0.0001, 1e7),
    "expected_return_pct": _Scale("expected return", -100, 10_000),
    "chance_of_loss_pct": _Scale("chance of a loss", 0, 100),
}


class SeatEstimate(NamedTuple):
    seat: Seat
    measure: Measure
    ticker: str | None
    value: float

    @property
    def subject(self) -> str:
        label = _SCALES[self.measure].label
        return f"{label} for {self.ticker}" if self.ticker else label

    @property
    def shown(self) -> str:
        is_percent = self.measure.endswith("_pct")
        return f"{round(self.value, 1):g}%" if is_percent else show_price(self.value)

    @property
    def text(self) -> str:
        return f"The estimate of {self.seat.name}, not a fact: {self.subject}, {self.shown}."


def valid_estimates(state: PanelState, tickers: Sequence[str]) -> list[SeatEstimate]:
    """Return estimates that are in range, about the run's tickers, and from a valid opinion."""
    kept = {}
    for seat, opinion in state.valid_opinions.items():
        for each in opinion.estimates:
            scale, ticker = _SCALES[each.measure], normalize_ticker(each.ticker) or seat.ticker
            has_subject = ticker in tickers if ticker else each.measure.endswith("_pct")
            if has_subject and scale.lowest <= each.value <= scale.highest:
                kept[seat, each.measure, ticker] = SeatEstimate(
                    seat, each.measure, ticker, each.value
                )
    return list(kept.values())
